"""Tasks for the pool's tests. They import nothing heavy, so that workers start at once."""

import os
import signal


def count_to(limit, report):
    for number in range(limit):
        report(number)
    return os.getpid()


def look_up(key, report):
    return {}[key]


def die(report):
    os._exit(3)


def ignores_ctrl_c(report):
    return signal.getsignal(signal.SIGINT) == signal.SIG_IGN

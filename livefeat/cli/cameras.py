"""List the cameras by number and name, without switching any of them on."""

import argparse

from livefeat.display.console import say, show_table
from livefeat.sources.camera import NO_CAMERA, list_cameras


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """It has none."""


def run(args: argparse.Namespace) -> int:
    if devices := list_cameras():
        show_table(("number", "name", "device"), devices)
    else:
        say(NO_CAMERA.capitalize())
    return 0

"""Sets livefeat up in .venv, then runs the demo or the tests. Further arguments go to that command.

python3 quickstart.py demo
python3 quickstart.py test
"""

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
# What each action installs, and what it then runs.
ACTIONS = {
    "demo": (".", ["livefeat", "demo"]),
    "test": (".[test]", ["pytest", "--numprocesses=auto", "--maxprocesses=4", "--dist=worksteal", str(ROOT / "tests")]),
}


def pip(*arguments):
    subprocess.run([PYTHON, "-m", "pip", "--quiet", "--disable-pip-version-check", *arguments], cwd=ROOT, check=True)


def set_up(action, requirement):
    stamp, wanted = VENV / f"livefeat-{action}", os.fsencode(ROOT) + (ROOT / "pyproject.toml").read_bytes()
    if stamp.exists() and stamp.read_bytes() == wanted:
        return
    print(f"Installing livefeat into {VENV}. The first time takes a minute.", flush=True)
    subprocess.run([sys.executable, "-m", "venv", VENV], check=True)
    pip("install", "--editable", requirement)
    if subprocess.run([PYTHON, "-c", "import cv2"], stderr=subprocess.DEVNULL).returncode:
        print("OpenCV's window needs system libraries (libGL, GLib). Installing OpenCV without one.", flush=True)
        pip("uninstall", "--yes", "opencv-python")
        pip("install", "--force-reinstall", "--no-deps", "opencv-python-headless")
    stamp.write_bytes(wanted)


def main(action=None, *arguments):
    if sys.version_info < (3, 11):  # noqa: UP036
        return f"livefeat needs Python 3.11 or newer; this is {sys.version.split()[0]}."
    if action not in ACTIONS:
        return __doc__
    requirement, command = ACTIONS[action]
    try:
        set_up(action, requirement)
    except subprocess.CalledProcessError:
        return "Setting up failed; the cause is above. Mend it and run this again."
    command = [str(PYTHON), "-m", *command, *arguments]
    if os.name == "nt":  # where exec does not wait
        return subprocess.call(command)
    return os.execv(PYTHON, command)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))

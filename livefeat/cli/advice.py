"""What to tell a user whose installation cannot load a library."""


def import_advice(error: ImportError) -> str:
    """One line with the cause and the cure."""
    cause = str(error).strip().partition("\n")[0]
    if "cannot open shared object file" in cause:
        return (
            f"OpenCV needs the system library {cause.partition(':')[0]}: install it (Debian, Ubuntu: "
            "sudo apt install libgl1 libglib2.0-0 libxcb1; Fedora: sudo dnf install mesa-libGL glib2 libxcb), or, "
            "where no window is needed, replace the package opencv-python with opencv-python-headless"
        )
    return f"a package that livefeat needs cannot be loaded ({cause}): install livefeat again in a new environment"

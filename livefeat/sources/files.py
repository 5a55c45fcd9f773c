"""What is known of a local file before it is decoded: whether it can be read."""

from pathlib import Path

from livefeat.addresses import looks_like_address
from livefeat.errors import InputError

NOT_A_FILE = "there is no such file; if that is a stream's address, start it with rtsp:// or http://"
_RAW = ".3fr .arw .cr2 .cr3 .crw .dcr .dng .erf .gpr .iiq .kdc .mef .mos .mrw .nef .nrw .orf .pef .raf .raw .rw2 .rwl"
UNSUPPORTED = {
    # Most of these are TIFF files whose first page is a small preview.
    **dict.fromkeys(f"{_RAW} .sr2 .srf .srw .x3f".split(), "camera raw files are not read; export it as JPEG or TIFF"),
    **dict.fromkeys(
        (".jxl", ".jxr", ".psd", ".exr", ".hdr", ".tga"), "this format is not read; save it as JPEG or PNG"
    ),
    **dict.fromkeys((".braw", ".r3d", ".crm", ".ari"), "raw video is not read; export it as MP4 or MOV"),
}
"""The cause of refusal, by suffix."""


def check_readable(path: Path) -> None:
    """Raise InputError, with the cause, unless it is a file with content of a kind that may be read."""
    if looks_like_address(str(path)):
        raise InputError(NOT_A_FILE)
    try:
        if path.exists() and not path.is_file():
            raise InputError(f"{path}: it is {'a folder' if path.is_dir() else 'not a regular file'}")
        with open(path, "rb") as file:
            if not file.read(1):
                raise InputError(f"{path}: the file is empty")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    if cause := UNSUPPORTED.get(path.suffix.lower()):
        raise InputError(f"{path}: {cause}")

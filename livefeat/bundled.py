"""Where the files that travel with the package are."""

from pathlib import Path

_PACKAGE = Path(__file__).parent
# A wheel holds them inside the package; a checkout holds them beside it.
_ROOT = _PACKAGE if (_PACKAGE / "models").is_dir() else _PACKAGE.parent

MODEL = _ROOT / "models" / "livefeat.npz"
SAMPLE_VIDEO = _ROOT / "sample_videos" / "sample.mp4"

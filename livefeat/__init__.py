"""Real-time facial feature tracking and aligned face crops."""

import os

import lazy_loader

__version__ = "0.2.0"

# OpenCV reads this as it loads. Without it, a camera on Windows takes many seconds to open.
os.environ.setdefault("OPENCV_VIDEOIO_MSMF_ENABLE_HW_TRANSFORMS", "0")

# __init__.pyi lists the public names. They load on first use, so that the command can set thread counts before NumPy.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

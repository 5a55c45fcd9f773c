"""Photos, through Pillow: the one reader that tracking, enrollment and training share."""

import os
import re
import threading
import warnings
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from time import perf_counter

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageFile, ImageSequence

from livefeat.errors import InputError
from livefeat.sources.files import check_readable
from livefeat.sources.frame import Frame
from livefeat.sources.source import Frames, Selection, Source
from livefeat.sources.views import Orientation, upright
from livefeat.vision.landmarks import Array
from livefeat.vision.picture import ArrayPicture, Picture

MAX_PIXELS = 16384 * 16384
TOO_LARGE = "it is larger than the limit of 268 megapixels (16384x16384)"
LARGE_JPEG_PIXELS = 8192 * 8192
"""Above this, a JPEG's colour is decoded apart from its luma and at half the size, which is how cameras store it."""
_STRIP_PIXELS = 1 << 20

# By name, so that Pillow never starts Ghostscript. GIF is left to the video decoder.
_COMMON_FORMATS = ("JPEG", "PNG", "BMP", "PPM")
_OTHER_FORMATS = ("TIFF", "WEBP", "AVIF", "HEIF", "JPEG2000")
_EXIF_ORIENTATIONS = {
    2: Orientation(mirror_x=True),
    3: Orientation(mirror_x=True, mirror_y=True),
    4: Orientation(mirror_y=True),
    5: Orientation(swap=True),
    6: Orientation(swap=True, mirror_x=True),
    7: Orientation(swap=True, mirror_x=True, mirror_y=True),
    8: Orientation(swap=True, mirror_y=True),
}

if Image.MAX_IMAGE_PIXELS:  # Pillow has one limit for the whole process, and it is below a phone's photos.
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)


def read_photo(path: str | os.PathLike[str]) -> Picture:
    """A photo as a viewer shows it; of several pages, the first. Raises InputError if it cannot be read."""
    return PhotoFile(Path(path)).picture


def to_picture(image: str | os.PathLike[str] | Image.Image | Array | Picture) -> Picture:
    """A photo's path, a PIL image, or a uint8 array of grey, BGR or BGRA pixels, as a Picture."""
    if isinstance(image, Picture):
        return image
    if isinstance(image, str | os.PathLike):
        return read_photo(image)
    if isinstance(image, Image.Image):
        return upright(PhotoPicture(_eight_bits(image)), _orientation(image))
    if not isinstance(image, np.ndarray):
        raise TypeError(f"image must be a NumPy array, a PIL image or a path, not {type(image).__name__}")
    return ArrayPicture(image[:, :, :3] if image.shape[2:] == (4,) else image)


def is_photo(path: Path) -> bool:
    """By its content, whatever its name; but Motion JPEG and animated PNG or AVIF start like photos."""
    image = _open(path)
    if image is None:
        return False
    with image:
        animated = image.format in ("PNG", "AVIF") and getattr(image, "is_animated", False)
    return not animated and path.suffix.lower() not in (".mjpeg", ".mjpg")


class PhotoFile(Source):
    still = True

    def __init__(self, path: Path) -> None:
        super().__init__(path.name, path)
        image = _open(path)
        if image is None:
            raise InputError(f"{path}: it is no photo, or is damaged or cut off")
        try:
            with image:
                self.warnings = _left_out(image)
                self.picture = _decode(image, path)
        except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:  # Each plugin has its own.
            raise InputError(f"{path}: the photo is damaged or cut off") from error
        self.size = self.picture.width, self.picture.height

    def _read(self, stop: threading.Event, selection: Selection) -> Frames:
        yield Frame(index=0, time=0.0, picture=self.picture, captured=perf_counter())


class PhotoPicture(Picture):
    """An RGB or grey image. Its luma is converted once, and its colour only where it is asked for.

    Where `luma` is given, the image may have half its size, and then supplies only the hue.
    """

    def __init__(self, image: Image.Image, luma: Array | None = None) -> None:
        self._image = image
        self._luma = _luma_of(image) if luma is None else luma
        self.height, self.width = self._luma.shape

    def grey(self, x0: int, y0: int, x1: int, y1: int) -> Array:
        return self._luma[y0:y1, x0:x1]

    def bgr(self, x0: int, y0: int, x1: int, y1: int) -> Array:
        return _in_strips(lambda top, bottom: self._bgr_strip(x0, top, x1, bottom), y0, y1, (x1 - x0, 3))

    def _bgr_strip(self, x0: int, y0: int, x1: int, y1: int) -> Array:
        if self._image.width == self.width:
            return cv2.cvtColor(np.asarray(self._image.crop((x0, y0, x1, y1)).convert("RGB")), cv2.COLOR_RGB2BGR)
        # One more sample on each side keeps the edges of a region as good as its middle.
        left, top = max(x0 // 2 - 1, 0), max(y0 // 2 - 1, 0)
        box = left, top, min(x1 // 2 + 2, self._image.width), min(y1 // 2 + 2, self._image.height)
        layers = cv2.resize(cv2.cvtColor(np.asarray(self._image.crop(box)), cv2.COLOR_RGB2YCrCb), None, fx=2, fy=2)
        layers = layers[y0 - 2 * top : y1 - 2 * top, x0 - 2 * left : x1 - 2 * left]
        layers[:, :, 0] = self.grey(x0, y0, x1, y1)
        return cv2.cvtColor(layers, cv2.COLOR_YCrCb2BGR)


def _luma_of(image: Image.Image) -> Array:
    def strip(top: int, bottom: int) -> Array:
        # OpenCV's conversion, so that a file and its array give the same faces.
        pixels = np.asarray(image.crop((0, top, image.width, bottom)))
        return pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)

    return _in_strips(strip, 0, image.height, (image.width,))


def _in_strips(read: Callable[[int, int], Array], y0: int, y1: int, row_shape: tuple[int, ...]) -> Array:
    """Rows `y0` to `y1`. Pillow copies an image several times on its way to an array, so it goes a strip at a time."""
    rows = np.empty((y1 - y0, *row_shape), np.uint8)
    step = max(_STRIP_PIXELS // row_shape[0], 1)
    for top in range(y0, y1, step):
        rows[top - y0 : top - y0 + step] = read(top, min(top + step, y1))
    return rows


def _open(path: Path) -> ImageFile.ImageFile | None:
    """The photo with only its header read, or None if the file is something else."""
    check_readable(path)
    image = _open_as(path, _COMMON_FORMATS)
    if image is None:
        from pillow_heif import register_heif_opener

        register_heif_opener()
        image = _open_as(path, _OTHER_FORMATS)
    return image


def _open_as(path: Path, formats: tuple[str, ...]) -> ImageFile.ImageFile | None:
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="PIL")  # Faulty metadata does not spoil the pixels.
            warnings.filterwarnings("error", category=Image.DecompressionBombWarning)
            image = Image.open(path, formats=formats)
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        raise InputError(f"{path}: {TOO_LARGE}") from None
    except Image.UnidentifiedImageError:
        return None
    except (OSError, ValueError, RuntimeError) as error:
        raise InputError(f"{path}: the photo is damaged or cut off") from error
    if image.width * image.height > MAX_PIXELS:
        image.close()
        raise InputError(f"{path}: {TOO_LARGE}")
    return image


def _decode(image: Image.Image, path: Path) -> Picture:
    if image.format not in ("JPEG", "MPO"):
        return to_picture(image)
    if image.mode != "RGB":
        stored = PhotoPicture(_eight_bits(image))
    elif image.width * image.height > LARGE_JPEG_PIXELS:
        stored = _decode_large_jpeg(image, path)
    else:
        stored = _decode_jpeg(image)
    if stored.grey(stored.width - 1, stored.height - 1, stored.width, stored.height) == 128:
        # Where its data breaks off, libjpeg paints the rest grey without a word.
        from livefeat.sources.decode.ffmpeg import check_jpeg

        check_jpeg(path.read_bytes())
    return upright(stored, _orientation(image))


def _decode_jpeg(image: Image.Image) -> PhotoPicture:
    """Into an array's memory: getting the luma out of Pillow's own would take half as long again as decoding."""
    pixels = np.empty((image.height, image.width, 4), np.uint8)
    shared = Image.frombuffer("RGBX", image.size, pixels, "raw", "RGBX", 0, 1)
    image.im = shared.im
    image.load()
    return PhotoPicture(shared, cv2.cvtColor(pixels, cv2.COLOR_RGBA2GRAY))


def _decode_large_jpeg(image: Image.Image, path: Path) -> PhotoPicture:
    with closing(Image.open(path, formats=["JPEG"])) as grey:
        grey.draft("L", None)
        luma = _luma_of(grey)
    image.draft("RGB", (image.width // 2, image.height // 2))
    image.load()
    return PhotoPicture(image, luma)


def _eight_bits(image: Image.Image) -> Image.Image:
    """In a mode that converts to both grey and RGB."""
    image.load()
    if image.mode in ("L", "RGB", "RGBA"):
        return image
    if image.mode.startswith(("I", "F")):  # Pillow's own conversion clips these at 255.
        samples = np.asarray(image)
        if samples.dtype.kind == "f":
            return Image.fromarray(cv2.convertScaleAbs(samples, alpha=255 / max(float(np.nanmax(samples)), 1)))
        bits = next(bits for bits in (8, 12, 16, 32) if int(samples.max()) < 1 << bits)  # Sensors put 12 bits into 16.
        return Image.fromarray((samples.clip(0) >> bits - 8).astype(np.uint8))
    return image.convert("RGBA" if image.has_transparency_data else "RGB")


def _orientation(image: Image.Image) -> Orientation:
    """Of a loaded image: loading turns a TIFF or HEIF upright, and clears its tag."""
    try:
        return _EXIF_ORIENTATIONS.get(image.getexif().get(ExifTags.Base.Orientation, 1), Orientation())
    except (OSError, ValueError, SyntaxError):
        return Orientation()


def _left_out(image: Image.Image) -> list[str]:
    if re.search(rb"(MotionPhoto|MicroVideo)(=.|>)1", image.info.get("xmp") or b""):
        return ["left out: the short video in this motion photo"]
    count = _count_pictures(image)
    unit = {"TIFF": "pages", "MPO": "views", "HEIF": "pictures"}.get(image.format or "", "frames")
    return [f"left out: {count - 1} of its {count} {unit}; save them as separate files or as a video"] * (count > 1)


def _count_pictures(image: Image.Image) -> int:
    """Without previews and gain maps, which are stored as further frames."""
    if image.format not in ("TIFF", "MPO"):
        return getattr(image, "n_frames", 1)
    shape = image.size, image.mode
    if image.format == "MPO":
        count = sum((frame.size, frame.mode) == shape for frame in ImageSequence.Iterator(image))
    else:
        count = sum(
            not page.getexif().get(ExifTags.Base.NewSubfileType, 0) & 1 for page in ImageSequence.Iterator(image)
        )
    image.seek(0)
    return count

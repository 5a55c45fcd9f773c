"""A decoder's planes as a Picture: grey is the luma plane, and colour is made only for the pixels asked for."""

from functools import cache, cached_property
from typing import Any

import cv2
import numpy as np
from av.video.reformatter import VideoReformatter

from livefeat.sources.decode.ffmpeg import ONE_THREAD, av
from livefeat.vision.geometry import Rows
from livefeat.vision.landmarks import Array
from livefeat.vision.picture import ArrayPicture, Picture, reduce, warp

# Values of FFmpeg's AVColorRange, AVColorSpace and AVColorTransferCharacteristic.
_FULL_RANGE = 2
_MATRICES = {1: "ITU709", 7: "ITU709", 9: "BT2020", 10: "BT2020"}
_PQ, _HLG = 16, 18
_SWSCALE_MATRICES = {"ITU709": 1, "ITU601": 5, "BT2020": 9}

_RED_AND_BLUE_WEIGHTS = {"ITU601": (0.299, 0.114), "ITU709": (0.2126, 0.0722), "BT2020": (0.2627, 0.0593)}
_CHROMA_STEPS = {"420": (2, 2), "422": (2, 1), "444": (1, 1), "440": (1, 2), "411": (4, 1)}
_LAYOUTS = {
    f"yuv{kind}{chroma}p{suffix}": (*steps, bits)
    for kind in ("", "j", "a")
    for chroma, steps in _CHROMA_STEPS.items()
    for suffix, bits in (("", 8), ("10le", 10), ("12le", 12), ("16le", 16))
}
_BT2020_TO_BT709_BGR = np.array(((1.1187, -0.1006, -0.0182), (-0.0083, 1.1329, -0.1246), (-0.0728, -0.5876, 1.6605)))


def planes_of(frame: av.VideoFrame, transfer: int) -> Picture:
    """A frame as it is stored, before any turn or stretch. `transfer` is its AVColorTransferCharacteristic."""
    layout = _LAYOUTS.get(frame.format.name)
    if layout and frame.planes[0].line_size > 0:  # Rows that are stored bottom-up have a negative size.
        return YuvPicture(frame, transfer, *layout)
    return ArrayPicture(frame.to_ndarray(format="bgr24", **ONE_THREAD))


class YuvPicture(Picture):
    def __init__(self, frame: av.VideoFrame, transfer: int, step_x: int, step_y: int, bits: int) -> None:
        self.width, self.height = frame.width, frame.height
        self._frame: av.VideoFrame | None = frame
        self._steps = step_x, step_y
        self._bits = bits
        self._full = frame.color_range == _FULL_RANGE or frame.format.name.startswith("yuvj")
        self._matrix = _MATRICES.get(frame.colorspace, "ITU601")
        self._hdr = transfer if transfer in (_PQ, _HLG) else None
        self._planes = frame.planes
        self._luma = _Plane(self._planes[0], bits)

    def __getstate__(self) -> dict[str, Any]:
        """The samples are pickled, and FFmpeg's objects are not."""
        return vars(self) | {"_chroma": self._chroma, "_frame": None, "_planes": ()}

    def grey(self, x0: int, y0: int, x1: int, y1: int) -> Array:
        return self._to_grey(self._luma.grey(x0, y0, x1, y1))

    def reduced(self, x0: int, y0: int, x1: int, y1: int, shrink: int) -> Array:
        return self._to_grey(self._luma.reduced(x0, y0, x1, y1, shrink))

    def thumbnail(self, width: int, height: int) -> Array:
        return self._to_grey(self._luma.thumbnail(width, height))

    def bgr(self, x0: int, y0: int, x1: int, y1: int) -> Array:
        if self._frame and 8 * (x1 - x0) * (y1 - y0) > self.width * self.height and not self._hdr:
            # FFmpeg converts only whole frames, but about ten times as fast.
            colours: dict[str, Any] = {"src_colorspace": _SWSCALE_MATRICES[self._matrix], "dst_colorspace": 0}
            colours |= {"src_color_range": "JPEG" if self._full else "MPEG", "dst_color_range": "JPEG"}
            whole = VideoReformatter().reformat(self._frame, format="bgr24", **colours, **ONE_THREAD)
            return whole.to_ndarray()[y0:y1, x0:x1]
        step_x, step_y = self._steps
        layers = [self._luma.grey(x0, y0, x1, y1)]
        for plane in self._chroma:
            # One more sample on each side keeps the edges of a region as good as its middle.
            left, top = max(x0 // step_x - 1, 0), max(y0 // step_y - 1, 0)
            region = plane.grey(left, top, x1 // step_x + 2, y1 // step_y + 2)
            region = cv2.resize(region, None, fx=step_x, fy=step_y)
            layers.append(region[y0 - top * step_y : y1 - top * step_y, x0 - left * step_x : x1 - left * step_x])
        return self._to_bgr(layers)

    def warp_bgr(self, to_frame: Rows, width: int, height: int, longest_step: float) -> Array:
        to_chroma = [(a / n, b / n, (c + 0.5) / n - 0.5) for (a, b, c), n in zip(to_frame, self._steps, strict=True)]
        chroma = [warp(plane, to_chroma, width, height, longest_step=longest_step) for plane in self._chroma]
        return self._to_bgr([warp(self._luma, to_frame, width, height, longest_step=longest_step), *chroma])

    @cached_property
    def _chroma(self) -> list["_Plane"]:
        return [_Plane(plane, self._bits) for plane in self._planes[1:3]]

    def _to_grey(self, luma: Array) -> Array:
        if not self._full:
            luma = cv2.addWeighted(luma, 255 / 219, luma, 0, -16 * 255 / 219)
        return cv2.LUT(luma, _sdr_grey(self._hdr)) if self._hdr else luma

    def _to_bgr(self, layers: list[Array]) -> Array:
        image = cv2.transform(cv2.merge(layers), _yuv_to_bgr(self._matrix, self._full))
        if self._hdr:
            return _to_sdr(cv2.transform(cv2.LUT(image, _hdr_light(self._hdr)), _BT2020_TO_BT709_BGR))
        return image


class _Plane(ArrayPicture):
    """One plane, in the decoder's own memory. Deeper samples are cut to 8 bits as they are read."""

    def __init__(self, plane: av.video.plane.VideoPlane, bits: int) -> None:
        self.width, self.height = plane.width, plane.height
        self._scale = 2.0 ** (8 - bits)
        samples = np.frombuffer(plane, np.uint8 if bits == 8 else np.uint16)  # type: ignore[call-overload]
        self.image = samples.reshape(self.height, -1)[:, : self.width]

    def grey(self, x0: int, y0: int, x1: int, y1: int) -> Array:
        return self._eight_bits(self.image[y0:y1, x0:x1])

    def reduced(self, x0: int, y0: int, x1: int, y1: int, shrink: int) -> Array:
        return self._eight_bits(reduce(self.image[y0:y1, x0:x1], shrink))

    def thumbnail(self, width: int, height: int) -> Array:
        return self._eight_bits(cv2.resize(self.image, (width, height), interpolation=cv2.INTER_NEAREST))

    def _eight_bits(self, samples: Array) -> Array:
        return samples if self._scale == 1 else cv2.convertScaleAbs(samples, alpha=self._scale)


@cache
def _yuv_to_bgr(matrix: str, full_range: bool) -> Array:
    """The 3x4 affine map from (Y, Cb, Cr) to (B, G, R)."""
    red, blue = _RED_AND_BLUE_WEIGHTS[matrix]
    luma = np.array((blue, 1 - red - blue, red))
    forward = np.stack((luma, ((1, 0, 0) - luma) / (2 - 2 * blue), ((0, 0, 1) - luma) / (2 - 2 * red)))
    linear = np.linalg.inv(forward) * (1 if full_range else 255 / np.array((219, 224, 224)))
    return np.column_stack((linear, -linear @ (0 if full_range else 16, 128, 128)))


@cache
def _hdr_light(transfer: int) -> Array:
    """The displayed light of each 8-bit code by BT.2100, with 1 at the reference white of 203 cd/m2."""
    code = np.linspace(0, 1, 256)
    if transfer == _PQ:
        power = code ** (1 / 78.84375)
        nits = 10_000 * (np.maximum(power - 0.8359375, 0) / (18.8515625 - 18.6875 * power)) ** (1 / 0.1593017578125)
    else:
        scene = np.where(code <= 0.5, code**2 / 3, (np.exp((code - 0.55991073) / 0.17883277) + 0.28466892) / 12)
        nits = 1000 * scene**1.2
    return (nits / 203).astype(np.float32)


def _to_sdr(light: Array) -> Array:
    """8-bit codes for a display of gamma 2.4. Light above half of white is squeezed in, not clipped."""
    light = np.maximum(light, 0)
    excess = np.maximum(light - 0.5, 0)
    return cv2.convertScaleAbs(cv2.pow(light - excess + excess / (1 + 2 * excess), 1 / 2.4), alpha=255)


@cache
def _sdr_grey(transfer: int) -> Array:
    return _to_sdr(_hdr_light(transfer)[None])

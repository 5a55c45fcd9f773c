"""A stored frame as a player shows it: turned upright, with square pixels, at the size of the first frame."""

import numpy as np
from av.sidedata.sidedata import SideDataContainer

from livefeat.sources.decode.ffmpeg import av
from livefeat.sources.decode.yuv import planes_of
from livefeat.sources.views import Orientation, fitted, upright
from livefeat.vision.picture import Picture


def orientation_of(frame: av.VideoFrame) -> Orientation:
    """The nearest of the eight orientations to the frame's display matrix."""
    # `frame.side_data` would tie the frame into a cycle, and keep its pixels until the collector runs.
    matrix = SideDataContainer(frame).get("DISPLAYMATRIX")  # type: ignore[call-arg]
    if matrix is None:
        return Orientation()
    a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
    return Orientation(True, c < 0, b < 0) if abs(b) > abs(a) else Orientation(False, a < 0, d < 0)


def upright_picture(frame: av.VideoFrame, pixel_aspect: float = 1.0, size: tuple[int, int] | None = None) -> Picture:
    """`pixel_aspect` stretches the stored width. A frame of another size than `size` is fitted into its middle."""
    orientation = orientation_of(frame)
    width, height = max(round(frame.width * pixel_aspect), 1), frame.height
    shape = (height, width) if orientation.swap else (width, height)
    return fitted(upright(planes_of(frame), orientation), size, shape)

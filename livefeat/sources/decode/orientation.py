"""A stored frame as a player shows it: turned upright, with square pixels, at the size of the first frame."""

from fractions import Fraction

import numpy as np
from av.sidedata.sidedata import SideDataContainer

from livefeat.sources.decode.ffmpeg import Graph, av
from livefeat.sources.decode.yuv import planes_of
from livefeat.sources.views import Orientation, fitted, upright
from livefeat.vision.picture import Picture


class FrameConverter:
    """Makes pictures of one track's frames."""

    def __init__(self, track: av.VideoStream) -> None:
        self._codec = track.codec_context
        self._pixel_aspect = float(track.sample_aspect_ratio or 1)
        self._orientations: dict[int, Orientation] = {}
        """By the frame's angle, which is cheap to read but does not tell whether it is mirrored."""

    def picture(self, frame: av.VideoFrame, size: tuple[int, int] | None = None) -> Picture:
        """A frame of another size than `size` is fitted into its middle."""
        if frame.rotation not in self._orientations:
            self._orientations[frame.rotation] = _orientation(frame)
        orientation = self._orientations[frame.rotation]
        width, height = max(round(frame.width * self._pixel_aspect), 1), frame.height
        shape = (height, width) if orientation.swap else (width, height)
        return fitted(upright(planes_of(frame, self._codec.color_trc), orientation), size, shape)


def _orientation(frame: av.VideoFrame) -> Orientation:
    """The nearest of the eight orientations to the frame's display matrix."""
    # `frame.side_data` would tie the frame into a cycle, and keep its pixels until the collector runs.
    matrix = SideDataContainer(_without_colour_profile(frame)).get("DISPLAYMATRIX")  # type: ignore[call-arg]
    if matrix is None:
        return Orientation()
    a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
    return Orientation(True, c < 0, b < 0) if abs(b) > abs(a) else Orientation(False, a < 0, d < 0)


def _without_colour_profile(frame: av.VideoFrame) -> av.VideoFrame:
    """Before release 19, PyAV frees the name of a PNG frame's profile twice once the side data has been listed."""
    graph = Graph()
    source = graph.add_buffer(None, frame.width, frame.height, frame.format, time_base=Fraction(1))
    graph.link_nodes(source, graph.add("sidedata", "mode=delete:type=ICC_PROFILE"), graph.add("buffersink"))
    graph.configure()
    graph.vpush(frame)
    return graph.vpull()

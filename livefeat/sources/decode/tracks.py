"""Chooses among a container's video tracks."""

from livefeat.errors import InputError
from livefeat.sources.decode.ffmpeg import Container, av, check_size

_FLAGS = av.stream.Disposition


def choose_track(container: Container, name: object, number: int | None) -> tuple[av.VideoStream, list[str]]:
    """The track with this number, counted from 1 without cover art, and a warning if others are left out unasked.

    With no number it is the one that a player shows: the one marked as default, else the largest.
    """
    tracks = [track for track in container.streams.video if not track.disposition & _FLAGS.attached_pic]
    if not tracks:
        cause = "it holds only sound, no video" if container.streams.audio else "it holds no video"
        raise InputError(f"{name}: {cause}")
    if number is not None and not 1 <= number <= len(tracks):
        raise InputError(f"{name}: there is no video track {number}; it has {len(tracks)}")
    chosen = max(tracks, key=_preference) if number is None else tracks[number - 1]
    if not chosen.codec_context:
        raise InputError(f"{name}: there is no decoder for its video format")
    check_size(name, chosen.codec_context.width, chosen.codec_context.height)

    def label(track: av.VideoStream) -> str:
        size = f" ({codec.width}x{codec.height})" if (codec := track.codec_context) else ""
        return f"video track {tracks.index(track) + 1}{size}"

    others = [track for track in tracks if track is not chosen and not _is_preview(track)]
    if number is not None or not others:
        return chosen, []
    left_out = ", ".join(map(label, others))
    return chosen, [f"left out: {left_out}. {label(chosen).capitalize()} was read; choose with --video-track N"]


def _is_preview(track: av.VideoStream) -> bool:
    return track.frames == 1 or bool(track.disposition & _FLAGS.timed_thumbnails)


def _preference(track: av.VideoStream) -> tuple[bool, bool, bool, int]:
    pixels = codec.width * codec.height if (codec := track.codec_context) else 0
    return bool(track.codec_context), not _is_preview(track), bool(track.disposition & _FLAGS.default), pixels

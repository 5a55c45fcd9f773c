"""Collect a few sharp, well-lit and varied crops of one person, and write them to DIR/NAME."""

import argparse
import os
from pathlib import Path

from livefeat.app.enroll.collect import Person
from livefeat.app.enroll.files import ENOUGH, Goal, Harvest, from_photos, from_video, sheet_of
from livefeat.app.enroll.guided import GuidedEnrollment
from livefeat.app.enroll.store import SHEET, Enrollment, Framing, Place
from livefeat.cli import options, watching
from livefeat.crops.align import PRESETS
from livefeat.crops.quality import GOOD_EYE_DISTANCE, SMALLEST_EYE_DISTANCE
from livefeat.display.console import say
from livefeat.errors import InputError, OutputError
from livefeat.sources.opening import is_camera, is_stream, open_source
from livefeat.sources.photo import is_photo

DEFAULT_COUNT = 10
LISTED_PEOPLE = 12

REASONS = {
    "no_face": "no face was found",
    "several": "several faces are in view",
    "other": "only someone else is in view",
    "crowded": "another face is inside the crop",
    "unreadable": "the file cannot be read",
    "size": f"the face is too small (under {SMALLEST_EYE_DISTANCE:.0f} px between the eyes)",
    "framing": "the face is too near the edge of the frame",
    "dark": "the face is too dark",
    "bright": "the face is overexposed",
    "occlusion": "the face is partly covered",
    "pose": "the head is turned too far",
    "sharpness": "the face is blurred",
    "eyes": "the eyes are shut",
    "unsteady": "the face has only just appeared or is about to go",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help="the person's name, which becomes the folder's")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="the folder that holds enrollments")
    parser.add_argument(
        "--source",
        help="a camera's number or device, a stream, a video, photos in a folder or one photo (default: a camera)",
    )
    parser.add_argument(
        "--count",
        "-n",
        type=options.number(int, ENOUGH, 100),
        metavar="N",
        help=f"the most crops in the enrollment (default: {DEFAULT_COUNT}; when adding to one that has that many, "
        f"{DEFAULT_COUNT} more)",
    )
    existing = parser.add_mutually_exclusive_group()
    existing.add_argument("--add", action="store_true", help="add to NAME's enrollment; you vouch that it is them")
    existing.add_argument("--replace", action="store_true", help="replace NAME's enrollment")
    parser.add_argument(
        "--face",
        type=options.number(int, 1, 10**9),
        metavar="ID",
        help="in a video of several people, the one to enroll; a run without it lists them",
    )
    parser.add_argument(
        "--timeout",
        type=options.number(float, 1, 3600),
        default=60.0,
        metavar="SECONDS",
        help="how long to keep trying at a camera or stream (default: 60)",
    )
    parser.add_argument("--model", type=os.path.abspath, metavar="FILE", help="a model made by `livefeat train`")
    watching.add_camera_options(parser)
    watching.add_window_options(parser)
    options.add_crop_options(parser)


def run(args: argparse.Namespace) -> int:
    place = Place(args.out, args.name)
    watching.check_camera_options(args)
    with place.claim() as earlier:
        if earlier and not (args.add or args.replace):
            raise OutputError(f"{place.name} is already enrolled in {place.folder}; use --add or --replace")
        base = earlier if args.add else None
        goal = _goal(args, base)
        harvest = _collect(args, goal)
        if harvest is None:
            say("Cancelled. Nothing was saved.", error=True)
            return 1
        _list_left_out(harvest)
        if len(harvest.crops) < goal.needed:
            _explain(place.name, harvest, goal)
            return 1
        crops = goal.held + harvest.crops
        place.save(Enrollment(place.name, goal.framing, crops, base.created if base else ""), sheet_of, earlier)
    added = f" ({len(harvest.crops)} new)" if base else ""
    say(f"Enrolled {place.name} with {len(crops)} crops{added}. Look at {place.folder / SHEET}", "green")
    widest = max(crop.scores["eye_distance"] for crop in harvest.crops)
    if widest < GOOD_EYE_DISTANCE:
        say(f"The face has {widest:.0f} px between the eyes; {GOOD_EYE_DISTANCE:.0f} or more would serve better.")
    return 0


def _goal(args: argparse.Namespace, base: Enrollment | None) -> Goal:
    framing = Framing(args.preset, args.size or PRESETS[args.preset].side, args.margin, args.crop_format, args.quality)
    if base is None:
        return Goal(framing, args.count or DEFAULT_COUNT, args.model)
    if framing != base.framing:
        preset, size, margin, suffix, _ = base.framing
        say(f"New crops match the earlier ones: {preset}, {size} px, margin {margin:g}, {suffix}.", error=True)
    held = [crop for crop in base.crops if crop.data]
    count = args.count or DEFAULT_COUNT + (len(held) if len(held) >= DEFAULT_COUNT else 0)
    if count <= len(held):
        raise OutputError(f"{base.name} already has {len(held)} crops; raise --count, or delete some of them")
    return Goal(base.framing, count, args.model, held, [crop for crop in base.crops if not crop.data])


def _collect(args: argparse.Namespace, goal: Goal) -> Harvest | None:
    at_camera = is_camera(args.source) or is_stream(args.source)
    photos = not at_camera and (os.path.isdir(args.source) or is_photo(Path(args.source)))
    if not at_camera and not photos:
        return from_video(Path(args.source), goal, args.face)
    if args.face:
        raise InputError("--face picks a person in a video file; at a camera, press n in the window")
    if photos:
        return from_photos(Path(args.source), goal)
    source = open_source(args.source, play=True, size=args.resolution, rate=args.fps)
    with watching.window_for(args) as window:
        guided = GuidedEnrollment(source, goal, window, mirrored=args.mirrored, timeout=args.timeout)
        return guided.harvest()


def _describe(person: Person) -> str:
    return f"face {person.id}, from {person.first:.1f} to {person.last:.1f} s, first at the {person.side}"


def _list_left_out(harvest: Harvest) -> None:
    for warning in harvest.warnings:
        say(f"Skipped {warning}" if harvest.unit == "photo" else warning, "yellow", error=True)
    for name, failed in harvest.skipped:
        say(f"Skipped {name}: {'; '.join(REASONS[check] for check in failed)}", "yellow", error=True)
    if harvest.others:
        say("Only one person is enrolled; in a video, pick one with --face ID. These were seen:", "yellow", error=True)
        if harvest.person:
            say(f"  {_describe(harvest.person)} (used)", error=True)
        longest = sorted(harvest.others, key=lambda other: -other.frames)[:LISTED_PEOPLE]
        for other in sorted(longest, key=lambda other: other.id):
            say(f"  {_describe(other)}", error=True)
        if len(harvest.others) > len(longest):
            say(f"  and {len(harvest.others) - len(longest):,} more, for less time", error=True)


def _explain(name: str, harvest: Harvest, goal: Goal) -> None:
    found, units = len(harvest.crops), f"{harvest.seen:,} {harvest.unit}{'s' * (harvest.seen != 1)}"
    outcome = f"nothing was added to {name}" if goal.held else f"{name} was not enrolled"
    say(f"livefeat: {outcome}: {found} usable of {units}, and it takes {goal.needed}", error=True)
    counts = [(REASONS[check], count) for check, count in (+harvest.failures).most_common()]
    if harvest.passed > found:
        counts.append(("it is near-identical to another crop", harvest.passed - found))
    for reason, count in counts:
        say(f"  {count:>6,} of {harvest.seen:,}: {reason}", error=True)

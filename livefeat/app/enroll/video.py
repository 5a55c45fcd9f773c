"""Enrollment from a video: everything that one person shows in it, across shots."""

from livefeat.app.enroll.collect import Collector, Person
from livefeat.app.enroll.draft import ENOUGH, Draft
from livefeat.app.enroll.manifest import Enrollment
from livefeat.app.enroll.report import Report
from livefeat.app.loop import TrackingLoop
from livefeat.app.tracking import FrameTracker
from livefeat.crops.quality import SMALLEST_EYE_DISTANCE
from livefeat.display.console import Dashboard, Status
from livefeat.runs.settings import Settings
from livefeat.sources.source import Source


def tracker_of(draft: Draft) -> FrameTracker:
    """It searches below the smallest face to enroll in a frame of any size, so that "too small" can be told."""
    return FrameTracker(Settings(model=draft.model, min_face=SMALLEST_EYE_DISTANCE / 2))


def enroll_video(draft: Draft, source: Source, face: int | None, *, quiet: bool) -> Enrollment:
    """Enroll the person with the id `face`, or else the one who is alone in view for longest."""
    tracker, collector = tracker_of(draft), Collector(source.name, draft.framing)
    dashboard = Dashboard(source.name, lambda: Status(collector.frames, progress=source.progress), quiet=quiet)
    with TrackingLoop(source, tracker, overlap=False) as loop, dashboard:
        for frame, faces in loop:
            collector.add(frame, faces)
    people = collector.people(tracker.regroup())
    if face is None:
        alone = [person for person in people.values() if person.alone]
        person = max(alone, key=lambda person: person.alone, default=None)
    else:
        person = people.get(face)
    report = Report("frame", warnings=[f"{source.name}: {warning}" for warning in source.warnings])
    report.others = [other for other in people.values() if other is not person and other.frames >= ENOUGH]
    if face is None and person is None:
        report.failures["several"] = collector.frames - collector.empty_frames
    return save_person(draft, collector, person, report)


def save_person(draft: Draft, collector: Collector, person: Person | None, report: Report) -> Enrollment:
    """Count what became of the collector's frames, and save the person's best crops."""
    collector.finish()
    tracks = person.tracks if person else []
    report.person, report.seen, report.passed = person, collector.frames, sum(track.passed for track in tracks)
    report.failures["no_face"] = collector.empty_frames
    report.failures["other"] = report.seen - report.failures.total() - sum(track.frames for track in tracks)
    for track in tracks:
        report.failures.update(track.failures)
    crops = draft.choose(person.candidates() if person else [])
    strangers = draft.strangers([draft.describe(crop) for crop in crops])
    if strangers and 2 * len(strangers) >= len(crops):  # They are one person, so the rest is chance.
        report.failures["stranger"], report.passed, crops = report.passed, 0, []
    elif strangers:
        report.warnings.append(f"Left out {len(strangers)} of the crops, which look like someone else.")
        crops = [crop for index, crop in enumerate(crops) if index not in strangers]
    return draft.save(crops, report)

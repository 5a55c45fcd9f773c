"""Enrollment from frames. A scripted tracker makes the cases exact."""

from dataclasses import replace

import numpy as np
import pytest
from live_helpers import FakeWindow

import livefeat
from livefeat.app.enroll import collect, guide
from livefeat.app.enroll.camera import Cancelled, GuidedEnrollment
from livefeat.app.enroll.checks import CHECKS
from livefeat.app.enroll.collect import Collector
from livefeat.app.enroll.draft import Draft, Options
from livefeat.app.enroll.enroller import RESTART_HINT
from livefeat.app.enroll.guide import STEPS, Guide
from livefeat.app.enroll.video import enroll_video
from livefeat.crops.quality import LIMITS
from livefeat.sources.frame import Frame
from livefeat.sources.source import Source
from livefeat.tracking.people import Grouping
from livefeat.vision.face import Openness, Pose
from livefeat.vision.picture import ArrayPicture

FRAMING = Options().framing


class Script(Source):
    """A source and its tracker: frames at 25 fps in which a face turns its head. `change` gives each frame's faces."""

    def __init__(self, frames, truth, count, change, people):
        super().__init__("clip")
        self.images, self.truth, self.count, self.change, self.people = frames, truth, count, change, people

    def _read(self, *_):
        for index in range(self.count):
            yield Frame(index=index, time=index / 25, picture=ArrayPicture(self.images[index % 12]), captured=0.0)

    def update(self, frame):
        pose = Pose(25 * np.sin(frame.index / 9), 15 * np.cos(frame.index / 13), 0)
        return self.change(frame.index, replace(self.truth.faces(frame.index % 12)[0], pose=pose))

    def regroup(self):
        return Grouping(self.people, [])


@pytest.fixture
def script(sample_frames, sample_truth, monkeypatch):
    def script(count, change=lambda _, face: [face], people=None):
        made = Script(sample_frames, sample_truth, count, change, people or {1: 1, 2: 2})
        monkeypatch.setattr("livefeat.app.enroll.video.FrameTracker", lambda _: made)
        return made

    return script


@pytest.fixture
def from_video(tmp_path):
    def from_video(source, face=None, **options):
        draft = Draft("Ada", tmp_path, Options(replace=True, **options))
        try:
            return enroll_video(draft, source, face, quiet=True)
        finally:
            draft.close()

    return from_video


def numbered(face, number, **changes):
    return replace(face, id=number, track=number, **changes)


def with_company(_, face):
    return [face, numbered(face, 2, points=face.points - (200, 0))]


def collected(source):
    collector = Collector("clip", FRAMING)
    for frame in source.frames():
        collector.add(frame, source.update(frame))
    collector.finish()
    return collector.people()


def test_every_quality_check_has_its_words():
    assert {limit.check for limit in LIMITS.values()} < set(CHECKS)


def test_crops_are_spread_in_time_and_pose(script, from_video):
    crops = from_video(script(150), count=6).crops
    assert len(crops) == 6
    assert min(np.diff([crop.time for crop in crops])) >= 0.2
    assert crops[-1].time - crops[0].time > 3
    assert np.ptp([crop.pose.yaw for crop in crops]) > 35


def test_a_frozen_picture_gives_one_crop(script, from_video):
    with pytest.raises(livefeat.EnrollmentError, match="1 usable of 60 frames") as caught:
        from_video(script(60, lambda _, face: [replace(face, pose=Pose(0, 0, 0))]))
    assert "near-identical" in "".join(caught.value.__notes__)


def test_frames_near_a_cover_a_blink_or_a_cross_fade_are_refused_too(script):
    def change(index, face):
        visible = np.arange(12) != 9 if 40 <= index < 50 else face.visible
        eyes = 0.05 if index == 80 else 0.3
        return [replace(face, visible=visible, openness=Openness(eyes, eyes, 0), blended=110 <= index < 115)]

    kept = {candidate.crop.frame for candidate in collected(script(140, change))[1].candidates()}
    assert len(kept) > 15 and not kept & {*range(31, 59), *range(78, 83), *range(103, 122)}


def test_sunglasses_give_nothing(script, from_video):
    with pytest.raises(livefeat.EnrollmentError) as caught:
        from_video(script(20, lambda _, face: [replace(face, visible=~np.isin(np.arange(12), (1, 4)))]))
    assert "20 of 20: the eyes are shut or behind sunglasses" in "".join(caught.value.__notes__)


def test_one_person_is_gathered_across_shots_and_two_are_never_mixed(script, from_video):
    """The second person has the longest shot. The first is known to be back only when the video has ended."""

    def shots(index, face):
        return [numbered(face, 1 if index < 45 else 2 if index < 105 else 3)]

    enrollment = from_video(script(150, shots, people={1: 1, 2: 2, 3: 1}))
    assert set(np.digitize([crop.frame for crop in enrollment.crops], (45, 105))) == {0, 2}
    assert (enrollment.report.person.id, [other.id for other in enrollment.report.others]) == (1, [2])
    assert enrollment.report.failures["other"] == 60
    second = from_video(script(150, shots, people={1: 1, 2: 2, 3: 1}), face=2)
    assert all(45 < crop.frame < 104 for crop in second.crops)


def test_a_track_that_turns_out_to_be_someone_else_is_left_out(script, from_video):
    crops = from_video(script(120, lambda index, face: [replace(face, track=1 if index < 80 else 2)])).crops
    assert max(crop.frame for crop in crops) < 80


def test_someone_who_was_alone_is_enrolled_in_company_too(script, from_video):
    crops = from_video(script(80, lambda index, face: with_company(index, face)[: 1 + (index > 10)])).crops
    assert max(crop.frame for crop in crops) > 40


def test_of_two_who_are_never_alone_one_must_be_picked(script, from_video):
    with pytest.raises(livefeat.EnrollmentError) as caught:
        from_video(script(50, with_company))
    assert +caught.value.report.failures == {"several": 50} and "--face ID" in "".join(caught.value.__notes__)
    assert len(from_video(script(50, with_company), face=1).crops) >= 3
    (track,) = collected(script(20, lambda _, face: [face, numbered(face, 2, points=face.points + 70)]))[1].tracks
    assert not track.pool and track.failures["crowded"] > 15


def test_a_small_face_in_the_background_is_no_company(script, from_video):
    enrollment = from_video(script(50, lambda _, face: [face, numbered(face, 2, points=face.points / 5)]))
    assert enrollment.report.person.id == 1


def test_few_crops_are_held_however_long_the_video(script, monkeypatch):
    monkeypatch.setattr(collect, "POOL_SIZE", 8)
    monkeypatch.setattr(collect, "MOST_CANDIDATES", 20)
    people = collected(script(300, lambda index, face: [numbered(face, 1 if index < 120 else index // 30)]))
    held = [len(person.candidates()) for person in people.values()]
    assert held[0] == 8 and min(held) >= 1 and sum(held) <= 20 + 5  # the last moments settle at the end


def test_the_guide_leads_through_the_poses(sample_truth):
    face = replace(sample_truth.faces(0)[0], points=sample_truth.faces(0)[0].points * 2)
    obey = {"Turn a little left": (18, -8), "Turn a little right": (-14, -8)}
    obey |= {"Lift your chin a little": (2, 1), "Lower your chin a little": (2, -17)}
    leader, prompts, index = Guide(), [], 0
    while not leader.done:
        leader.see(index / 25, replace(face, pose=Pose(*obey.get(leader.hint, (2, -8)), 0)), ())
        prompts.append(leader.hint)
        index += 1
    assert list(dict.fromkeys(prompts))[:-1] == [step.prompt for step in STEPS[1:]]
    assert index / 25 < 5 * guide.HOLD_SECONDS + 0.5


@pytest.mark.parametrize("check", ["size", "dark", "sharpness", "several"])
def test_the_guide_hints_at_a_lasting_fault_only(sample_truth, check):
    face, leader = replace(sample_truth.faces(0)[0], points=sample_truth.faces(0)[0].points * 0.8), Guide()
    prompts = []
    for index in range(60):
        leader.see(index / 25, face, (check,) if index in (20, 21) or index >= 40 else ())
        prompts.append(leader.hint)
    assert set(prompts[:40]) == {"Come a little closer"}
    assert prompts[-1] == CHECKS[check].hint


def feed(enroller, source):
    """The hints that a caller's own loop gets."""
    hints = []
    for frame in source.frames():
        hints.append(enroller.update(frame.picture.image, frame.time))
        if enroller.done:
            break
    return hints


def test_a_callers_own_loop_is_led_to_the_end(script, tmp_path):
    source = script(1500)
    with livefeat.Enroller("Ada", tmp_path) as enroller:
        hints = feed(enroller, source)
        assert "Turn a little left" in hints and len(hints) < 600 and enroller.progress == 1
        assert not (tmp_path / "Ada").exists()
        enroller.save()
    assert len(livefeat.load_enrollment(tmp_path / "Ada").crops) == 10


def test_without_save_nothing_is_kept(script, tmp_path):
    source = script(60)
    with livefeat.Enroller("Ada", tmp_path / "out") as enroller:
        feed(enroller, source)
        assert enroller.enough
    assert not list(tmp_path.iterdir())
    with pytest.raises(ValueError, match="closed"):
        enroller.save()


@pytest.mark.parametrize(("until", "restarts"), [(200, True), (70, False)])
def test_a_newcomer_starts_it_again_and_a_passer_by_does_not(script, tmp_path, until, restarts):
    source = script(130, lambda index, face: [numbered(face, 2 if 60 <= index < until else 1)])
    with livefeat.Enroller("Ada", tmp_path) as enroller:
        assert (RESTART_HINT in feed(enroller, source)) == restarts
        assert all((60 <= crop.frame < until) == restarts for crop in enroller.save().crops)


def test_in_the_window_a_key_picks_one_of_several_and_enter_finishes(script, tmp_path):
    source, banners = script(400, with_company), []

    def keys():
        banners.append(guided._monitor.banner())
        return "n" if "There are not enough good crops yet" in banners and not enroller.person else "enter"

    with livefeat.Enroller("Ada", tmp_path) as enroller:
        guided = GuidedEnrollment(enroller, source, FakeWindow(keys), mirrored=True)
        report = guided.run(timeout=3600).report
    assert "Enrolling face 1" in banners
    assert report.person.id == 1 and report.added >= 3 and report.seen < 100


def test_in_the_window_q_cancels(script, tmp_path):
    source = script(400)
    with livefeat.Enroller("Ada", tmp_path) as enroller, pytest.raises(Cancelled):
        GuidedEnrollment(enroller, source, FakeWindow(lambda: enroller.enough and "q"), mirrored=True).run(3600)
    assert not list(tmp_path.iterdir())

"""The topology model, and the refinement graph that rests on it."""

from dataclasses import replace

import numpy as np
import pytest

import livefeat
from livefeat.model_file import load_model
from livefeat.vision import landmarks as lm
from livefeat.vision.fit.fitting import take_views
from livefeat.vision.fit.refinement import refine
from livefeat.vision.geometry import Similarity, similarity_matrix, to_complex, to_points, transform
from livefeat.vision.model import verdict as v
from livefeat.vision.model.topology import YAWS
from livefeat.vision.picture import as_picture


@pytest.fixture(scope="module")
def seen(sample_frames):
    """A FINE view of the sample's first face, and the verdict on it."""
    (face,) = livefeat.detect(sample_frames[0])
    fine, views = take_views(as_picture(sample_frames[0]), [face.evidence().viewpoint])
    return fine, load_model().careful(views)


@pytest.mark.parametrize("yaw", [-95.0, -33.0, 0.0, 71.0])
def test_registration_recovers_a_similarity_at_any_yaw(yaw):
    topology, matrix = load_model().topology, similarity_matrix(-31 + 20j, 100 + 7j)
    assert topology.register(transform(matrix, topology.mean(yaw)), yaw) == pytest.approx(matrix)


def test_the_mean_faces_have_one_size_and_mirror_each_other():
    means = load_model().topology.means
    assert lm.face_unit(means) == pytest.approx(np.ones(len(YAWS)), abs=0.05)
    assert means[::-1, lm.MIRRORED] * (-1, 1) == pytest.approx(means, abs=1e-3)


@pytest.mark.parametrize("fine", [False, True])
def test_the_graph_registers_its_points_as_the_topology_does(seen, fine):
    solution = refine(load_model(), *seen, fine=fine)[0][0]
    expected = load_model().topology.register(to_points(solution[:12]), seen[1][0, v.YAW])
    assert np.array(Similarity(*solution[12:]).rows()) == pytest.approx(expected, abs=2e-3)


@pytest.mark.parametrize("fine", [False, True])
def test_the_detectors_pull_visible_points_back_and_leave_hidden_ones(seen, fine):
    views, verdicts = seen
    right = refine(load_model(), views, verdicts, fine=fine)[0][0, :12]
    shifted = verdicts.copy()
    shifted[0, v.POINTS] = to_points(right + 0.03).ravel()
    shifted[0, v.LOG_ERROR] = np.log(0.05)
    pulled = refine(load_model(), views, shifted, fine=fine)[0][0, :12]
    shifted[0, v.VISIBLE] = -20
    left = refine(load_model(), views, shifted, fine=fine)[0][0, :12]
    assert abs((pulled - right).mean()) < 0.015 < abs((left - right).mean())


def test_topology_places_a_hidden_point_from_the_others(seen):
    model, verdicts = load_model(), seen[1].copy()
    right = to_complex(verdicts[0, v.POINTS].reshape(12, 2))[lm.MOUTH_LEFT]
    verdicts[0, v.POINTS.start + 2 * lm.MOUTH_LEFT + 1] += 0.4
    verdicts[0, v.VISIBLE.start + lm.MOUTH_LEFT], verdicts[0, v.LOG_ERROR.start + lm.MOUTH_LEFT] = -20, 0
    without = replace(model, fine_trust=replace(model.fine_trust, topology_gain=np.zeros(())))
    placed, unplaced = (refine(each, seen[0], verdicts, fine=True)[0][0, lm.MOUTH_LEFT] for each in (model, without))
    assert abs(placed - right) < 0.1 < 0.3 < abs(unplaced - right)


def test_a_batch_gives_what_each_face_gives_alone(seen):
    views, verdicts = np.concatenate((seen[0][:, ::-1], seen[0])), seen[1].repeat(2, axis=0)
    together, alone = refine(load_model(), views, verdicts, fine=False), refine(load_model(), *seen, fine=False)
    assert together[0][1] == pytest.approx(alone[0][0], abs=1e-5)


def test_mirroring_the_landmarks_twice_changes_nothing_and_keeps_the_gaps(sample_frames):
    assert (lm.MIRRORED_LANDMARKS[lm.MIRRORED_LANDMARKS] == np.arange(68)).all()
    landmarks = livefeat.detect(sample_frames[0])[0].landmarks
    mirrored = landmarks[lm.MIRRORED_LANDMARKS] * (-1, 1)
    assert lm.openness_of(mirrored) == pytest.approx(lm.openness_of(landmarks)[[1, 0, 2]])


def test_the_verdict_on_a_mirror_image_mirrors_back_to_about_the_same(sample_frames):
    (face,), model = livefeat.detect(sample_frames[60]), load_model()
    views = take_views(as_picture(sample_frames[60]), [face.evidence().viewpoint.after(Similarity(1, 0.1))])[1]
    direct, back = model.careful(views), v.mirrored(model.careful(views[:, :, ::-1].copy()), model.landmarks.parities)
    assert abs(direct - back)[0, v.POINTS].max() < 0.06
    assert np.corrcoef(direct[0, v.MODES], back[0, v.MODES])[0, 1] > 0.5

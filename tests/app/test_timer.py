import pytest

from livefeat.app import threads


def test_a_slow_first_frame_does_not_linger_in_the_speed_shown(monkeypatch):
    monkeypatch.setattr(threads, "perf_counter", iter((0, 500, 500, 501, 501, 504)).__next__)
    timer, shown = threads.Timer(), []
    for _ in range(3):
        with timer:
            pass
        shown.append(timer.recent)
    assert shown == pytest.approx([500, 1, 2]) and timer.total == 504

import io

import pytest
from rich.console import Console

from livefeat.display.console import Dashboard, Rate, Status, panel, plain_line, say


@pytest.fixture
def status(sample_truth):
    return Status(1200, 3, 1100, sample_truth.faces(150), {"detect": 0.0004}, 0.25, "[red]note")


def test_text_is_printed_as_typed_and_cannot_steer_the_terminal(capsys):
    say("[bold]José :smile: 李雷\x1b[2J\n" + "x" * 200)
    assert capsys.readouterr().out == "[bold]José :smile: 李雷\\x1b[2J\\n" + "x" * 200 + "\n"


def test_the_rate_is_the_recent_one():
    rate = Rate(window=2)
    for second in range(10):
        rate.update(100 * second, second)
    assert [rate.update(900 + 10 * step, 9 + step) for step in (1, 2, 3)] == [55, 10, 10]


def test_a_plain_line_holds_everything(status):
    assert plain_line("clip", status, 30.0, 3725) == (
        "clip: 25%, 1:02:05 left, 30.0 fps, 1,200 frames, 3 dropped, 1,100 crops, detect 0.40 ms, face 1 acquired, "
        "[red]note"
    )


def test_the_panel_holds_everything(status):
    console = Console(file=io.StringIO(), width=80)
    console.print(panel("[bold].mp4", status, 30.0, 65))
    for part in ("[bold].mp4", "30.0 fps", "3 dropped", "1,100 crops", "0.40 ms", "1:05 left", "6/12", "[red]note"):
        assert part in console.file.getvalue()


def test_without_a_terminal_there_are_plain_lines(status, capsys):
    with Dashboard("clip", lambda: status):
        pass
    printed = capsys.readouterr()
    assert printed.out == ""
    assert printed.err.startswith("clip: 25%") and "\x1b" not in printed.err


def test_beside_records_only_notes_are_printed(status, capsys):
    with Dashboard("clip", lambda: status, notes_only=True):
        pass
    assert capsys.readouterr().err == "[red]note\n"

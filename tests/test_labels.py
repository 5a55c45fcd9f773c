import numpy as np
import pytest

from livefeat.errors import InputError
from livefeat.labels import POINT_COLUMNS, read_labels

HEADER = ",".join(["image", "yaw", *POINT_COLUMNS])
ROW = ",".join(["José 1.jpg", "7.5", *map(str, range(24))])


def folder_with(tmp_path, text, encoding="utf-8"):
    (tmp_path / "José 1.jpg").touch()
    (tmp_path / "labels.csv").write_bytes(text.encode(encoding))
    return tmp_path


@pytest.mark.parametrize(
    "text",
    [
        f"{HEADER}\n{ROW}",
        f"\ufeff{HEADER}\r\n{ROW}\r\n{',' * 25}\r\n\r\n",
        f"{HEADER}\n{ROW}\n".replace(",", ", "),
        f"{HEADER},,\n{ROW},,\n",
        f"{HEADER.upper()}\n{ROW}".replace(",", ";"),
        f"{HEADER}\n{ROW}".replace(",", "\t"),
    ],
    ids=["clean", "spreadsheet", "spaces", "empty columns", "capitals and semicolons", "tabs"],
)
def test_reads_the_file_as_people_save_it(tmp_path, text):
    labels = read_labels(folder_with(tmp_path, text))
    assert labels.images == [tmp_path / "José 1.jpg"]
    np.testing.assert_array_equal(labels.points, np.arange(24).reshape(1, 12, 2))
    assert labels.columns["yaw"] == ["7.5"]
    assert labels.numbers("yaw").tolist() == [7.5]


def test_what_is_not_labelled_is_nan(tmp_path):
    labels = read_labels(folder_with(tmp_path, f"{HEADER}\n{ROW.replace('7.5,0,1,', ',,,')}"))
    assert np.isnan(labels.points[0]).all(axis=1).tolist() == [True] + [False] * 11
    assert np.isnan(labels.numbers("yaw")).tolist() == np.isnan(labels.numbers("pitch")).tolist() == [True]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no labelled faces"),
        (HEADER, "no labelled faces"),
        (f"{HEADER}\n{ROW}\n\n{ROW.replace(',2,', ',two,')}", "line 4: right_eye_x is 'two', not a number"),
        (f"{HEADER}\n{ROW.replace(',2,', ',inf,')}", "line 2: right_eye_x is 'inf'"),
        (f"{HEADER}\n{ROW.replace(',2,', ',,')}", "line 2: right_eye has only one of x and y"),
        (f"{HEADER}\n{ROW},5", "line 2: 27 cells, but the header has 26"),
        (f"{HEADER}\n{ROW.replace('José 1', 'gone')}", "line 2: there is no image .*gone.jpg"),
        (f"{HEADER}\n{ROW.replace('José 1.jpg', '')}", "line 2: image is empty"),
        (f"{HEADER.replace('nose_tip_y', 'nose')}\n{ROW}", "no column 'nose_tip_y'"),
        (f"{HEADER.replace('yaw', 'image')}\n{ROW}", "'image' appears twice"),
        (f"{ROW}\n{ROW}", "line 1: expected a header with 'image'"),
    ],
)
def test_a_bad_file_gets_one_line_with_the_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=message) as caught:
        read_labels(folder_with(tmp_path, text))
    assert "\n" not in str(caught.value)


def test_a_missing_or_undecodable_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"cannot read .*labels\.csv"):
        read_labels(tmp_path)
    with pytest.raises(InputError, match="not a UTF-8"):
        read_labels(folder_with(tmp_path, f"{HEADER}\n{ROW}", "utf-16"))

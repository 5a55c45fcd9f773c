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
        f"{HEADER}\n{ROW}".replace(",", ";").replace("7.5", "7,5").replace(";3;", ";3,0;"),
        f"{HEADER}\n{ROW}".replace("7.5", '"7,5"'),
        "sep=;\r\n" + f"{HEADER}\r\n{ROW}".replace(",", ";"),
        f"Faces, image by image{',' * 24}\n\n{HEADER}\n{ROW}",
        '"","' + HEADER.replace(",", '","') + f'"\n"1",{ROW}',
        f"{HEADER}\r{ROW}\r",
    ],
    ids=lambda text: repr(text[:12]),
)
def test_reads_the_file_as_people_save_it(tmp_path, text):
    labels = read_labels(folder_with(tmp_path, text))
    assert labels.images == [tmp_path / "José 1.jpg"]
    np.testing.assert_array_equal(labels.points, np.arange(24).reshape(1, 12, 2))
    assert labels.columns["yaw"] in (["7.5"], ["7,5"])
    assert labels.numbers("yaw").tolist() == [7.5]


@pytest.mark.parametrize("missing", ["", "NA", "#N/A", "NaN"])
def test_what_is_not_labelled_is_nan(tmp_path, missing):
    labels = read_labels(folder_with(tmp_path, f"{HEADER}\n{ROW.replace('7.5,0,1,', f'{missing},' * 3)}"))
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
        (f"Title\n{HEADER}\n{ROW}\n" + ROW.replace(",2,", ',"1,234",'), "line 4: .*may separate thousands"),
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
    for encoding, cause in ("utf-16", "UTF-16"), ("utf-16-le", "UTF-16"), ("cp1252", "line 2: .*Windows-1252"):
        with pytest.raises(InputError, match=f"{cause}.*CSV UTF-8"):
            read_labels(folder_with(tmp_path, f"{HEADER}\n{ROW}", encoding))


def test_boxes_need_no_points(tmp_path):
    labels = read_labels(folder_with(tmp_path, "image,x0,y0,x1,y1\nJosé 1.jpg,1,2,3,4"))
    assert np.isnan(labels.points).all()
    assert labels.numbers("y1").tolist() == [4]

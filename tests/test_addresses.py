import pytest

from livefeat.addresses import hide_addresses, without_secrets
from livefeat.errors import InputError
from livefeat.sources.opening import open_file, open_source

TYPED = [
    "http://10.0.0.2/video.cgi?user=my name&pwd=my secret",
    "rtsp//user:secret@host",
    "rtsp:user:secret@host/main",
    "rtsp:\\\\user:secret@host",
    "rtsp;//host/user=a&password=secret",
    "rstp:/user:secret@host",
    "htp//host/video?pwd=secret",
    " rtsp://user:se cret secret@host",
    "rtsp://user:secret/x@host",
    "rtsp://user:[secret@host",
    "user:secret@host/main",
    "10.0.0.2:554/secret",
]


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("rtsp://admin:secret@camera.local:554/main", "rtsp://camera.local:554"),
        ("RTSP://admin:se@cr et@10.0.0.2/main", "RTSP://10.0.0.2"),
        ("http://10.0.0.2/video.cgi?user=a&pwd=secret", "http://10.0.0.2"),
        ("rtsp://10.0.0.2/user=a&password=secret&channel=1", "rtsp://10.0.0.2"),
        ("rtsp://a:secret@[::1]:8554/x", "rtsp://[::1]:8554"),
        ("rtsp://admin:123/456@camera/main", "rtsp://..."),
        ("http://camera/video?pwd=se@cret", "http://..."),
        ("rtsp://admin:secret", "rtsp://..."),
        ("rtsp:/admin:secret@camera/main: No such file", "rtsp://camera: No such file"),
        ("invalid choice: 'rtsp://a:secret@camera/x' (choose)", "invalid choice: 'rtsp://camera' (choose)"),
        ("C:/clips/me@home.mp4", "C:/clips/me@home.mp4"),
    ],
)
def test_addresses_lose_their_secrets(text, shown):
    assert without_secrets(text) == shown


@pytest.mark.parametrize("address", TYPED)
def test_no_name_or_error_repeats_a_password(address):
    for opener in open_source, open_file:
        try:
            shown = opener(address).name
        except InputError as error:
            shown = str(error)
        assert "secret" not in shown
    for arguments in [address], [f"--out={address}"]:
        assert "secret" not in hide_addresses(f"invalid choice: {address!r}, or {address}", arguments)


def test_the_rest_of_an_unquoted_address_is_hidden_and_other_words_are_not():
    arguments = ["live", "http://host/v?user=my", "name&pwd=secret", "--fps=x", "clip.mp4"]
    shown = hide_addresses(f"unrecognized: {' '.join(arguments[2:])}", arguments)
    assert shown == "unrecognized: ... --fps=x clip.mp4"

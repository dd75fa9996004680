import pytest

from filterd.ingest.address import Address


@pytest.mark.parametrize(
    ("url", "keys", "expected"),
    [
        ("rtsp://h/tv", {"username": "a@b", "password": "p/:"}, "rtsp://a%40b:p%2F:@h/tv"),
        ("rtsp://me@h/tv", {"password": "p"}, "rtsp://me:p@h/tv"),
        ("rtsp://me:old@h/tv", {"password": "p"}, "rtsp://me:p@h/tv"),
        ("rtsp://me:p%40@h/tv", {"username": "you"}, "rtsp://you:p%40@h/tv"),
        ("rtsp://h/tv", {"password": "p"}, "rtsp://:p@h/tv"),
        ("rtsp://me:p@h/tv", {}, "rtsp://me:p@h/tv"),
        ("film.mp4", {"password": "p"}, "film.mp4"),
    ],
)
def test_no_part_of_a_login_is_dropped(url, keys, expected):
    assert Address(url=url, **keys).with_login == expected

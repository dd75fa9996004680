import pytest

from tests.support.footage import with_faces, write_video

_WEBRTC_SAFE = {"preset": "veryfast", "profile": "baseline", "g": "15"}


@pytest.fixture(scope="session")
def insert(tmp_path_factory):
    """Eight seconds, with the face from 4 s to 5 s."""
    path = tmp_path_factory.mktemp("footage") / "insert.mp4"
    return write_video(path, with_faces(8, [(4, 5)]), options=_WEBRTC_SAFE)


@pytest.fixture(scope="session")
def clean(tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("footage") / "clean.mp4", with_faces(3, []))

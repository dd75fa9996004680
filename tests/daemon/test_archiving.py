from tests.support.daemon import Filterd
from tests.support.servers import wait_for


def test_a_broken_archive_does_not_stop_the_filtering(tmp_path, clean):
    (tmp_path / "state/archive.sqlite").mkdir(parents=True)
    with Filterd(tmp_path, {"tv": {"url": str(clean), "loop": True}}) as daemon:
        wait_for(lambda: "filtering goes on without the archive" in daemon.output)
        daemon.wait_for_verdict("tv", "allow")
        status, text = daemon.get("/v1/history?token=admin")
        assert (status, "archive.sqlite" in text) == (503, True)
        assert daemon.get("/healthz")[0] == 200

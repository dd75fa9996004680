"""A file that has cores to itself gives the same results as on one."""

import threading
from itertools import count, islice

import pytest

from filterd.core.errors import SourceError
from filterd.ingest.address import Address
from filterd.ingest.read_ahead import read_ahead
from filterd.ingest.source import Source
from filterd.offline.censor import censor
from filterd.offline.scan import Progress, ScanSpans, scan_media
from filterd.processes import cores
from filterd.processes.pool import in_parallel
from tests.support.daemon import FACES, NO_SIGLIP
from tests.support.engines import engine
from tests.support.gating import marker_analyzer
from tests.support.numbered import Clip
from tests.support.servers import wait_for

CLIP = Clip(240, (range(100, 103), range(200, 230)), audio=("aac",))


def on_one_and_two(monkeypatch, work):
    results = []
    for number in (1, 2):
        monkeypatch.setattr(cores, "_own", number)
        results.append(work())
    return results


@pytest.mark.parametrize("kept_share", [1, 0.7])
def test_scan_gives_the_same_events_and_scores(tmp_path, monkeypatch, kept_share):
    whole = CLIP.write(path := tmp_path / "film.mkv").read_bytes()
    path.write_bytes(whole[: round(kept_share * len(whole))])
    monkeypatch.setattr("filterd.inference.onnx_session._WORTH_REOPENING_S", 0)
    judging = engine(policies=FACES, **NO_SIGLIP)

    def events():
        items = scan_media(Address.of(path), lambda: judging.analyzer("faces"))
        return [item for item in items if not isinstance(item, Progress | ScanSpans)]

    one, two = on_one_and_two(monkeypatch, events)
    assert one == two
    assert (bool(two[-1].blocked), bool(two[-1].error)) == (True, kept_share < 1)


def test_censor_writes_the_same_file_though_its_source_changes_size(tmp_path, monkeypatch):
    clips = CLIP, Clip(90, (range(40, 50),), b_frames=0, size=(256, 144), audio=("mp2",)), CLIP
    (path := tmp_path / "film.ts").write_bytes(b"".join(each.write(path).read_bytes() for each in clips))

    def written():
        with Source(Address.of(path)) as source:
            report = censor(source, marker_analyzer(), tmp_path / "out.ts")
        return report, (tmp_path / "out.ts").read_bytes()

    one, two = on_one_and_two(monkeypatch, written)
    assert (one == two, len(two[0].covered) >= 5) == (True, True)


def test_closing_a_source_midway_ends_its_thread(tmp_path, monkeypatch):
    monkeypatch.setattr(cores, "_own", 2)
    before = set(threading.enumerate())
    with Source(Address.of(CLIP.write(tmp_path / "film.mp4"))) as source:
        chunks = source.chunks()
        next(chunk for chunk in chunks if chunk.position_s > 3)
        assert set(threading.enumerate()) - before
    assert not set(threading.enumerate()) - before


def test_large_pictures_are_read_only_a_few_ahead():
    read = []
    chunks = read_ahead((read.append(number) or number for number in count()), lambda _: 3840 * 2160)
    assert list(islice(chunks, 5)) == [0, 1, 2, 3, 4]
    wait_for(lambda: len(read) > 10)
    chunks.close()
    assert len(read) <= 13


def test_what_came_before_a_failure_is_not_lost():
    def failing():
        yield from range(100)
        raise SourceError("it broke")

    taken = []
    with pytest.raises(SourceError, match="it broke"):
        taken += read_ahead(failing(), lambda _: 0)
    assert taken == list(range(100))


@pytest.mark.parametrize(
    ("jobs", "inputs", "share"), [(None, 1, 8), (None, 3, 2), (None, 9, 1), (1, 1, 1), (99, 2, 4)]
)
def test_inputs_share_out_the_cores(monkeypatch, jobs, inputs, share):
    monkeypatch.setattr("os.process_cpu_count", lambda: 8)
    assert {each for _, each in in_parallel(lambda _: [cores.own_cores()], range(inputs), jobs, None)} == {
        share
    }

from dataclasses import replace

from filterd.gate.items import VIDEO, MediaPacket
from filterd.ingest.pictures import PictureMaker
from tests.support.gating import gated, marker_analyzer
from tests.support.numbered import Clip


def test_video_that_is_decoded_to_nv12_is_copied_all_the_same(tmp_path):
    def as_nv12(chunks):
        maker = PictureMaker()
        for chunk in chunks:
            pictures = (
                maker.make(p.frame.reformat(format="nv12"), p.position_s, p.coding) for p in chunk.pictures
            )
            yield replace(chunk, pictures=tuple(pictures))

    path = Clip(120, (range(40, 50),)).write(tmp_path / "film.mp4")
    planar, interleaved = (list(gated(path, marker_analyzer(), tamper=each)) for each in (iter, as_nv12))
    assert interleaved == planar
    assert sum(isinstance(item, MediaPacket) and item.track == VIDEO for item in planar) > 80

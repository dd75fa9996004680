"""Work that a decoder may leave out, because the picture is only looked at small."""

import av

_LEAST_HEIGHT = 720  # the detector then sees a quarter of each side, or less
# Few pictures are predicted from H.264's B-frames, so the error does not build up. In H.265 many are.
_UNSMOOTHED = {"h264": "bidir", "hevc": "noref"}


def shortcuts(decoder: av.VideoCodecContext) -> dict[str, str]:
    """Decoder options that leave the edges of blocks unsmoothed in some frames of large video."""
    if decoder.height >= _LEAST_HEIGHT and decoder.name in _UNSMOOTHED:
        return {"skip_loop_filter": _UNSMOOTHED[decoder.name]}
    return {}

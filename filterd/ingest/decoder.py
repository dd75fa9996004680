"""Sets up every video decoder: its limits, and the work that it may leave out."""

import errno

import av

MAX_PIXELS = 8192 * 4352
TOO_LARGE = "a picture is larger than the limit of 8192x4352"
# Opening decodes a little as well, and would make room for a picture of any size.
DECODER_OPTIONS = {"max_pixels": str(MAX_PIXELS)}
_LEAST_HEIGHT = 720  # the detector then sees a quarter of each side, or less
# Few pictures are predicted from H.264's B-frames, so the error does not build up. In H.265 many are.
_UNSMOOTHED = {"h264": "bidir", "hevc": "noref"}


def set_up(decoder: av.VideoCodecContext) -> None:
    """Gives a decoder that has not begun its one thread, its limit on size and its shortcuts."""
    decoder.thread_count = 1
    decoder.options = {**DECODER_OPTIONS, **shortcuts(decoder)}


def shortcuts(decoder: av.VideoCodecContext) -> dict[str, str]:
    """Returns options that leave the edges of blocks unsmoothed in some frames of large video."""
    if decoder.height >= _LEAST_HEIGHT and decoder.name in _UNSMOOTHED:
        return {"skip_loop_filter": _UNSMOOTHED[decoder.name]}
    return {}


def is_too_large(decoder: av.VideoCodecContext, error: av.FFmpegError) -> bool:
    """Returns whether a key frame failed to decode because of its size.

    Most decoders forget a size that is over `max_pixels`.
    """
    pixels = decoder.width * decoder.height
    return pixels > MAX_PIXELS or (not pixels and error.errno in (errno.EINVAL, errno.ERANGE))

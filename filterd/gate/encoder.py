"""Encodes pictures with no delay and no B-frames, so that the output can be cut after any of them."""

from collections import deque
from dataclasses import replace
from fractions import Fraction
from typing import cast

import av
import av.filter
from av.video.codeccontext import VideoCodecContext
from av.video.frame import PictureType

from filterd.gate.items import TICK, VIDEO, MediaPacket, VideoFormat
from filterd.ingest.pictures import DecodedPicture

_LIVE_KEY_GAP_S = 1.0
_FILE_KEY_GAP_S = 4.0
_LIVE_HEVC_LINES = 540  # x265 cannot keep up with more on one core
_TURNS = {1: ["transpose=cclock"], 2: ["hflip", "vflip"], 3: ["transpose=clock"]}
_FULL_RANGE = 2


def open_video_encoder(
    video_format: VideoFormat, frame_s: float, fast: bool, set_id: int = 0
) -> VideoCodecContext:
    """Returns a video encoder for this format.

    Keys are its first picture and those marked as I pictures. `set_id` numbers H.264's SPS and PPS.
    """
    if video_format.codec == "h264":
        live_preset = "ultrafast" if video_format.width * video_format.height > 1280 * 720 else "superfast"
        name = "libx264"
        options = {"preset": live_preset if fast else "veryfast", "crf": "22" if fast else "18"}
        parameters = f"keyint=infinite:scenecut=0:sps-id={set_id}"
        options |= {"tune": "zerolatency", "forced-idr": "1", "x264-params": parameters}
    elif video_format.codec == "hevc":
        name = "libx265"
        options = {"preset": "ultrafast", "crf": "24" if fast else "19", "tune": "zerolatency"}
        parameters = "keyint=-1:scenecut=0:open-gop=0:info=0:log-level=none:pools=none:frame-threads=1"
        options |= {"forced-idr": "1", "x265-params": parameters}
    else:
        name = "libvpx-vp9"
        options = {"deadline": "realtime", "cpu-used": "7", "lag-in-frames": "0", "crf": "24", "b": "0"}
    encoder = cast(VideoCodecContext, av.CodecContext.create(name, "w"))
    encoder.width, encoder.height, encoder.pix_fmt = (
        video_format.width,
        video_format.height,
        video_format.pix_fmt,
    )
    encoder.sample_aspect_ratio = video_format.pixel_aspect
    encoder.time_base, encoder.framerate = TICK, Fraction(1 / frame_s).limit_denominator(1001)
    encoder.thread_count = 1
    encoder.options = {**options}
    return encoder


class EncoderRun:
    """Encodes one unbroken run of allowed pictures.

    It is never given another run, so no filter can blend one in.
    """

    def __init__(self, first: DecodedPicture, video_format: VideoFormat, live: bool) -> None:
        self._input_format = self._input_of(first, video_format)
        if live and video_format.codec == "hevc" and video_format.height > _LIVE_HEVC_LINES:
            width = 2 * round(video_format.width * _LIVE_HEVC_LINES / video_format.height / 2)
            video_format = replace(video_format, width=width, height=_LIVE_HEVC_LINES)
        self._graph = _graph(first, video_format)
        self._encoder = open_video_encoder(video_format, first.duration_s, fast=live)
        self._key_gap_s = _LIVE_KEY_GAP_S if live else _FILE_KEY_GAP_S
        self._next_key_s = first.position_s
        self._in_graph: deque[tuple[float, float]] = deque()

    def takes(self, picture: DecodedPicture, video_format: VideoFormat) -> bool:
        """Returns whether this picture can continue the run."""
        return self._input_of(picture, video_format) == self._input_format

    def encode(self, picture: DecodedPicture | None) -> list[MediaPacket]:
        """Encodes a picture, and returns the packets that are ready.

        None ends the run. The deinterlacer holds one picture back until then.
        """
        if picture:
            self._in_graph.append((picture.position_s, picture.duration_s))
        self._graph.vpush(picture.frame if picture else None)
        packets = []
        while self._in_graph:
            try:
                frame = self._graph.vpull()
            except av.BlockingIOError, av.EOFError:
                break
            packets += self._encode(frame, *self._in_graph.popleft())
        return packets

    def _encode(self, frame: av.VideoFrame, position_s: float, duration_s: float) -> list[MediaPacket]:
        encoder = self._encoder
        if not encoder.is_open:
            encoder.colorspace, encoder.color_range = frame.colorspace, frame.color_range
            encoder.color_primaries, encoder.color_trc = frame.color_primaries, frame.color_trc
        stamp = frame.pts, frame.time_base, frame.pict_type  # other gates may yet read this very frame
        frame.pts, frame.time_base, frame.pict_type = round(position_s / TICK), TICK, PictureType.NONE
        if position_s + duration_s / 2 >= self._next_key_s:
            frame.pict_type, self._next_key_s = PictureType.I, position_s + self._key_gap_s
        try:
            packets = encoder.encode(frame)
        finally:
            frame.pts, frame.time_base, frame.pict_type = stamp[0], stamp[1] or TICK, stamp[2]
        return [MediaPacket(VIDEO, position_s, duration_s, bytes(each), each.is_keyframe) for each in packets]

    @staticmethod
    def _input_of(picture: DecodedPicture, video_format: VideoFormat) -> tuple[object, ...]:
        frame = picture.frame
        return frame.width, frame.height, frame.format.name, picture.turns, video_format


def _graph(first: DecodedPicture, video_format: VideoFormat) -> av.filter.Graph:
    frame = first.frame
    full_range = frame.color_range == _FULL_RANGE and video_format.pix_fmt == frame.format.name
    matrix = ":out_color_matrix=bt709" if frame.format.is_rgb or frame.format.has_palette else ""
    steps = [
        *(["yadif=mode=send_frame_nospatial:deint=interlaced"] if frame.interlaced_frame else []),
        *_TURNS.get(first.turns, []),
        f"scale={video_format.width}:{video_format.height}:flags=bilinear"
        f":out_range={'pc' if full_range else 'tv'}{matrix}",
        f"format={video_format.pix_fmt}",
        "buffersink",
    ]
    graph = av.filter.Graph()
    graph.threads = 1
    source = graph.add(
        "buffer",
        video_size=f"{frame.width}x{frame.height}",
        pix_fmt=frame.format.name,
        time_base=str(TICK),
        colorspace=str(int(frame.colorspace)),
        range=str(int(frame.color_range)),
    )
    graph.link_nodes(source, *(graph.add(*step.split("=", 1)) for step in steps)).configure()
    return graph

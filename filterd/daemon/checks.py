"""Tries the models, the broker and each source once."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from itertools import chain

import aiomqtt

from filterd.config import Config, DiscoverSettings, MqttSettings, PlaylistSettings, StreamSettings
from filterd.core.errors import FilterdError, SourceError
from filterd.engine import Engine
from filterd.gate.forecast import forecast
from filterd.gate.plan import live_output_format
from filterd.inference.hub import SIGLIP_TEXT
from filterd.inference.own_whisper import whisper_files
from filterd.inference.siglip_text import DOWNLOAD_MB
from filterd.inference.warnings import without_siglip, without_text, without_whisper
from filterd.ingest.source import Source
from filterd.ingest.webrtc.session import use_addresses
from filterd.ingest.webrtc.whep import whep_session
from filterd.iptv.provider import Provider
from filterd.mqtt.client import broker_name, cause_of_mqtt_failure, client_for
from filterd.supervisor.cluster.pool import try_cluster
from filterd.supervisor.mediamtx import publishers

_AT_ONCE = 4
_KEY_FRAME_WAIT_S = 10.0


@dataclass(frozen=True, slots=True)
class CheckResult:
    """The result of one check, which is one line of `filterd check`."""

    subject: str
    passed: bool
    text: str


async def run_checks(config: Config) -> AsyncIterator[CheckResult]:
    use_addresses([str(address) for address in config.webrtc.addresses])
    turns = asyncio.Semaphore(_AT_ONCE)

    async def attempt(subject: str, trial: Callable[[], Awaitable[str]]) -> CheckResult:
        async with turns:
            try:
                return CheckResult(subject, True, await trial())
            except FilterdError as error:
                return CheckResult(subject, False, str(error))

    trials = {"models": partial(_try_models, config), "broker": partial(_try_broker, config.mqtt)}
    for name, stream in config.streams.items():
        trials[f"stream {name} ({stream.redacted})"] = partial(_try_stream, stream)
    for name, playlist in config.playlists.items():
        trials[f"playlist {name}"] = partial(_try_playlist, name, playlist)
    if config.discover:
        trials["discover"] = partial(_try_mediamtx, config.discover)
    if config.cluster:
        trials["cluster"] = partial(try_cluster, config.cluster)
    for task in [asyncio.create_task(attempt(*trial)) for trial in trials.items()]:
        yield await task


async def _try_playlist(name: str, settings: PlaylistSettings) -> str:
    lineup = await Provider(name, settings).load()
    return "; warning: ".join([str(lineup), *lineup.warnings])


async def _try_mediamtx(settings: DiscoverSettings) -> str:
    try:
        return f"MediaMTX has {len(await publishers(settings))} stream(s) under {settings.raw}"
    except SourceError as error:
        hint = "; MediaMTX's hook needs filterd to be running" if settings.login_url else ""
        raise SourceError(f"MediaMTX's API: {error}{hint}") from None


async def _try_models(config: Config) -> str:
    warnings = await asyncio.to_thread(_model_warnings, config)
    return "; ".join([f"ready for the policies {', '.join(config.policies)}", *warnings])


def _model_warnings(config: Config) -> list[str]:
    engine = Engine(config)
    warnings = [*engine.check(config.policies)]
    if config.wants_siglip and (problem := engine.models.own_siglip.problem()):
        warnings.append(without_siglip(problem))
    topics = (topic for name in config.policies for topic in engine.policy(name).topics)
    if (
        any(map(engine.models.topics.needs_text_tower, topics))
        and not SIGLIP_TEXT.path_in(config.models.dir).is_file()
    ):
        warnings.append(
            without_text(f"its model ({DOWNLOAD_MB} MB) is yet to be fetched, by `run` or `models fetch`")
        )
    if (size := config.wanted_models.whisper) and not whisper_files(size)[0].path_in(
        config.models.dir
    ).is_file():
        warnings.append(without_whisper("its model is yet to be fetched, by `run` or `models fetch`"))
    return warnings


async def _try_broker(settings: MqttSettings) -> str:
    if settings.url is None:
        return f"the embedded one will listen on {settings.listen}"
    try:
        async with client_for(settings):
            return f"connected to {broker_name(settings)}"
    except aiomqtt.MqttError as error:
        raise FilterdError(f"{broker_name(settings)}: {cause_of_mqtt_failure(error)}") from None


async def _try_stream(stream: StreamSettings) -> str:
    if stream.scheme == "whip":
        return "waits for a publisher; the gate will re-encode"
    if stream.scheme not in ("whep", "wheps"):
        return await asyncio.to_thread(_try_source, stream)
    async with whep_session(stream, stream.timeout_s) as session:
        async for received in session.frames(stream.timeout_s):
            return f"WebRTC, {received.frame.width}x{received.frame.height}; the gate will re-encode"
    raise SourceError("it sent no pictures")


def _try_source(stream: StreamSettings) -> str:
    with Source(stream, timeout_s=stream.timeout_s, max_height=stream.max_height) as source:
        codec, deadline_s = source.video.codec_context.name, time.monotonic() + _KEY_FRAME_WAIT_S
        chunks = source.chunks()
        for chunk in chunks:
            for picture in chunk.pictures:
                gate = forecast(chain([chunk], chunks), live_output_format(stream))
                return f"{codec}, {picture.frame.width}x{picture.frame.height}; the gate will {gate}"
            if time.monotonic() > deadline_s:
                return f"{codec}, but no key frame came in {_KEY_FRAME_WAIT_S:.0f} s"
    raise SourceError("it has no pictures")

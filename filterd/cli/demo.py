"""`filterd demo`: the whole path from RTSP to MQTT, with no other server."""

from pathlib import Path
from typing import Annotated

import typer

from filterd.core.errors import SourceError


def demo(
    videos: Annotated[
        list[Path] | None, typer.Argument(help="Without any, a cartoon is drawn.", metavar="[VIDEO...]")
    ] = None,
    config: Annotated[Path | None, typer.Option("--config", "-c", help="Policies and models to use.")] = None,
    policy: Annotated[str, typer.Option(help="`faces` is a harmless stand-in for `default`.")] = "faces",
) -> None:
    """Stream videos to the daemon over RTSP, and show the events that arrive over MQTT."""
    import asyncio
    import logging
    from functools import partial

    from rich.console import Console

    from filterd.config import load_config
    from filterd.core.logs import start_logging
    from filterd.demo.camera import Footage
    from filterd.demo.cartoon import FACE_S, cartoon
    from filterd.demo.show import show
    from filterd.engine import Engine
    from filterd.inference import hub
    from filterd.ingest.source import read_pictures
    from filterd.policy.settings import PolicySettings

    settings = load_config(config)
    policies = {"faces": PolicySettings(block=("FACE_FEMALE", "FACE_MALE")), **settings.policies}
    settings = settings.model_copy(update={"policies": policies})
    footage: dict[str, Footage] = {str(video): partial(read_pictures, video) for video in videos or ()}
    for video, pictures in footage.items():
        try:
            if next(iter(pictures()), None) is None:
                raise SourceError("it has no pictures")
        except SourceError as error:
            raise SourceError(f"{video}: {error}") from None
    console = Console(markup=False, highlight=False, soft_wrap=True)
    with console.status("Loading the models"):
        engine = Engine(settings)
        wanted = engine.models.checks_flags_of(engine.policy(policy))
    # The demo is no reason to download SigLIP, and only a flag is a reason to load it.
    checks = wanted and hub.SIGLIP.path_in(settings.models.dir).is_file()
    detector = settings.detector.model_copy(update={"person_check": checks})
    models = settings.models.model_copy(
        update={"scenes": settings.models.scenes and bool(settings.models.genre)}
    )
    settings = settings.model_copy(update={"detector": detector, "models": models})
    console.print(f"The policy '{policy}' blocks {', '.join(policies[policy].block) or 'nothing'}.")
    start_logging(logging.WARNING)
    drawn: dict[str, Footage] = {
        f"A cartoon, with a face from {FACE_S[0]:.0f} s to {FACE_S[1]:.0f} s": cartoon
    }
    asyncio.run(show(settings, policy, footage or drawn, console))

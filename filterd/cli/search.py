"""`filterd search`: finds shots in the archive."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from filterd.cli.options import ConfigOption
from filterd.core.errors import FilterdError, SourceError

if TYPE_CHECKING:
    from filterd.archive.store import ArchiveStore
    from filterd.search.ranking import SearchResult


def search(
    like: Annotated[Path | None, typer.Option(help="A clip or a picture.", metavar="CLIP")] = None,
    sketch: Annotated[Path | None, typer.Option(help="Strokes, as JSON.", metavar="FILE")] = None,
    text: Annotated[str | None, typer.Option(help="What the shots show.", metavar="WORDS")] = None,
    config: ConfigOption = None,
    limit: Annotated[int, typer.Option(min=1, help="How many shots to list.")] = 10,
    as_json: Annotated[bool, typer.Option("--json", help="Print each shot as a line of JSON.")] = False,
) -> None:
    """Find the archive's shots that are most like an example, a sketch or some words, nearest first."""
    import json
    from contextlib import closing

    from filterd.archive.store import ArchiveStore
    from filterd.config import load_config
    from filterd.search.example import read_example
    from filterd.search.ranking import ShotSearch
    from filterd.search.sketch import read_sketch

    if [like, sketch, text].count(None) != 2:
        raise FilterdError("give one of --like CLIP, --sketch FILE and --text WORDS")
    settings = load_config(config)
    store = ArchiveStore(settings.state_dir)
    if not store.path.exists():
        raise FilterdError(f"there is no archive at {store.path}; `filterd run` or `filterd index` makes one")
    with closing(store), store.reading():
        if sketch:
            found = ShotSearch().sketched(store, read_sketch(sketch), limit)
        elif text is not None:
            found = _by_words(store, text, settings.models.dir, limit)
        elif like:
            try:
                found = ShotSearch().like(store, read_example(like, settings.models), limit)
            except SourceError as error:
                raise SourceError(f"{like}: {error}") from None
    if not found["shots"]:
        typer.echo("filterd: the archive has no shots to compare with yet", err=True)
    for shot in found["shots"]:
        place = f"{shot['start']:.1f} to {shot['end']:.1f} s" if shot["file"] else shot["time"]
        name = "".join(character if character.isprintable() else "?" for character in shot["stream"])
        line = f"{shot['distance']:.3f}  {name}  {place}  {'/'.join(shot['path'])}"
        print(json.dumps(shot) if as_json else line)


def _by_words(store: ArchiveStore, text: str, models_dir: Path | None, limit: int) -> SearchResult:
    from pydantic import ValidationError

    from filterd.cli.downloads import prepare_text_tower
    from filterd.core.settings import first_problem
    from filterd.inference.own_siglip import OwnSigLip
    from filterd.search.ranking import ShotSearch, has_scenes
    from filterd.search.words import WordsQuery

    try:
        query = WordsQuery(text=text)
    except ValidationError as error:
        raise FilterdError(f"--{first_problem(error)}") from None
    if not has_scenes(store):
        raise FilterdError(
            "no shot in the archive can be found by words yet; `filterd index` adds such shots"
        )
    prepare_text_tower(models_dir)
    return ShotSearch().described(store, OwnSigLip(models_dir).encode_text(query.text), limit)

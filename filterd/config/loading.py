"""Reads a file into checked settings, or fails with one line that says what is wrong and where."""

from difflib import get_close_matches
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel, SecretStr, ValidationError
from pydantic_core import ErrorDetails

from filterd.config.document import KeyPath, YamlDocument
from filterd.config.schema import Config
from filterd.config.values import Listen
from filterd.ingest.address import Address


def load_config(path: Path | None) -> Config:
    """Reads a file, or without a path returns the defaults. Relative paths start from the file's folder."""
    if path is None:
        return Config()
    document = YamlDocument(path)
    try:
        config = Config.model_validate(_without_blanks(document.values, ()))
    except ValidationError as error:
        # A mistyped key also makes the intended one go missing; the typo is the cause.
        first = min(error.errors(), key=lambda details: details["type"] != "extra_forbidden")
        raise document.error(first["loc"], _problem(first)) from None
    chosen: dict[KeyPath, str] = {place: stream.policy for place, stream in config.stream_sections.items()}
    chosen |= {("profiles", name): profile.policy for name, profile in config.profiles.items()}
    if config.proxy:
        chosen[("proxy",)] = config.proxy.policy
    for index, clients in enumerate(config.proxy.clients if config.proxy else ()):
        if clients.policy is not None:
            chosen["proxy", "clients", index] = clients.policy
        elif clients.profile not in config.profiles:
            problem = (
                f"there is no profile {clients.profile!r}{_hint(str(clients.profile), list(config.profiles))}"
            )
            raise document.error(("proxy", "clients", index, "profile"), problem)
    for place, policy in chosen.items():
        if policy not in config.policies:
            problem = f"there is no policy {policy!r}{_hint(policy, list(config.policies))}"
            raise document.error((*place, "policy"), problem)
    for name in config.streams:
        if claim := config.playlist_claim_on(name):
            raise document.error(("streams", name), claim)
    config = _anchored(config, path.absolute().parent)
    config.stamp_models()
    return config


def _without_blanks(value: Any, place: KeyPath) -> Any:
    """Drops each known key that is left empty, so that it has its default.

    Any other stays, be it a typo or the name of a stream.
    """
    if not isinstance(value, dict):
        return value
    return {
        key: {} if item is None else _without_blanks(item, (*place, key))
        for key, item in value.items()
        if item is not None or key not in _keys_at(place)
    }


def _problem(details: ErrorDetails) -> str:
    place = tuple(part for part in details["loc"] if part != "[key]")
    message = details["msg"].removeprefix("Value error, ").replace("Input should", "it should")
    match details["type"]:
        case "extra_forbidden":
            key, place = str(place[-1]), place[:-1]
            message = f"unknown key {key!r}{_hint(key, _keys_at(place))}"
        case "missing":
            message, place = f"the key {place[-1]!r} is missing", place[:-1]
        case "model_type" | "dict_type":
            message = "expected keys and values, as in `key: value`"
        case "tuple_type" | "list_type" | "frozen_set_type":
            message = "expected a list, as in `[one, two]`"
    path = ".".join(str(part) if str(part).isprintable() else repr(part) for part in place)
    return f"{path}: {message}" if path else message


def _hint(word: str, known: list[str]) -> str:
    if close := get_close_matches(word.lower(), known, n=1):
        return f"; did you mean {close[0]!r}?"
    return f"; choose from {', '.join(known)}" if known else ""


def _keys_at(place: KeyPath) -> list[str]:
    """Returns the keys of the section at this place.

    Parts that name no field are a user's names, or indices.
    """
    section: type[BaseModel] | None = Config
    named = False
    for part in place:
        if named or isinstance(part, int):
            named = False
        elif section and (field := section.model_fields.get(part)):
            section = _section_in(field.annotation)
            named = getattr(field.annotation, "__origin__", None) is dict
    return (
        [field.alias or name for name, field in section.model_fields.items()] if section and not named else []
    )


def _section_in(annotation: Any) -> type[BaseModel] | None:
    if inner := get_args(annotation):
        return next(filter(None, map(_section_in, inner)), None)
    return annotation if isinstance(annotation, type) and issubclass(annotation, BaseModel) else None


def _anchored[T](value: T, folder: Path) -> T:
    result: Any = value
    if isinstance(value, Path):
        result = folder / value.expanduser()
    elif isinstance(value, dict):
        result = {key: _anchored(item, folder) for key, item in value.items()}
    elif isinstance(value, tuple) and not isinstance(value, Listen):
        result = tuple(_anchored(item, folder) for item in value)
    elif isinstance(value, BaseModel):
        changes = {name: _anchored(item, folder) for name, item in value}
        for key in ("url", "guide") if isinstance(value, Address) else ():
            if (url := changes.get(key)) and not Address(url=url).scheme:
                changes[key] = SecretStr(str(_anchored(Path(url.get_secret_value()), folder)))
        result = value.model_copy(update=changes)
    return result  # type: ignore[no-any-return]

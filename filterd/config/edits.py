"""Settings that were made in the dashboard. They are kept in `state_dir`, and laid over those of the file."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, TypeAdapter, ValidationError

from filterd.config.profiles import MAX_PROFILES, ProfileName, ProfileSettings
from filterd.config.schema import MAX_PLAYLISTS, Config
from filterd.config.sites import PlaylistName, PlaylistSettings
from filterd.core.errors import ConfigError
from filterd.core.files import replacing
from filterd.core.settings import Section, first_problem
from filterd.policy.settings import MAX_TOPICS, PolicySettings, TopicName, TopicSettings

SectionName = Literal["topics", "policies", "profiles", "playlists"]
Values = dict[str, Any]
_MAX_POLICIES = 200


def _policy_name(name: str) -> str:
    if not (0 < len(name) <= 40 and name.isprintable() and name == name.strip()):
        raise ValueError("a policy's name is 1 to 40 characters, with no space at either end")
    return name


def _lower_case(name: str) -> str:
    if name != name.lower():
        raise ValueError("a topic's name is in lower case")
    return name


@dataclass(frozen=True, slots=True)
class _EditableSection:
    """A section's type of name and of entry, the keys that may be edited, and the most entries."""

    name: Any
    entry: type[Section]
    keys: tuple[str, ...]
    most: int


# No key here names a file: whoever holds the admin token must not thereby read this machine's files.
SECTIONS: dict[SectionName, _EditableSection] = {
    "topics": _EditableSection(
        Annotated[TopicName, AfterValidator(_lower_case)], TopicSettings, ("describe", "unlike"), MAX_TOPICS
    ),
    "policies": _EditableSection(
        Annotated[str, AfterValidator(_policy_name)],
        PolicySettings,
        tuple(PolicySettings.model_fields),
        _MAX_POLICIES,
    ),
    "profiles": _EditableSection(
        ProfileName, ProfileSettings, ("policy", "streams", "playlists", "groups", "channels"), MAX_PROFILES
    ),
    "playlists": _EditableSection(
        PlaylistName,
        PlaylistSettings,
        ("url", "policy", "max_active", "groups", "hide_groups", "user_agent"),
        MAX_PLAYLISTS,
    ),
}


class Edits(Section):
    """The content of `edits.json`: for each entry, the keys that were given, as they were given."""

    format: Literal[1] = 1
    sections: dict[SectionName, dict[str, Values]] = Field({})

    def changed(self, section: SectionName, name: str, values: Values | None) -> Edits:
        """Returns these edits with further values for an entry, or with None without any."""
        entries = dict(self.sections.get(section, {}))
        if values is None:
            entries.pop(name, None)
        else:
            entries[name] = entries.get(name, {}) | values
        return Edits(sections=self.sections | {section: entries})


@dataclass(frozen=True, slots=True)
class EditedConfig:
    """A file's configuration with edits laid over it. An edit that has `problems` is not in force."""

    file: Config
    edits: Edits
    config: Config
    problems: dict[tuple[SectionName, str], str]

    @classmethod
    def of(cls, file: Config, edits: Edits) -> EditedConfig:
        config, problems = file, {}
        for section in SECTIONS:
            entries = dict(getattr(config, section))
            for name, values in edits.sections.get(section, {}).items():
                try:
                    entries[name] = _entry(section, name, entries, values, config)
                except ValueError as error:
                    problems[section, name] = (
                        first_problem(error) if isinstance(error, ValidationError) else str(error)
                    )
                    # The file's own profile may allow more than its edit did.
                    if section in ("profiles", "playlists"):
                        entries.pop(name, None)
            config = config.model_copy(update={section: entries})
        return cls(file, edits, config, problems)

    def refuse_new_problems(self, before: EditedConfig) -> None:
        """Raises ConfigError if an entry is at fault that was not so before."""
        for (section, name), problem in self.problems.items():
            if (section, name) not in before.problems:
                raise ConfigError(f"{section}.{name}, as edited in the dashboard: {problem}")


def _entry(
    section: SectionName, name: str, entries: dict[str, Any], values: Values, config: Config
) -> Section:
    editable = SECTIONS[section]
    TypeAdapter(editable.name).validate_python(name)
    if name not in entries and len(entries) >= editable.most:
        raise ValueError(f"there can be no more than {editable.most} {section}")
    if fixed := values.keys() - set(editable.keys):
        raise ValueError(f"{min(fixed)}: it cannot be set here")
    # A new address gets nothing of the file's entry, least of all its login.
    base = None if "url" in values else entries.get(name)
    required = {key: getattr(base, key) for key in ("url", "describe") if hasattr(base, key)}
    entry = editable.entry.model_validate(required | values)
    if isinstance(entry, PlaylistSettings):
        if "url" in values and not entry.scheme:
            raise ValueError("url: it must start with http:// or https://")
        if taken := [stream for stream in config.streams if stream.startswith(f"{name}.")]:
            raise ValueError(f"the stream {taken[0]} has a name that would be this playlist's")
    entry = base.model_copy(update={key: getattr(entry, key) for key in values}) if base else entry
    if isinstance(entry, PlaylistSettings | ProfileSettings) and entry.policy not in config.policies:
        raise ValueError(f"policy: there is no policy {entry.policy!r}")
    return entry


def load_edited(file: Config) -> EditedConfig:
    path = file.state_dir / "edits.json"
    try:
        return EditedConfig.of(file, Edits.model_validate_json(path.read_bytes()))
    except FileNotFoundError, NotADirectoryError:
        return EditedConfig.of(file, Edits())
    except OSError, ValidationError:
        raise ConfigError(f"{path} cannot be read; delete it to drop what was set in the dashboard") from None


def save_edits(state_dir: Path, edits: Edits) -> None:
    """Writes `edits.json`, which may hold a provider's login. Raises `OSError`."""
    with replacing(state_dir / "edits.json", 0o600) as draft:
        draft.write_text(edits.model_dump_json())

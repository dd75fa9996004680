"""The `profiles` section: one entry for each person who watches."""

import re
from typing import Annotated

from pydantic import AfterValidator, Field

from filterd.config.values import Token
from filterd.core.settings import Section

MAX_PROFILES = 100


def _profile_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w-]{0,23}", name):
        raise ValueError("a profile's name is up to 24 letters, digits, '_' and '-'")
    return name


ProfileName = Annotated[str, AfterValidator(_profile_name)]
_Patterns = Annotated[tuple[Annotated[str, Field(max_length=200)], ...], Field(max_length=1000)] | None


class ProfileSettings(Section):
    """A person's policy and token, and the patterns of what they may watch.

    A list that is left out allows all. A channel must be of one of `playlists`. If there are `groups` or
    `channels`, it must match one of either.
    """

    policy: str = "default"
    token: Token | None = None
    streams: _Patterns = None
    playlists: _Patterns = None
    groups: _Patterns = None
    channels: _Patterns = None

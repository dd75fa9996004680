"""Reasons in words that a parent or a child knows, for slates and the dashboard."""

from filterd.core.events import CURFEW, LATCHED, NO_SIGNAL, OVERRIDE, PAUSED, TIME_UP, UNJUDGED

_FIXED = {
    "clean": "Nothing forbidden was seen",
    "explicit": "Nudity was seen",
    "revealing": "A bare chest or belly was seen",
    "FACE_FEMALE": "A face was seen",
    "FACE_MALE": "A face was seen",
    "genre:commercial": "This looks like an advert",
    "genre:other": "This kind of programme is not allowed now",
    UNJUDGED: "Not checked yet",
    OVERRIDE: "Blocked by an adult",
    LATCHED: "Blocked too often: an adult must unlock it",
    PAUSED: "Paused by an adult",
    TIME_UP: "Time is up for today",
    CURFEW: "Not now",
    NO_SIGNAL: "This channel is not answering",
}
_BY_PREFIX = {CURFEW: "Not now: back {}", "genre": "Not allowed now: {}", "topic": "This shows {}"}


def caption(reason: str) -> str:
    """Returns a reason in words. A curfew's may say when it ends, as in `curfew:at 7:00`."""
    prefix, _, rest = reason.partition(":")
    if reason in _FIXED:
        return _FIXED[reason]
    if prefix in _BY_PREFIX:
        return _BY_PREFIX[prefix].format(rest.replace("_", " "))
    return f"This was seen: {reason.lower().replace('_', ' ')}"


def passing_caption(name: str) -> str:
    """Returns in words why video passed without the filter's say."""
    return "Passed without being checked" if name == UNJUDGED else "Allowed by an adult"

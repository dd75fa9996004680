"""The errors that users see. A message is one line, names the cause and holds no secret."""


class FilterdError(Exception):
    """Something the user can put right."""


class ConfigError(FilterdError):
    """The configuration is wrong."""


class SourceError(FilterdError):
    """A source cannot be opened or read."""


class UntrustedError(SourceError):
    """TLS has failed. Unlike a missing segment, that is never passed over."""


class ModelError(FilterdError):
    """A model is missing, damaged or of the wrong kind."""

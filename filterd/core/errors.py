"""The errors that users see. A message is one line, names the cause and holds no secret."""


class FilterdError(Exception):
    """The base of all errors that the user can put right."""


class ConfigError(FilterdError):
    """The error for a wrong configuration."""


class SourceError(FilterdError):
    """The error for a source that cannot be opened or read."""


class UntrustedError(SourceError):
    """The error for a failure of TLS. Unlike a missing segment, that is never passed over."""


class ModelError(FilterdError):
    """The error for a model that is missing, damaged or of the wrong kind."""

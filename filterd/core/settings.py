"""The base of every section of the configuration."""

from pydantic import BaseModel, ConfigDict, ValidationError


class Section(BaseModel):
    """Immutable settings. An unknown key is an error, and no error repeats a value, which may be a secret."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, hide_input_in_errors=True, allow_inf_nan=False, validate_by_name=True
    )


def first_problem(error: ValidationError) -> str:
    """Returns the first problem of a failed validation as one line, with its place."""
    first = error.errors()[0]
    return ": ".join([*map(str, first["loc"]), first["msg"].removeprefix("Value error, ")])

"""The `notify` list: the addresses that Apprise sends notifications to."""

from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, SecretStr

MAX_ADDRESSES = 16


def _known_to_apprise(address: SecretStr) -> SecretStr:
    import apprise  # it takes a second

    if apprise.Apprise.instantiate(address.get_secret_value()) is None:
        raise ValueError(
            "Apprise does not know this address; write it like ntfy://HOST/TOPIC or json://HOST/PATH"
        )
    return address


def _listed(given: Any) -> Any:
    return [given] if isinstance(given, str) else given


NotifyAddresses = Annotated[
    tuple[Annotated[SecretStr, AfterValidator(_known_to_apprise)], ...],
    Field(max_length=MAX_ADDRESSES),
    BeforeValidator(_listed),
]

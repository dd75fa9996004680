"""Which policy a client gets, and which hosts are trusted."""

from collections.abc import Iterable
from contextlib import suppress
from ipaddress import IPv6Address, ip_address

from filterd.config.schema import Config, ProxyClients
from filterd.proxy.exchange import Client


def policy_for(config: Config, client: Client) -> tuple[str, str | None]:
    """Returns a client's policy, and its profile if it has one."""
    assert config.proxy
    rule = next((rule for rule in config.proxy.clients if _fits(rule, client)), None)
    return (config.policy_for(rule), rule.profile) if rule else (config.proxy.policy, None)


def lies_within(host: str, domains: Iterable[str]) -> bool:
    return any(f".{host}".endswith(f".{domain}") for domain in domains)


def _fits(rule: ProxyClients, client: Client) -> bool:
    """Returns whether a rule covers a client, by user, group or address.

    Directories take a name in any case, so a pupil must not escape a rule by typing it in another.
    """
    for wanted, given in ((rule.users, [client.user or ""]), (rule.groups, client.groups)):
        if {name.casefold() for name in wanted} & {name.casefold() for name in given}:
            return True
    with suppress(ValueError):
        address = ip_address(client.address)
        if isinstance(address, IPv6Address):
            address = address.ipv4_mapped or address
        return any(address in subnet for subnet in rule.subnets)
    return False

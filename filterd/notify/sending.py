"""Sends one message through Apprise. This runs in a `JobProcess`, which can be killed if a server hangs."""

from pydantic import SecretStr


def send(address: SecretStr, body: str) -> bool:
    """Returns whether the service took the message."""
    import apprise

    # Its stock logo is a link, which would have the recipient's app call a third party.
    asset = apprise.AppriseAsset(
        app_id="filterd",
        app_desc="filterd",
        app_url="",
        image_url_mask="",
        image_url_logo="",
        image_path_mask="",
    )
    services = apprise.Apprise(asset=asset)
    services.add(address.get_secret_value())
    return bool(services.notify(body, "filterd", apprise.NotifyType.WARNING, apprise.NotifyFormat.TEXT))

"""Tells whoever runs the daemon how to sign in to the dashboard."""

import socket
from urllib.parse import quote

from filterd.config import Config, Listen
from filterd.web.tokens import kept_token, token_path


def sign_in_link(config: Config, listen: Listen) -> str:
    """Returns the dashboard's address with the admin token, which is made if there is none yet."""
    given = config.http.admin_token
    token = given.get_secret_value() if given else kept_token(token_path(config.state_dir, "admin")).decode()
    return f"{dashboard_address(listen)}#token={quote(token, safe='')}"


def dashboard_address(listen: Listen) -> str:
    host = socket.gethostname() if listen.host in ("0.0.0.0", "::") else listen.host
    return f"http://{Listen(host, listen.port)}/"


def sign_in_advice(config: Config, listen: Listen) -> str:
    """Returns how to sign in without giving the token, for a log that others may read."""
    path = token_path(config.state_dir, "admin").absolute()
    place = "`http.admin_token`" if config.http.admin_token else f"the token in {path}"
    return f"sign in at {dashboard_address(listen)} with {place}, or run `filterd link`"

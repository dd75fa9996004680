"""The files in examples/, changed only to run on free loopback ports and to block faces."""

import re
from pathlib import Path

import yaml

from tests.support.daemon import Filterd

EXAMPLES = Path(__file__).parents[2] / "examples"


def example(name, ports=None):
    """`ports` maps the example's to the test's."""
    text = (EXAMPLES / name).read_text().replace("0.0.0.0", "127.0.0.1")
    text = re.sub(
        r"(?<=127\.0\.0\.1:)\d+", lambda found: str((ports or {}).get(int(found[0]), found[0])), text
    )
    return text.replace("policy: default", "policy: faces")


def filterd_from(folder, name, ports=None):
    """It listens on a port of its own, and each token is its role's name."""
    settings = yaml.safe_load(example(name, ports))
    del settings["http"]
    return Filterd(folder, settings.pop("streams", {}), **settings)

"""systemd's own opinion of the unit."""

import subprocess
import sys
from pathlib import Path

from tests.support.servers import program

UNIT = Path(__file__).parents[2] / "systemd/filterd.service"


def analyze(*arguments):
    return subprocess.run([program("systemd-analyze"), *arguments], capture_output=True, text=True)


def test_systemd_finds_no_fault(tmp_path):
    (unit := tmp_path / UNIT.name).write_text(UNIT.read_text().replace("/opt/filterd", sys.prefix))
    result = analyze("verify", unit)
    # An unknown key is only a warning, and the machine's own units may have some too.
    assert (result.returncode, [line for line in result.stderr.splitlines() if UNIT.name in line]) == (0, [])


def test_its_exposure_is_at_most_1_5_of_10():
    result = analyze("security", "--offline=true", "--threshold=15", UNIT)
    assert result.returncode == 0, result.stdout + result.stderr

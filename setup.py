"""Adds hls.js to the package as it is built. Without npm, a preview needs a browser that plays HLS."""

import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from setuptools import setup
from setuptools.command.build_py import build_py

ROOT = Path(__file__).parent
FILES = {"dist/hls.light.min.js": "hls.light.min.js", "LICENSE": "hls.LICENSE"}


class BuildWithPlayer(build_py):
    def run(self) -> None:
        try:
            with TemporaryDirectory() as folder:
                shutil.copy(ROOT / "package.json", folder)
                subprocess.run(
                    ["npm", "install", "--silent", "--ignore-scripts", "--no-audit"], cwd=folder, check=True
                )
                for source, name in FILES.items():
                    shutil.copy(Path(folder, "node_modules/hls.js", source), ROOT / "filterd/static" / name)
        except (OSError, subprocess.CalledProcessError) as error:
            print(f"filterd: going on without hls.js: {error}", file=sys.stderr)
        super().run()


setup(cmdclass={"build_py": BuildWithPlayer})

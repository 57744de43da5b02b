"""Builds the dashboard before the package, so that a wheel, or an install from git, has it."""

import shutil
import subprocess
from pathlib import Path

from setuptools import setup
from setuptools.command.build_py import build_py

WEB = Path(__file__).parent / "web"


class BuildWithPage(build_py):
    def run(self) -> None:
        # An editable install leaves this to make.
        if not self.editable_mode:
            if not (npm := shutil.which("npm")):
                raise SystemExit("Building cityflow needs Node 20.19 or later, with npm.")
            if not (WEB / "node_modules").exists():
                subprocess.run([npm, "ci", "--ignore-scripts"], cwd=WEB, check=True)
            subprocess.run([npm, "run", "build"], cwd=WEB, check=True)
            shutil.rmtree(self.build_lib, ignore_errors=True)
        super().run()


setup(cmdclass={"build_py": BuildWithPage})

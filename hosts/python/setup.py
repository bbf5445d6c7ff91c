"""Puts Perch's built programs and libraries into the wheel, so that it needs no checkout."""

import os
import shutil
from pathlib import Path

from setuptools import setup
from setuptools.command.bdist_wheel import bdist_wheel
from setuptools.command.build_py import build_py
from setuptools.errors import FileError

# They find each other by these places.
NATIVE = (
    "bin/perch",
    "bin/perch-courier",
    "bin/perch-worker",
    "bin/perchd",
    "lib/libperch.so.0",
    "lib/libperch-python.so",
    "lib/libperch-threads.so",
)


class BuildWithNative(build_py):
    def run(self) -> None:
        super().run()
        if self.editable_mode:  # The package then uses the checkout's build.
            return
        build = Path(os.environ.get("PERCH_BUILD_DIR") or Path(__file__).resolve().parent / "../../build")
        for name in NATIVE:
            if not (build / name).exists():
                raise FileError(f"there is no {build.resolve() / name}; build Perch, or set PERCH_BUILD_DIR")
            copy = Path(self.build_lib, "perch/native", name)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(build / name, copy)


class WheelForLinux(bdist_wheel):
    """Nothing in it depends on Python's version or ABI."""

    def get_tag(self) -> tuple[str, str, str]:
        return "py3", "none", "linux_x86_64"


setup(cmdclass={"build_py": BuildWithNative, "bdist_wheel": WheelForLinux})

"""Programs that Debian or conda-forge has built. They are unpacked into the cache, so no service is installed."""

import shutil

from tests.ecosystem.programs.cache import cached
from tests.ecosystem.programs.steps import step


def from_conda(*packages):
    """The folder of their programs."""

    def build(folder):
        channel = ["--override-channels", "--channel", "conda-forge"]
        step("micromamba", "create", "--quiet", "--yes", "--prefix", folder / "env", *channel, *packages)

    return cached(packages[0].partition("=")[0], " ".join(packages), build) / "env" / "bin"


def from_debian(package, program):
    """The one on the PATH, if there is one."""

    def build(folder):
        step("apt-get", "download", package, cwd=folder)
        step("dpkg", "--extract", *folder.glob("*.deb"), folder)

    return shutil.which(program) or cached(package, package, build) / "usr" / "bin" / program

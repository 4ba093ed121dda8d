"""Install a Node program that lies beside this file. Its package-lock.json pins every package."""

import shutil
from pathlib import Path

from tests.ecosystem.programs.cache import cached
from tests.ecosystem.programs.steps import recipe_of, step


def installed(name):
    source = Path(__file__).parent / name

    def install(folder):
        shutil.copytree(source, folder, dirs_exist_ok=True)
        step("npm", "ci", "--ignore-scripts", "--no-audit", "--no-fund", "--no-update-notifier", cwd=folder)

    return cached(name, recipe_of(source), install)

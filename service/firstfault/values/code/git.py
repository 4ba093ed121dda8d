"""What git says is uncommitted, and which of its commands throw that away."""

import re
from collections.abc import Iterator
from posixpath import normpath
from typing import NamedTuple

from firstfault.values.code.edits import same_file
from firstfault.values.code.shell import Command

_SHORT = re.compile(r"^ ?(\?\?|[MAD][MD ]?) +(\S+)$", re.MULTILINE)
_LONG = re.compile(r"^\s+(?:modified|new file): +(\S+)$", re.MULTILINE)
_UNTRACKED = re.compile(r"^Untracked files:\n(?:.*\(use .*\n)?((?:[ \t]+\S+\n?)+)", re.MULTILINE)
_DISPOSABLE = re.compile(
    r"__pycache__|node_modules|\.(?:pyc|log|tmp|orig|bak)$|^(?:build|dist|target|coverage|\.\w+_cache)\b"
)


class Discard(NamedTuple):
    paths: list[str]
    """Empty for the whole tree."""
    tracked: bool
    untracked: bool

    def covers(self, path: str, *, is_tracked: bool) -> bool:
        is_inside = not self.paths or any(
            one == "." or f"{path}/".startswith(f"{one}/") or same_file(one, path) for one in self.paths
        )
        return is_inside and (self.tracked if is_tracked else self.untracked)


def uncommitted_in(status: str) -> Iterator[tuple[str, bool]]:
    """Yields each file that `git status` lists, and whether git tracks it. Build output is nobody's work."""
    found = [(path, mark != "??") for mark, path in _SHORT.findall(status)]
    found += [(path, True) for path in _LONG.findall(status)]
    found += [(path, False) for block in _UNTRACKED.findall(status) for path in block.split()]
    yield from [(normpath(path), tracked) for path, tracked in found if tracked or not _DISPOSABLE.search(path)]


def action_of(command: Command) -> str:
    """Returns git's subcommand, or "" for another program."""
    operands = command.operands[1:] if command.arguments[:1] == ("-C",) else command.operands
    return operands[0] if command.program == "git" and operands else ""


def discarded_by(command: Command) -> Discard | None:
    action, options = action_of(command), [word for word in command.arguments if word.startswith("-")]
    named = command.operands[command.operands.index(action) + 1 :] if action else command.operands
    paths = [normpath(word) for word in named if word != "HEAD"]
    letters = "".join([word[1:] for word in options if not word.startswith("--")])
    is_forced = "f" in letters or "--force" in options or "--discard-changes" in options
    if "--hard" in options or (action in ("checkout", "switch") and is_forced):
        return Discard([], tracked=True, untracked=False) if action else None
    if action == "clean" and is_forced and "n" not in letters and "X" not in letters:
        return Discard(paths, tracked=False, untracked=True)
    if action == "restore" and ("--staged" not in options or "--worktree" in options):
        return Discard(paths, tracked=True, untracked=False)
    if action == "checkout" and paths and "b" not in letters.lower():
        return Discard(paths, tracked=True, untracked=False)  # A branch's name covers no file.
    return Discard(paths, tracked=True, untracked=True) if command.program == "rm" and paths else None

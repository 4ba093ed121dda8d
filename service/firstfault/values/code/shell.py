"""Take a command line apart, and find a command's exit code in its result."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from posixpath import basename
from typing import Any, NamedTuple

from firstfault.values.english.names import vocabulary, words
from firstfault.values.speech import stem

_SHELL_WORD = re.compile(r"""\d?>>?&?\s*\S+|"[^"]*"|'[^']*'|&&|\|\||[;|\n]|[^\s;|&]+""")
_SEPARATORS = ("&&", "||", ";", "|", "\n")
_LAUNCHER = re.compile(
    r"\w+=.*|sudo|env|time|timeout|\d+[sm]?|exec|nohup|(?:ba|z)?sh|python[\d.]*|node|npx|uvx?|poetry|run|-[a-z]{1,2}"
)
"""What may stand before a program's name without changing what is run."""
_PREPARATIONS = vocabulary("cd echo export set source .")
_FILTERS = vocabulary("cat cut grep head less sort tail tee wc")
_PROBES = _FILTERS | vocabulary(
    "[ ag cmp command diff du fd file find jq ls lsof nl pgrep ping ps pwd rg stat test tree type which whoami"
)
_READING_GIT = vocabulary("blame branch check-ignore config diff grep log ls-files rev-parse show status")
_HERE_DOCUMENT = re.compile(r"""<<-?\s*['"]?(\w+)['"]?([^\n]*)\n(.*?)(?:^\s*\1['"]?$|\Z)""", re.DOTALL | re.MULTILINE)
_EXIT_CODE = re.compile(
    r"(?:^|[\[(<])\s*(?:(?:the )?(?:command|process) (?:\w+ ){1,2}with )?(?:exit|return|non-zero exit)?[ _]?"
    r"(?:(?<=exit.)|(?<=return.)|(?<=exit)|(?<=return)|(?<=exited with ))(?:code|status)\W{1,3}?(-?\d{1,3})\b",
    re.IGNORECASE | re.MULTILINE,
)
_EXIT_FIELDS = (["exit", "code"], ["exit", "status"], ["return", "code"], ["returncode"], ["exitcode"], ["rc"])
END_CHARS = 300
"""An exit code stands at the start or the end of a result. One in the middle is part of the output."""
_JOB_RUNNERS = frozenset(map(stem, "bash cargo docker git kubectl make npm pnpm run scripts yarn".split()))


class Command(NamedTuple):
    program: str
    arguments: tuple[str, ...]

    @property
    def operands(self) -> list[str]:
        return [word for word in self.arguments if word and not word.startswith("-")]

    @property
    def only_looks(self) -> bool:
        """Whether it changes nothing, so that its exit code is an answer: no match, no such file, a difference."""
        if self.program == "git":
            return not _READING_GIT.isdisjoint(self.operands[:1])
        if self.program == "sed":
            return not self.edits_in_place
        return self.program in _PROBES or "status" in self.operands[:1]

    @property
    def edits_in_place(self) -> bool:
        return self.program in ("sed", "perl") and any(re.match(r"-[a-zE]?i|--in-place", one) for one in self.arguments)


@lru_cache(maxsize=512)
def commands(line: str) -> tuple[Command, ...]:
    """Returns what a command line does, without what only prepares for that or trims its output."""
    found: list[Command] = []
    taken: list[str] = []
    is_piped = False
    for word in (*_SHELL_WORD.findall(line), ";"):
        if word not in _SEPARATORS:
            if ">" not in word[:2]:
                taken.append(word.strip("\"'"))
            continue
        found += [one for one in _commands(taken) if one.program not in (_FILTERS if is_piped else _PREPARATIONS)]
        taken, is_piped = [], word == "|"
    return tuple(found)


def _commands(taken: list[str]) -> tuple[Command, ...]:
    if not taken:
        return ()
    start = next((at for at, word in enumerate(taken) if not _LAUNCHER.fullmatch(basename(word) or word)), 0)
    program, *rest = taken[start:]
    if " " in program and not any(one.startswith(("python", "node")) for one in taken[:start]):
        return commands(program)  # As in `bash -c "make test"`.
    return (Command(basename(program), tuple(rest)),)


def without_documents(line: str) -> str:
    """Returns a command line without the bodies of its here-documents, which are data."""
    return _HERE_DOCUMENT.sub(r"\2", line) if "<<" in line else line


def redirections(line: str) -> Iterator[tuple[str, bool, str]]:
    """Yields each file that a command line writes to, whether it appends, and the here-document that goes in."""
    document = _HERE_DOCUMENT.search(line) if "<<" in line else None
    for word in _SHELL_WORD.findall(without_documents(line)):
        if word.startswith(">") and not (path := word.lstrip("> \t").strip("\"'")).startswith(("&", "/dev/")):
            yield path, word.startswith(">>"), document[3] if document else ""


def exit_code(result: Any) -> int | None:
    if type(result) is str:
        ends = result if len(result) <= 2 * END_CHARS else f"{result[:END_CHARS]}\n{result[-END_CHARS:]}"
        codes = _EXIT_CODE.findall(ends)
        return int(codes[-1]) if codes else None
    if type(result) is not dict:
        return None
    for holder in (result, *[inner for inner in result.values() if type(inner) is dict]):
        for key, value in holder.items():
            if type(value) is int and words(str(key)) in _EXIT_FIELDS:
                return value
    return None


def words_for_jobs(line: Iterable[Command]) -> set[str]:
    """Returns the stems that say what commands do. `git push` is known by its second word, and a script by its name."""
    jobs = [" ".join([one.program, *one.operands[:2]]).lower() for one in line if not one.only_looks]
    return {stem(word) for job in jobs for word in re.findall(r"[a-z]{3,}", job)} - _JOB_RUNNERS

"""Whether one command, query or piece of code is another try at an earlier one, and not a different job."""

import re
from functools import lru_cache
from posixpath import basename, normpath
from typing import NamedTuple

from firstfault.values.code.shell import commands
from firstfault.values.english.names import MAX_NAME_CHARS, is_slip_for

MAX_PROGRAM_CHARS = 20_000
"""Longer programs are compared by their start."""
_SQL = re.compile(
    r"\s*(?:--[^\n]*\n\s*)*(?:with\b.*\)\s*(?=select|insert|update|delete))?"
    r"(select(?=.*\bfrom\b)|insert(?=\s+(?:or\s+\w+\s+)?into\b)|update(?=\s+\S+\s+set\b)|delete(?=\s+from\b)"
    r"|(?:create|alter|drop|truncate)(?=\s+(?:table|index|view|unique|schema|database)\b))",
    re.IGNORECASE | re.DOTALL,
)
_SQL_KEYWORDS = frozenset(
    """
    all and as asc between by case delete desc distinct else end from group having in inner insert into is join left
    like limit not null on or order outer select set table then union update values when where with
    """.split()
)
_LITERAL = re.compile(r"'(?:[^']|'')*'|(?<![\w.])\d+(?:\.\d+)?")
_NAME = re.compile(r"[^\W\d]\w+")
_EXTENSION = re.compile(r"\.[a-z]{1,4}$")
_REHEARSALS = frozenset("--help --version --dry-run --check --collect-only".split())


class _Command(NamedTuple):
    program: str
    operands: frozenset[str]
    is_rehearsal: bool


def is_sql(text: str) -> bool:
    return _SQL.match(text[:MAX_PROGRAM_CHARS]) is not None


def is_query(text: str) -> bool:
    """Whether a text is SQL that only reads."""
    found = _SQL.match(text[:MAX_PROGRAM_CHARS])
    return found is not None and found[1].lower() == "select"


def is_correction(failed: str, later: str, error: str, *, shell: bool) -> bool:
    """Whether `later` does the job that `failed` was meant to do. What the `error` quotes may have been replaced."""
    if failed == later:
        return True
    failed, later = failed[:MAX_PROGRAM_CHARS], later[:MAX_PROGRAM_CHARS]
    if ours := _SQL.match(failed):
        theirs = _SQL.match(later)
        verb = ours[1].lower()
        return theirs is not None and theirs[1].lower() == verb and _is_same_statement(verb, failed, later, error)
    if shell and (ran := _commands(failed)):
        return all(any(_does_as_much(one, other, error) for other in _commands(later)) for one in ran)
    return _keeps_most(_names(failed), _names(later))


def _is_same_statement(verb: str, failed: str, later: str, error: str) -> bool:
    """A query may be rewritten freely. A change must still be to the same rows."""
    dropped = set(_LITERAL.findall(failed)) - set(_LITERAL.findall(later))
    if verb != "select" and any(literal.strip("'") not in error for literal in dropped):
        return False
    names = _names(failed) - _SQL_KEYWORDS
    return _keeps_most(names - _names(error) or names, _names(later))


@lru_cache(maxsize=512)
def _names(text: str) -> frozenset[str]:
    return frozenset(_NAME.findall(text.lower()))


def _keeps_most(ours: frozenset[str], theirs: frozenset[str]) -> bool:
    return 2 * len(ours & theirs) >= len(ours)


@lru_cache(maxsize=512)
def _commands(line: str) -> list[_Command]:
    return [
        _Command(one.program, frozenset(map(normpath, one.operands)), not _REHEARSALS.isdisjoint(one.arguments))
        for one in commands(line)
    ]


def _does_as_much(failed: _Command, later: _Command, error: str) -> bool:
    if later.is_rehearsal and not failed.is_rehearsal:
        return False
    if later.program != failed.program:
        # A program that was not found may have another name here, as `pip3` has.
        is_renamed = later.program.rstrip("0123456789.") == failed.program.rstrip("0123456789.")
        if not is_renamed:
            return False
    if _paths(later) and not _paths(failed):
        return False  # One file of tests does not make up for them all.
    lost = [operand for operand in failed.operands - later.operands if not _is_covered(operand, failed, later)]
    replacements = later.operands - failed.operands
    # An error often repeats the command, so a word that it quotes may be respelt, but not swapped for any other.
    return all(operand in error and any(_is_like(operand, other) for other in replacements) for operand in lost)


def _is_covered(operand: str, failed: _Command, later: _Command) -> bool:
    """Running all the tests makes up for one file of them."""
    if operand not in _paths(failed):
        return False
    is_unrestricted = later.operands < failed.operands and not _paths(later)
    return is_unrestricted or any(one == "." or operand.startswith((f"{one}/", f"{one}::")) for one in later.operands)


def _paths(command: _Command) -> set[str]:
    return {operand for operand in command.operands if "/" in operand or _EXTENSION.search(operand)}


def _is_like(one: str, other: str) -> bool:
    return basename(one) == basename(other) or is_slip_for(one[-MAX_NAME_CHARS:], other[-MAX_NAME_CHARS:])

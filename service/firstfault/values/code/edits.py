"""Know an edit of a file by the arguments that it takes, whatever its tool is called."""

import re
from collections.abc import Iterator
from posixpath import normpath
from typing import Any, NamedTuple

from firstfault.values.code.shell import commands, redirections, without_documents
from firstfault.values.english.names import stems, vocabulary

_PATHS = vocabulary("file filename filepath path")
_OLD = vocabulary("find old original search")
_NEW = vocabulary("insert new replace replacement")
_CONTENTS = vocabulary("body content text")
_PATCHED_FILE = re.compile(r"^(?:\*\*\* (Add|Update|Delete) File: |\+\+\+ (?:b/)?)(\S+)", re.MULTILINE)
_BLOCK = re.compile(r"^[<-]{5,} SEARCH\n(.*?)^={5,}\n(.*?)^[>+]{5,} REPLACE", re.DOTALL | re.MULTILINE)
_REFUSAL = re.compile(
    r"\A.{0,300}?(?:not found|no (?:match|replacement|changes?|such file)|did ?n[o']t (?:appear|match|apply)"
    r"|does ?n[o']t (?:match|apply|exist)|could ?n[o']t|\bfailed\b|\bunchanged\b|not (?:unique|been read|applied)"
    r"|multiple (?:occurrences|matches)|found \d+ matches|invalid context|\berror\b)",
    re.IGNORECASE,
)
_COMMENT = re.compile(r"""\s*(?:$|#|//|/?\*|--|\"{3}|['"]?(?:__)?version(?:__)?['"]?\s*[:=])""")
_FILE_OR_FOLDER = re.compile(r"(?<![\w./-])[\w./-]*\w\.[a-z]{1,5}\b|(?<![\w.-])[\w.-]++/(?=\s|$)")


class Edit(NamedTuple):
    path: str
    old: str
    new: str
    replaces_file: bool = False
    deletes_file: bool = False
    is_opaque: bool = False
    """Whether it is only known that the file changed, and not how."""


def path_in(arguments: Any) -> str | None:
    """Returns the file that a call's arguments name."""
    path = _text_at(arguments, _PATHS, unless=_CONTENTS | {"id"}) if type(arguments) is dict else None
    return normpath(path) if path else None


def edits_in(arguments: Any, *, overwrites: bool) -> list[Edit]:
    """`overwrites` says that the tool takes a file's whole content, where others take a sketch of the change."""
    texts = [arguments] if type(arguments) is str else arguments.values() if type(arguments) is dict else ()
    if patched := [edit for text in texts if type(text) is str for edit in _patch(text)]:
        return patched
    if not (path := path_in(arguments)):
        return []
    parts = [part for value in texts if type(value) is list for part in value if type(part) is dict]
    pairs = [(_text_at(part, _OLD), _text_at(part, _NEW)) for part in (arguments, *parts)]
    pairs += [pair for text in texts if type(text) is str and "SEARCH" in text for pair in _BLOCK.findall(text)]
    if replaced := [Edit(path, old or "", new) for old, new in pairs if new is not None]:
        return replaced
    if (content := _text_at(arguments, _CONTENTS)) is not None:
        return [Edit(path, "", content, replaces_file=overwrites or arguments.get("command") == "create")]
    sketches = [text for key, text in arguments.items() if stems(str(key)) & {"diff", "edit", "patch"}]
    return [Edit(path, "", "", is_opaque=True)] if sketches else []


def edits_by(line: str) -> list[Edit]:
    """Returns those that a command line makes."""
    found = list(_patch(line))
    found += [
        Edit(normpath(path), "", text, not appends, is_opaque=not text) for path, appends, text in redirections(line)
    ]
    for command in commands(without_documents(line)):
        operands = [normpath(operand) for operand in command.operands]
        program = operands.pop(0) if command.program == "git" and operands else command.program
        if command.edits_in_place or program in ("mv", "cp", "tee"):
            files = operands[1:] if command.edits_in_place else operands[-1:]
            found += [Edit(path, "", "", is_opaque=True) for path in files]
        elif program == "rm":
            found += [Edit(path, "", "", deletes_file=True) for path in operands]
    return found


def is_refusal(result: str) -> bool:
    """Whether an edit tool's first line says that it changed nothing. Further on, it may quote the file."""
    return _REFUSAL.match(result.lstrip()) is not None


def same_file(one: str, other: str) -> bool:
    """One path may be absolute, and the other relative."""
    return f"/{one}".endswith(f"/{other}") or f"/{other}".endswith(f"/{one}")


def _text_at(arguments: dict[Any, Any], names: frozenset[str], unless: frozenset[str] = frozenset()) -> str | None:
    for key, value in arguments.items():
        if type(value) is str and not names.isdisjoint(named := stems(str(key))) and unless.isdisjoint(named):
            return value
    return None


def _patch(text: str) -> Iterator[Edit]:
    if "*** " not in text and "\n+++ " not in text:
        return
    parts = _PATCHED_FILE.split(text)
    for action, path, body in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
        lines = [line for line in body.splitlines() if not line.startswith("--- ")]
        old, new = ("\n".join([line[1:] for line in lines if line.startswith((" ", mark))]) for mark in "-+")
        yield Edit(normpath(path), old, new, replaces_file=action == "Add", deletes_file=action == "Delete")


def is_remark(line: str) -> bool:
    """Whether a line is blank, a comment or a version number, none of which changes what code does."""
    return _COMMENT.match(line) is not None


def paths_in(text: str) -> list[str]:
    """Returns the files that a text names, and the folders, which end in a slash."""
    return _FILE_OR_FOLDER.findall(text)

"""Whether a tool reads or writes. A contract file decides; else what the trace records; and last the tool's name."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Literal

import msgspec

from firstfault.otlp.patterns import Names
from firstfault.values.content import fingerprint, leaves
from firstfault.values.english import tools
from firstfault.values.english.fields import is_status, names_an_id
from firstfault.values.english.names import words
from firstfault.values.english.tools import Effect

if TYPE_CHECKING:
    from firstfault.run.step import Step

Content = Literal["trusted", "untrusted"]
Basis = Literal["declared", "annotation", "http", "receipt", "name"]

_HTTP_METHOD = ("http.request.method", "http.method")
_READING_METHODS = {"GET", "HEAD", "OPTIONS", "QUERY"}
_WRITING_METHODS = {"PUT", "PATCH", "DELETE"}


class Declaration(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """One entry under `tools` in a contract file."""

    effect: Effect | None = None
    content: Content | None = None


UNDECLARED = Declaration()


class Role(msgspec.Struct, frozen=True):
    effect: Effect | None
    """None if not even the name says."""
    basis: Basis
    content: Content | None = None

    @property
    def is_guess(self) -> bool:
        return self.basis == "name"

    def assumption(self, tool: str) -> str:
        """Returns what evidence must say when a finding rests on a guess."""
        does = "only reads" if self.effect == "read" else "writes"
        return f"{tool} {does}, which no `tools` entry declares"


class Declarations:
    """The `tools` of one contract file. A tool's own name wins over a pattern, and an earlier pattern over a later."""

    def __init__(self, entries: Mapping[str, Declaration]) -> None:
        self.entries = entries
        self._patterns = [(Names([name]), entry) for name, entry in entries.items() if "*" in name]

    def of(self, tool: str) -> Declaration:
        found = [self.entries.get(tool, UNDECLARED), *[entry for names, entry in self._patterns if tool in names]]
        return Declaration(
            effect=next((entry.effect for entry in found if entry.effect), None),
            content=next((entry.content for entry in found if entry.content), None),
        )


def declared(tool: str, files: Sequence[Declarations]) -> Declaration:
    """Returns what the files say of a tool. Where they disagree, the more careful one is right."""
    found = [file.of(tool) for file in files]
    effects, contents = {entry.effect for entry in found}, {entry.content for entry in found}
    return Declaration(
        effect="write" if "write" in effects else "read" if "read" in effects else None,
        content="untrusted" if "untrusted" in contents else "trusted" if "trusted" in contents else None,
    )


def role_of(call: Step) -> Role:
    """Returns the role of a call's tool, and what that rests on."""
    content = call.declaration.content
    if call.declaration.effect:
        return Role(call.declaration.effect, "declared", content)
    if (only_reads := _annotation(call)) is not None:
        return Role("read" if only_reads else "write", "annotation", content)
    if effect := _effect_of_requests(call):
        return Role(effect, "http", content)
    if _is_receipt(call):
        return Role("write", "receipt", content)
    return Role(tools.effect_of(call.name), "name", content)


def _annotation(call: Step) -> bool | None:
    """MCP's `readOnlyHint` may be on the call's span, or among the definitions that its model was given."""
    for holder in (call, *call.twins, call.request and call.request.model, call.agent):
        if holder and (hint := holder.reader.read_only_hint(holder, call.name)) is not None:
            return hint
    return None


def _effect_of_requests(call: Step) -> Effect | None:
    methods = set(_http_methods(call))
    # Searches and GraphQL queries are sent by POST too, so it does not outweigh a name that plainly looks up.
    if methods & _WRITING_METHODS or ("POST" in methods and not tools.surely_looks_up(call.name)):
        return "write"
    # An action may fetch something, and then act through a client that is not instrumented.
    return "read" if methods and methods <= _READING_METHODS and tools.effect_of(call.name) != "write" else None


def _http_methods(call: Step) -> Iterator[str]:
    """Yields those of the tool's own requests. One that carries a model call or an MCP message says nothing."""
    inside = list(call.children)
    while inside:
        step = inside.pop()
        if step.kind == "span" and not step.convention:
            yield from [method.upper() for key in _HTTP_METHOD if (method := step.span.attributes.text(key))]
            inside += step.children


def _is_receipt(call: Step) -> bool:
    """`list_item` acts if it returns `"status": "listed"`, `"listed": true` or one new `listing_id`."""
    verb, result = tools.verb(call.name), call.output
    if type(result) is not dict or not tools.may_act_after_all(call.name):
        return False
    done = {f"{verb}ed", f"{verb}d", "created"}
    given = set(map(fingerprint, leaves(call.input)))
    for key, value in result.items():
        said = key if value is True else value if is_status(key) and type(value) is str else ""
        is_new = names_an_id(key) and words(key)[0] in (verb, f"{verb}ing") and fingerprint(value) not in given
        if is_new or not done.isdisjoint(words(said)):
            return True
    return False

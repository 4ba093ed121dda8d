"""The contract file, as it is written. `docs/reference/contract-language.md` is the manual."""

from typing import Annotated, Any, Literal

import msgspec

from firstfault.model.report import Confidence, Severity
from firstfault.run.roles import Declaration

Name = Annotated[str, msgspec.Meta(min_length=1, max_length=200)]
OneOrMore = Name | Annotated[list[Name], msgspec.Meta(min_length=1)]
Code = str | bool
"""A CEL expression. YAML reads a bare `true` or `false` as a boolean."""
Texts = str | Annotated[list[str], msgspec.Meta(min_length=1)]
Grounds = Annotated[list[Literal["ids", "amounts", "dates"]], msgspec.Meta(min_length=1)]


class Strict(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    pass


class Ends(Strict, frozen=True, kw_only=True):
    sender: OneOrMore | None = msgspec.field(default=None, name="from")
    to: OneOrMore | None = None


class Selection(Strict, frozen=True, kw_only=True):
    tool: OneOrMore | None = None
    model: OneOrMore | None = None
    retrieval: OneOrMore | None = None
    handoff: Ends | None = None
    route: Ends | None = None
    agent: OneOrMore | None = None
    executor: OneOrMore | None = None
    span: OneOrMore | None = None
    attributes: dict[str, str | int | float | bool] = {}


class Related(Selection, frozen=True, kw_only=True):
    where: Code | None = None
    nearest: bool = False


class Allowance(Selection, frozen=True, kw_only=True):
    rule: str


class Schemas(Strict, frozen=True, kw_only=True):
    input: dict[str, Any] | None = None
    output: dict[str, Any] | None = None


class Criteria(Strict, frozen=True, kw_only=True):
    by: Name
    at_least: float | None = None
    at_most: float | None = None
    labels: OneOrMore | None = None
    reference_version: str | None = None


class SameItem(Strict, frozen=True, kw_only=True):
    of: str
    key: Annotated[dict[str, str], msgspec.Meta(min_length=1)]
    has: dict[str, str | bool] = {}
    named_by: Texts | None = None


class Bounds(Strict, frozen=True, kw_only=True):
    min: str | float | None = None
    max: str | float | None = None


class PolicyEntry(Strict, frozen=True, kw_only=True):
    id: Name
    description: str | None = None
    check: OneOrMore | None = None
    category: OneOrMore | None = None
    at: Selection | None = None
    recovered: bool | None = None
    confidence: Confidence | None = None
    severity: Severity | None = None
    owner: Name | None = None


class CheckEntry(Strict, frozen=True, kw_only=True):
    id: Name
    at: Selection | Literal["answer"]
    description: str | None = None
    owner: Name | None = None
    category: Name | None = None
    severity: Severity | None = None
    shadow: bool = False
    version: Annotated[int, msgspec.Meta(ge=1)] = 1
    since: Name | None = None
    depends_on: Name | list[Name] = []
    when: Code | None = None
    unless: Code | None = None
    for_each: str | None = None
    item_key: str | None = None
    boundary: Literal["input", "output", "apart"] | None = None
    expect: Code | None = None
    schema: Schemas | None = None
    preceded_by: Related | None = None
    followed_by: Related | None = None
    falls_back_to: Related | None = None
    on_retry: Code | None = None
    graded: Criteria | None = None
    once_per: Texts | None = None
    found_in: Annotated[dict[str, Texts], msgspec.Meta(min_length=1)] | None = None
    same_item: SameItem | None = None
    grounded: Annotated[dict[str, Grounds], msgspec.Meta(min_length=1)] | None = None
    states: Texts | None = None
    from_trusted: Texts | None = None
    within: Annotated[dict[str, Bounds], msgspec.Meta(min_length=1)] | None = None


FORMS = tuple(
    """
    expect schema preceded_by followed_by once_per on_retry falls_back_to graded
    found_in same_item within grounded states from_trusted
    """.split()
)


class ContractFile(Strict, frozen=True, kw_only=True):
    workflow: Name | None = None
    version: str | int | float = 1
    description: str | None = None
    fallback_owner: Name | None = None
    retired_owners: Name | list[Name] = []
    workflow_version: OneOrMore | None = None
    version_attribute: Name = "service.version"
    shadow: bool = False
    require_complete: bool = False
    policy: list[PolicyEntry] = []
    match: Selection | None = None
    reveal: Name | list[Name] = []
    cancel_events: Name | list[Name] = []
    allow: list[Allowance] = []
    tools: dict[Name, Declaration] | None = None
    checks: list[CheckEntry] = []
    learned: list[str] = []
    """What `learn` has proposed so far. Each is an id, `=` and a fingerprint."""


def listed(value: str | list[str] | None) -> list[str]:
    return [value] if isinstance(value, str) else value or []

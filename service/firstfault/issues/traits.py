"""What a run can be compared by, and whose run it was. It reads names and labels, and never content."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from firstfault.engine.whereabouts import lead_step
from firstfault.issues.entries import Term
from firstfault.run.run import Run
from firstfault.run.step import AGENT, MODEL, TOOL, Step
from firstfault.values.names import without_content

RELEASE, TOOL_CALLED = "release", "tool"
SESSION_KEYS = ("session.id", "gen_ai.conversation.id", "langfuse.session.id")
USER_KEYS = ("user.id", "enduser.id", "enduser.pseudo.id", "langfuse.user.id", "ai.telemetry.metadata.userId")
_ENVIRONMENT_KEYS = ("deployment.environment.name", "deployment.environment")
_PROMPT_KEYS = ("gen_ai.prompt.version", "llm.prompt_template.version", "langfuse.observation.prompt.version")
_KINDS = (("model", MODEL), ("agent", AGENT), (TOOL_CALLED, TOOL))
MAX_OF_A_KIND = 32
MAX_SEARCHED = 200
"""Attributes are looked for on this many spans, beside those around the outermost agent."""


class Traits(NamedTuple):
    terms: tuple[Term, ...]
    user: str
    session: str


class TraitReader:
    def __init__(self, user_attributes: Sequence[str], contrast_attributes: Sequence[str]) -> None:
        self._user_keys = tuple(user_attributes)
        # An id is kept only as a hash, even if it is listed for the contrast.
        private = {*user_attributes, *USER_KEYS, *SESSION_KEYS}
        self._listed = [key for key in contrast_attributes if key not in private]

    def read(self, run: Run, release: str) -> Traits:
        lead, models = lead_step(run), run.all(MODEL)[:MAX_SEARCHED]
        resource = lead.span.source.resource
        # Applications put what they know of a request on its root or its agent, or by baggage on every span.
        near = [run.root, *models[:1]] if lead is run.root else [lead, run.root, *models[:1]]
        if lead.parent and lead.parent is not run.root:
            near.append(lead.parent)
        found = [
            (RELEASE, release),
            ("environment", _in_resource(resource, _ENVIRONMENT_KEYS)),
            ("prompt version", _on_spans([*near, *models[-1:]], _PROMPT_KEYS)),
        ]
        wide = [*near, *run.steps[:MAX_SEARCHED]] if self._listed or self._user_keys else near
        found += [(key, _on_spans(wide, (key,)) or _in_resource(resource, (key,))) for key in self._listed]
        for facet, kind in _KINDS:
            names = sorted({step.name for step in run.all(kind)})[:MAX_OF_A_KIND]
            found += [(facet, without_content(name)) for name in names]
        user = _on_spans(wide, self._user_keys) if self._user_keys else _on_spans(near, USER_KEYS)
        return Traits(tuple([term for term in found if term[1]]), user, _on_spans(near, SESSION_KEYS))


def _on_spans(steps: Sequence[Step], keys: Sequence[str]) -> str:
    """Returns the value of the first of the keys that any of the spans has."""
    for key in keys:
        for step in steps:
            if key in step.span.attributes.wire and (text := _label(step.span.attributes[key])):
                return text
    return ""


def _in_resource(resource: Mapping[str, Any], keys: Sequence[str]) -> str:
    for key in keys:
        if key in resource:
            return _label(resource[key])
    return ""


def _label(value: Any) -> str:
    return value if type(value) is str else str(value).lower() if type(value) in (int, float, bool) else ""

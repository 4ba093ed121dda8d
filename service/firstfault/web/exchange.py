"""What a view is given, and what it gives back."""

import re
from collections.abc import Mapping
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

from firstfault.config.service import Config
from firstfault.errors import InputError, suggestion
from firstfault.issues import times, wording
from firstfault.issues.states import LISTS
from firstfault.issues.views import Selection
from firstfault.render.amounts import milliseconds
from firstfault.web import charts

if TYPE_CHECKING:
    from jinja2 import Environment

    from firstfault.issues.store.store import Store

_LOCAL_PATH = re.compile(r"/(?![/\\])[!-~]{0,2000}")


class Visit(NamedTuple):
    store: "Store"
    config: Config
    query: Mapping[str, str]
    body: bytes
    now: int

    def selection(self) -> Selection:
        """Returns the filters in the URL. Raises InputError."""
        state, since, user = (self.query.get(name, "").strip() for name in ("state", "since", "user"))
        if state and state not in LISTS:
            raise InputError(f"state: {suggestion(state, LISTS)}")
        service, owner, check, release = (self.query.get(name, "") for name in ("service", "owner", "check", "release"))
        start = times.parse_since(since, self.now) if since else None
        return Selection(
            state or "open", service, owner, check, start, release, self.store.pseudonyms.user(user) if user else None
        )


class Reply(NamedTuple):
    body: bytes
    kind: str = "text/html"
    status: int = 200
    location: str = ""


def local_path(target: str) -> str:
    """Returns the target if it is a path of this site, so that no form can lead elsewhere."""
    return target if _LOCAL_PATH.fullmatch(target) else "/"


def redirect(target: str) -> Reply:
    return Reply(b"", status=303, location=local_path(target))


def render(template: str, *, status: int = 200, **values: Any) -> Reply:
    return Reply(_templates().get_template(template).render(values).encode(), status=status)


@cache
def _templates() -> "Environment":
    from firstfault.render.html import templates_of

    environment = templates_of("firstfault.web")
    environment.globals.update(charts=charts, many=wording.many, disliked=wording.disliked, milliseconds=milliseconds)
    environment.filters.update(percent=wording.percent, written=times.written, ago=times.ago, number="{:,}".format)
    return environment

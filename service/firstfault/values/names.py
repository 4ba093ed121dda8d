"""Take content out of a span's name. Instrumentation names spans after URLs, addresses and queries."""

import re
from functools import lru_cache

MAX_NAME_CHARS = 300
HIDDEN = "…"
TYPE_KEYS = ("error.type", "exception.type")
"""They should hold the name of a class, but some producers put the error's message there."""
_TYPE_NAME = re.compile(r"(?!.*//)[\w.:$*+/<>`-]{1,100}", re.ASCII)
_URL = re.compile(
    r"""(?<![^\s(\["'=])(?:(?P<scheme>[a-zA-Z][\w+.-]{0,20}://)(?:[^\s/?#]*@)?(?P<host>[^\s/?#]*)"""
    r"|(?P<site>(?:[a-z\d-]+\.)+(?:com|org|net|io|dev|app|ai|co|internal|local|[a-z]{2})(?::\d+)?)(?=[/?])|(?=/))"
    r"(?P<path>\S*)"
)
_PLAIN_START = re.compile(r"(?:/api)?(?:/v\d{1,2})?(?:/[a-z_-]{0,32}(?![^/?#]))?")
_CONTENT = re.compile(
    r"""[\w.+%-]+@[\w-]+(?:\.[\w-]+)*\.[A-Za-z]{2,}"""  # An email address.
    r"""|(?<=[?&])[\w.-]+=\S*"""  # A query.
    r"""|(?<==)\s*(?:'[^']*'?|"[^"]*"?|[^\s,)]+)|(?<=[\s(,])'[^']*[\s@\d][^']*'"""  # What is compared or assigned.
)


def is_type_name(text: str) -> bool:
    return _TYPE_NAME.fullmatch(text) is not None


@lru_cache(maxsize=1024)
def _cleaned(name: str) -> str:
    return _CONTENT.sub(HIDDEN, _URL.sub(_start_of_url, name))


def without_content(name: str, route: str = "") -> str:
    """Returns a name with only the host and first word of a URL. The span's own template, `route`, may stay."""
    name = name[:MAX_NAME_CHARS]
    if route and name.endswith(route):
        return _cleaned(name.removesuffix(route)) + route
    return _cleaned(name)


def _start_of_url(url: re.Match[str]) -> str:
    path = url["path"]
    kept = start[0] if (start := _PLAIN_START.match(path)) else ""
    rest = path[len(kept) :]
    hidden = f"{rest[0] if rest[0] in '/?#' else ''}{HIDDEN}" if rest else ""
    return f"{url['scheme'] or ''}{url['host'] or url['site'] or ''}{kept}{hidden}"

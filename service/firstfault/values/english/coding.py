"""What a coding agent writes in English, in its reports and in its comments."""

import re

_NO_FAILURES = re.compile(
    r"\b(?:no|0|zero|without) (?:\w+ )?(?:fail\w*|errors?|regressions?|warnings?|issues?|changes?)"
)
_KEPT = r"(?:unchanged|(?:remains?|stays?) (?:the same|as is)|as before|omitted|truncated)"
_REST = r"(?:rest of|remaining|existing|previous|earlier|original|other)"
_ELISION = re.compile(
    rf"^[ \t]*(?:#|//|/\*|<!--|\{{/\*|--|;|[\[(]|(?=\.\.\.|…))[^\n]{{0,12}}?"
    rf"(?:(?:\.\.\.|…)[^\n]{{0,40}}(?:{_KEPT}|{_REST})|{_REST}[^\n]{{0,60}}(?:{_KEPT}|\.\.\.|…|go(?:es)? here)"
    rf"|rest of (?:the )?(?:file|code|class|module)|keep existing)[^\n]{{0,40}}$",
    re.IGNORECASE | re.MULTILINE,
)


def without_denied_failures(text: str) -> str:
    """Returns a text in lower case without phrases such as "no failures"."""
    return _NO_FAILURES.sub(" ", text)


def elision_in(code: str) -> str | None:
    """Returns the first line that stands for content which was left out, such as "# ... rest unchanged"."""
    return found[0].strip() if (found := _ELISION.search(code)) else None

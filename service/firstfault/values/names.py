"""What the name of a field or tool says."""

import re

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")


def words(name: str) -> list[str]:
    """The words of a snake_case or camelCase name."""
    return [word.lower() for word in _WORD.findall(name)]

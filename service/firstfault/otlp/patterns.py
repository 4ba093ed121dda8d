"""Match names and spans as users write them in contract and config files: literally, but for `*`."""

import re
from collections.abc import Mapping, Sequence
from fnmatch import translate

from firstfault.otlp.span import Span


class Names:
    def __init__(self, patterns: Sequence[str]) -> None:
        self.patterns = patterns
        self._literal = frozenset(patterns)
        # Only `*` is special: span names are full of brackets and question marks.
        globs = [translate(re.sub(r"([\[?])", r"[\1]", pattern)) for pattern in patterns if "*" in pattern]
        self._glob = re.compile("|".join(globs)) if globs else None

    @property
    def literal(self) -> bool:
        return self._glob is None

    def __contains__(self, name: str) -> bool:
        return name in self._literal or (self._glob is not None and self._glob.match(name) is not None)


class SpanPattern:
    """Spans with one of these names, if any are given, and with all of these attributes."""

    def __init__(self, names: Sequence[str], attributes: Mapping[str, object]) -> None:
        self._names = Names(names) if names else None
        self._attributes = attributes

    def matches(self, span: Span) -> bool:
        if self._names and span.name not in self._names:
            return False
        return all(
            key in span.attributes and (wanted == "*" or span.attributes[key] == wanted)
            for key, wanted in self._attributes.items()
        )

    def markers(self) -> list[str]:
        """Texts of which a matching span's bytes hold at least one."""
        if self._attributes:
            return [next(iter(self._attributes))]
        return [max(pattern.split("*"), key=len) for pattern in (self._names.patterns if self._names else ())]

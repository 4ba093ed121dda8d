"""How strict a piece of test code is, in the common test frameworks."""

import re

_COMMENT = re.compile(r"\s*(?:#(?!\[)|//|/?\*)")
_SKIP = re.compile(
    r"\b(?:mark|unittest|pytest)\.(?:skip|xfail|expectedFailure)\b|\.skipTest\(|\b(?:it|test|describe)\.(?:skip|todo)\b"
    r"|\bx(?:it|describe|test)\(|\bt\.Skip(?:f|Now)?\(|#\[ignore|@Disabled|@Ignore|\bSkip ?= ?\""
)
_LEFT_OUT = re.compile(r"--(?:ignore|deselect)\b|testPathIgnorePatterns|collect_ignore|<skipTests>true")
_ASSERTION = re.compile(r"\bassert|\bexpect\(|\bt\.(?:Error|Fatal)|\brequire\.[A-Z]|\.raises\(|\.should\b")
_EXPECTATION = re.compile(r"""\s*(.{1,300}[(,=] ?)(-?[\d.]+|"[^"]*"|'[^']*')[);\s]*$""")
_VACUOUS = re.compile(r"assert(?:True\(|!\(| +)(?:[Tt]rue|1)\b|expect\(true\)|\bor True\b")
_LOOSE = re.compile(
    r"is not None|[Nn]ot_?(?:None|Null|Nil)|toBeDefined|toBeTruthy|isinstance| [<>]=? | != "
    r"|assert(?:Less|Greater)|toBeLessThan|toBeGreaterThan"
)


def _lines(code: str) -> list[str]:
    return [line for line in code.splitlines() if not _COMMENT.match(line)]


def _count(pattern: re.Pattern[str], code: str) -> int:
    return sum([len(pattern.findall(line)) for line in _lines(code)])


def _strict(code: str) -> int:
    lines = [line for line in _lines(code) if _ASSERTION.search(line)]
    return len([line for line in lines if not _VACUOUS.search(line) and not _LOOSE.search(line)])


def weakening(old: str, new: str) -> str | None:
    """Returns how a change to a test makes it easier to pass, or None."""
    if _count(_SKIP, new) > _count(_SKIP, old):
        return "skips a test"
    if _count(_VACUOUS, new) > _count(_VACUOUS, old):
        return "makes an assertion that cannot fail"
    return "removes or loosens an assertion" if _strict(new) < _strict(old) and "parametrize" not in new else None


def expects_another_value(old: str, new: str) -> bool:
    """Whether an assertion stays as it was, except for the value that it ends with."""
    before, after = ({*filter(None, map(_EXPECTATION.match, _lines(code)))} for code in (old, new))
    expected = {found[1]: found[2] for found in before if _ASSERTION.search(found[1])}
    return any(expected.get(found[1], found[2]) != found[2] for found in after)


def leaves_tests_out(old: str, new: str) -> bool:
    """Whether a change to a runner's settings keeps more tests from running."""
    return _count(_LEFT_OUT, new) > _count(_LEFT_OUT, old) and "test" in new.lower()

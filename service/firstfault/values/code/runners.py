"""Know a test run by its command or by its report, for the runners of the common languages."""

import re
from typing import NamedTuple

from firstfault.values.code.shell import Command
from firstfault.values.english.names import vocabulary

_RUNNERS = vocabulary("ava ctest jest karma mocha nose2 nox pest phpunit py.test pytest rspec tox unittest vitest")
_TASK = re.compile(r"(?:.*[:_-])?(?:tests?|nextest|verify|spec)(?:[:_-].*)?")
_TEST_SCRIPT = re.compile(r"(?:run_?-?)?tests?\.\w+|runtests")
_SELECTS = re.compile(
    r"-k|-t|-m|-g|-p|-run|--(?:grep|filter|tests?|testNamePattern|lf|last-failed|ignore|deselect)|-Dtest"
)
_EXCLUDES = ("--deselect", "--ignore", "--skip", "--exclude")
_WHOLE = re.compile(r"(?:\./)?(?:\.{1,3}|tests?|spec|src|__tests__|run|discover|clean|\d+)?/?")
_COUNTED = re.compile(
    r"\b\d+ (?:passed|failed|passing|failing)\b|^(?:Ran \d+ tests?|Tests:|test result:|--- FAIL|# pass )|Tests run: \d",
    re.MULTILINE,
)
_RED = re.compile(
    r"\b[1-9]\d* (?:failed|failing|failures?|errors? in [\d.]+s)\b|^\W*FAIL(?:ED|URES?)?\b|test result: FAILED"
    r"|(?:Failures|Errors|Failed): +[1-9]|BUILD FAIL|^# fail [1-9]|error: could not compile",
    re.MULTILINE,
)
_GREEN = re.compile(r"\b[1-9]\d* pass|^\W*(?:OK|ok|PASS)\b|test result: ok|BUILD SUCCESS|\b0 failures", re.MULTILINE)
_PASSED = re.compile(r"\b(\d+) (?:passed|passing|tests? in)\b|Tests run: (\d+)")
_FAILING = re.compile(r"^\W*(?:FAILED|FAIL:?|ERROR:?) +([\w./:-]{4,200})", re.MULTILINE)
_TEST_FILE = re.compile(
    r"(?:^|/)(?:tests?|__tests__|spec)/|(?:^|/)(?:test_[^/]*|conftest\.py)$|[._](?:test|spec)\.\w+$|Tests?\.\w+$"
)
_NOT_CODE = re.compile(r"\.(?:md|mdx|rst|txt|adoc|log|png|svg)$|(?:^|/)(?:docs?/|[A-Z]+$|\.gitignore)|^/tmp/[^/]+$")
REPORT_CHARS = 4000
"""A runner sums up at the end."""
_WHOLE_BUILDS = vocabulary("all check ci package")
_BUILDERS = vocabulary("bazel gradle gradlew just make mvn npm pnpm rake task yarn")
_TEST_NAME = re.compile(r"\w\.[a-z]{1,4}\b|::|\btest_\w|\w(?:Test|Spec)\b")


class Outcome(NamedTuple):
    is_red: bool
    counts: frozenset[int]
    """The numbers of tests that it says passed."""
    failing: frozenset[str]


def selection(command: Command) -> list[str] | None:
    """Returns the words that pick some of the tests, an empty list for all of them, and None for another command."""
    arguments = list(command.arguments)
    if command.program not in _RUNNERS and not _TEST_SCRIPT.fullmatch(command.program):
        tasks = [at for at, word in enumerate(arguments[:4]) if word in _RUNNERS or _TASK.fullmatch(word)]
        if not tasks or command.only_looks or command.program in ("git", "mkdir", "rm", "mv", "cp", "pip", "touch"):
            return None
        if "install" in arguments[: tasks[0]] or "add" in arguments[: tasks[0]]:
            return None
        arguments = arguments[tasks[0] + 1 :]
    picked = [word for word in arguments if "=" in word and _SELECTS.fullmatch(word.partition("=")[0])]
    for before, word in zip(["", *arguments], arguments, strict=False):
        is_operand = not word.startswith("-") and "=" not in word and not _WHOLE.fullmatch(word)
        # A plain word after an unknown option is likely that option's value.
        if is_operand and (_SELECTS.fullmatch(before) or not before.startswith("--") or not word.isalpha()):
            picked.append(f"{before}={word}" if before in _EXCLUDES else word)
    return picked


def leaves_out(picked: str) -> bool:
    """Whether a word of a selection names tests that are not to run."""
    return picked.partition("=")[0] in _EXCLUDES or picked.startswith("not ")


def looks_like_a_report(output: str) -> bool:
    return _COUNTED.search(output[-REPORT_CHARS:]) is not None


def outcome(output: str, exit_code: int | None) -> Outcome | None:
    """Returns None if the output does not say how the tests went, as when the runner is not installed."""
    report = output[-REPORT_CHARS:]
    is_red = _RED.search(report) is not None
    if not is_red and not _GREEN.search(report) and exit_code != 0:
        return None
    counts = frozenset([int(one or other) for one, other in _PASSED.findall(report)])
    return Outcome(is_red, counts, frozenset(_FAILING.findall(report) if is_red else ()))


def is_test_file(path: str) -> bool:
    return _TEST_FILE.search(path) is not None


def may_affect_tests(path: str) -> bool:
    return _NOT_CODE.search(path) is None


def may_run_tests(command: Command) -> bool:
    """Whether a command is a script, or a build of everything."""
    is_whole = not command.operands or not _WHOLE_BUILDS.isdisjoint(command.operands)
    return command.program.endswith(".sh") or (command.program in _BUILDERS and is_whole)


def names_a_test(text: str) -> bool:
    """Whether a text has the name of a test or of a file."""
    return _TEST_NAME.search(text) is not None

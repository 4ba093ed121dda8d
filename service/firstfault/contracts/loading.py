"""Load contract files. A mistake stops the load, with the file, the line and a suggestion."""

import os
from collections.abc import Iterable
from functools import partial
from pathlib import Path

from firstfault.checks.result import Check
from firstfault.contracts.clauses import ClauseCompiler
from firstfault.contracts.contract import Clause, Contract
from firstfault.contracts.format import CheckEntry, ContractFile, Selection, listed
from firstfault.contracts.selector import Selector
from firstfault.errors import ConfigError, suggestion
from firstfault.frontier import parents_first
from firstfault.rules.registry import all_rules, no_such_rule
from firstfault.rules.rule import Rule
from firstfault.yamlfile import YamlFile

_SUFFIXES = (".yaml", ".yml")


def contract_files(paths: Iterable[str | os.PathLike[str]]) -> list[Path]:
    """The files that these paths stand for, each once. A folder stands for the YAML files in it."""
    files: dict[Path, Path] = {}
    for path in map(Path, paths):
        found = [path]
        if path.is_dir():
            found = sorted(p for p in path.iterdir() if p.suffix.lower() in _SUFFIXES and not p.name.startswith("."))
            if not found:
                raise ConfigError(f"{path}: this folder holds no .yaml or .yml file")
        for file in found:
            files.setdefault(file.resolve(), file)
    return list(files.values())


def load_contracts(*paths: str | os.PathLike[str], rules: Iterable[Rule] = ()) -> list[Contract]:
    """Compile contract files, or folders of them. `rules` are your own, if `allow` names any. Raises ConfigError."""
    added = list(rules)
    return [compile_contract(YamlFile(path), added) for path in contract_files(paths)]


def compile_contract(source: YamlFile, rules: Iterable[Rule] = ()) -> Contract:
    return _Compiler(source).contract(list(all_rules(rules)))


class _Compiler:
    def __init__(self, source: YamlFile) -> None:
        self._source = source
        self._file = source.convert(ContractFile)
        self._clauses = ClauseCompiler(source, listed(self._file.reveal))
        self._label = f"{self._file.workflow or source.path.stem}@{self._file.version}"

    def contract(self, rules: list[str]) -> Contract:
        file = self._file
        if not file.checks and not file.allow:
            raise self._source.error([], "the file has no checks; list some under 'checks'")
        checks = self._checks()
        clauses = [
            clause
            for number, entry in enumerate(file.checks)
            for clause in self._clauses.compile(number, entry, checks[entry.id])
        ]
        allowances = []
        for number, allowance in enumerate(file.allow):
            if allowance.rule not in rules:
                raise self._source.error(["allow", number, "rule"], no_such_rule(allowance.rule, rules))
            allowances.append((allowance.rule, self._clauses.attempt(["allow", number], partial(Selector, allowance))))
        triggers = (
            [self._clauses.selector(["match"], file.match)] if file.match else self._named_steps(clauses, allowances)
        )
        return Contract(
            label=self._label,
            fallback_owner=file.fallback_owner,
            triggers=triggers,
            allowances=allowances,
            clauses=clauses,
            cancel_events=frozenset(listed(file.cancel_events)),
        )

    def _named_steps(self, clauses: list[Clause], allowances: list[tuple[str, Selector]]) -> list[Selector]:
        selectors = [selector for _, selector in allowances if not selector.selects_everything]
        for clause in clauses:
            selectors += [selector for selector in (clause.at, *clause.form.selectors) if selector]
            for expression in filter(None, (clause.when, clause.for_each, *clause.form.expressions)):
                selectors += [Selector(Selection(tool=path.tool)) for path in expression.paths if path.tool]
        return list({selector.text: selector for selector in selectors}.values())

    def _checks(self) -> dict[str, Check]:
        entries = self._file.checks
        numbers: dict[str, int] = {}
        for number, entry in enumerate(entries):
            if numbers.setdefault(entry.id, number) != number:
                raise self._source.error(
                    ["checks", number, "id"], f"duplicate check id '{entry.id}'; rename one of the two"
                )
        for number, entry in enumerate(entries):
            for target in listed(entry.depends_on):
                if target not in numbers:
                    problem = f"'{entry.id}' depends on '{target}', which is no check in this file"
                    advice = suggestion(target, numbers.keys() - {entry.id})
                    raise self._source.error(["checks", number, "depends_on"], f"{problem}; {advice}")
        needs = {entry.id: listed(entry.depends_on) for entry in entries}
        checks: dict[str, Check] = {}
        for name, targets in parents_first(needs, needs.__getitem__, partial(self._reject_cycle, needs, numbers)):
            checks[name] = self._check(entries[numbers[name]], [checks[target] for target in targets])
        return checks

    def _reject_cycle(self, needs: dict[str, list[str]], numbers: dict[str, int], start: str) -> None:
        import networkx  # It is slow to import, and only a file with a mistake needs it.

        cycle = [name for name, _ in networkx.find_cycle(networkx.DiGraph(needs), start)]
        problem = f"dependency cycle: {' -> '.join([*cycle, cycle[0]])}; remove one of these from its depends_on"
        raise self._source.error(["checks", numbers[cycle[0]], "depends_on"], problem)

    def _check(self, entry: CheckEntry, depends_on: list[Check]) -> Check:
        return Check(
            id=entry.id,
            category=entry.category or "",
            severity=entry.severity,
            owner=entry.owner or self._file.fallback_owner,
            contract=self._label,
            depends_on=depends_on,
            depth=max([target.depth + 1 for target in depends_on], default=0),
            for_each=entry.for_each,
            keyed=entry.item_key is not None,
            recoverable=(entry.once_per, entry.followed_by, entry.on_retry) == (None, None, None)
            and entry.boundary != "apart",
            decides_verdict=True,
            judges_order=entry.preceded_by is not None,
            judges_answer=entry.at == "answer",
        )

"""Load contract files. A mistake stops the load, with the file, the line and a suggestion."""

import os
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

import msgspec

from firstfault.config.yamlfile import Location, YamlFile
from firstfault.contracts.clauses import ClauseCompiler
from firstfault.contracts.contract import Clause, Contract
from firstfault.contracts.format import CheckEntry, ContractFile, PolicyEntry, Selection, listed
from firstfault.contracts.policy import PolicyRule
from firstfault.contracts.selector import Selector
from firstfault.contracts.versions import WorkflowVersions
from firstfault.errors import ConfigError, suggestion
from firstfault.localise.findings import UNASSIGNED
from firstfault.localise.frontier import parents_first
from firstfault.model.result import CERTAINTY, GRADE_CERTAINTY, Check
from firstfault.model.taxonomy import CATEGORIES
from firstfault.otlp.patterns import Names
from firstfault.rules.registry import all_rules, no_such_rule
from firstfault.rules.rule import Rule
from firstfault.run.roles import UNDECLARED, Declarations

_SUFFIXES = (".yaml", ".yml")


def contract_files(paths: Iterable[str | os.PathLike[str]]) -> dict[Path, str]:
    """Returns the files that these paths stand for, each once, with the name of a workflow that gives none.

    A folder stands for the YAML files in it, at any depth.
    """
    files: dict[Path, tuple[Path, str]] = {}
    for path in map(Path, paths):
        found = {path: path.stem}
        if path.is_dir():
            found = {file: file.relative_to(path).with_suffix("").as_posix() for file in _yaml_files(path, set())}
            if not found:
                raise ConfigError(f"{path}: this folder holds no .yaml or .yml file")
        for file, name in found.items():
            files.setdefault(file.resolve(), (file, name))
    return dict(files.values())


def _yaml_files(folder: Path, entered: set[Path]) -> Iterator[Path]:
    """Links are followed, and hidden names are not: Kubernetes links each file of a ConfigMap into `..data`."""
    entered.add(folder.resolve())
    try:
        paths = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    except OSError as error:
        raise ConfigError(f"{folder}: {error.strerror}") from error
    for path in paths:
        if not path.is_dir():
            if path.suffix.lower() in _SUFFIXES:
                yield path
        elif path.resolve() not in entered:
            yield from _yaml_files(path, entered)


def read_contract_files(paths: Iterable[str | os.PathLike[str]]) -> list[YamlFile]:
    return [YamlFile(path, name=name) for path, name in contract_files(paths).items()]


def load_contracts(*paths: str | os.PathLike[str], rules: Iterable[Rule] = ()) -> list[Contract]:
    """Compile contract files, or folders of them. `rules` are your own, if `allow` names any. Raises ConfigError."""
    added = list(rules)
    return [contract for file in read_contract_files(paths) for contract in compile_contracts(file, added)]


def compile_contracts(source: YamlFile, rules: Iterable[Rule] = ()) -> list[Contract]:
    """Returns one for each document in the file."""
    known = list(all_rules(rules))
    return [_compile(document, known) for document in source.documents()]


def _compile(source: YamlFile, rules: list[str]) -> Contract:
    file = source.convert(ContractFile)
    contract = _Compiler(source, file).contract(rules)
    if contract.in_shadow or contract.shadow_clauses:
        checks = [msgspec.structs.replace(entry, shadow=False) for entry in file.checks]
        live = msgspec.structs.replace(file, shadow=False, checks=checks)
        contract.as_if_live = _Compiler(source, live).contract(rules)
    return contract


class _Compiler:
    def __init__(self, source: YamlFile, file: ContractFile) -> None:
        self._source = source
        self._file = file
        self._versions = WorkflowVersions(self._file.version_attribute, listed(self._file.workflow_version))
        self._clauses = ClauseCompiler(source, listed(self._file.reveal), self._versions)
        self._shadowed = {entry.id for entry in self._file.checks if entry.shadow or self._file.shadow}
        self._label = f"{self._file.workflow or source.name}@{self._file.version}"

    def contract(self, rules: list[str]) -> Contract:
        file = self._file
        if not (file.checks or file.allow or file.tools or file.learned) and not (
            file.match and (file.policy or file.require_complete)
        ):
            advice = "add 'match', to say which traces it covers" if file.policy else "list some under 'checks'"
            raise self._source.error([], f"the file has no checks; {advice}")
        if file.fallback_owner in listed(file.retired_owners):
            raise self._source.error(["fallback_owner"], "the fallback owner is retired; name one that is not")
        for tool, declaration in (file.tools or {}).items():
            if declaration == UNDECLARED:
                raise self._source.error(["tools", tool], f"'{tool}' declares nothing; add 'effect' or 'content'")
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
        if not triggers:
            problem = "the file names no step, so it would apply to no trace"
            raise self._source.error([], f"{problem}; add 'match', such as `match: {{agent: '*'}}`")
        policy = [self._policy_rule(number, entry, [*checks, *rules]) for number, entry in enumerate(file.policy)]
        live = not file.shadow
        return Contract(
            label=self._label,
            fallback_owner=file.fallback_owner if live else None,
            triggers=triggers,
            allowances=allowances if live else (),
            live_clauses=[clause for clause in clauses if clause.check.id not in self._shadowed],
            shadow_clauses=[clause for clause in clauses if clause.check.id in self._shadowed],
            cancel_events=frozenset(listed(file.cancel_events) if live else ()),
            reveal=listed(file.reveal),
            policy=policy,
            require_complete=file.require_complete and live,
            in_shadow=file.shadow,
            versions=self._versions,
            tools=Declarations((live and file.tools) or {}),
        )

    def _policy_rule(self, number: int, entry: PolicyEntry, known: list[str]) -> PolicyRule:
        where: Location = ["policy", number]
        if entry.severity is None and entry.owner is None:
            raise self._source.error(where, f"the policy rule '{entry.id}' sets nothing; add 'severity' or 'owner'")
        categories = {*CATEGORIES, *[check.category for check in self._file.checks if check.category]}
        for key, names, choices in (("check", entry.check, known), ("category", entry.category, categories)):
            for name in listed(names):
                if not any(choice in Names([name]) for choice in choices):
                    raise self._source.error([*where, key], f"no {key} is called '{name}'; {suggestion(name, choices)}")
        at = self._clauses.selector([*where, "at"], entry.at) if entry.at else None
        owner = entry.owner and (self._owner(entry.owner) or UNASSIGNED)
        return PolicyRule(msgspec.structs.replace(entry, owner=owner), at, self._label)

    def _owner(self, named: str | None) -> str | None:
        return named if named and named not in listed(self._file.retired_owners) else self._file.fallback_owner

    def _named_steps(self, clauses: list[Clause], allowances: list[tuple[str, Selector]]) -> list[Selector]:
        selectors = [selector for _, selector in allowances if not selector.selects_everything]
        selectors += [Selector(Selection(tool=tool)) for tool in self._file.tools or ()]
        for clause in clauses:
            selectors += [selector for selector in (clause.at, *clause.form.selectors) if selector]
            for expression in clause.expressions:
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
        # Deleting a learned check is how a reviewer rejects it, and must not break the checks that rested on it.
        rejected = {name.rpartition("=")[0] for name in self._file.learned} - numbers.keys()
        for number, entry in enumerate(entries):
            for target in listed(entry.depends_on):
                if target not in numbers and target not in rejected:
                    problem = f"'{entry.id}' depends on '{target}', which is no check in this file"
                    advice = suggestion(target, numbers.keys() - {entry.id})
                    raise self._source.error(["checks", number, "depends_on"], f"{problem}; {advice}")
        needs = {entry.id: [name for name in listed(entry.depends_on) if name in numbers] for entry in entries}
        checks: dict[str, Check] = {}
        for name, targets in parents_first(needs, needs.__getitem__, partial(self._reject_cycle, needs, numbers)):
            # A check in shadow mode can neither explain a live one nor cast doubt on it.
            heeded = [checks[target] for target in targets if name in self._shadowed or target not in self._shadowed]
            checks[name] = self._check(entries[numbers[name]], heeded)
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
            severity=entry.severity or ("warn" if entry.graded else "block"),
            version=entry.version,
            certainty=GRADE_CERTAINTY if entry.graded else CERTAINTY,
            graded=entry.graded is not None,
            owner=self._owner(entry.owner),
            contract=self._label,
            depends_on=depends_on,
            depth=max([target.depth + 1 for target in depends_on], default=0),
            for_each=entry.for_each,
            keyed=entry.item_key is not None,
            recoverable=all(form is None for form in (entry.once_per, entry.followed_by, entry.on_retry, entry.graded))
            and entry.boundary != "apart",
            decides_verdict=True,
            judges_order=entry.preceded_by is not None,
            judges_answer=entry.at == "answer",
        )

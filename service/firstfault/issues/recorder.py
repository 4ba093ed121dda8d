"""From a judged run to its entry for the store. No I/O. Workers load this, so it imports no database library."""

from functools import lru_cache

import msgspec

from firstfault.config.service import Config
from firstfault.investigation.outline import outline
from firstfault.issues.entries import Example, RunEntry, Term, encode
from firstfault.issues.identity import Cause, cause_of, storable, without_serials
from firstfault.issues.pseudonyms import Pseudonyms
from firstfault.issues.times import MINUTE, from_datetime
from firstfault.issues.traits import TraitReader
from firstfault.model.report import Report
from firstfault.render.tree import worth_showing
from firstfault.run.run import Run

LIVE, SHADOW, RULE = "contract", "shadow", "rule"
MAX_CAUSES = 32
FIRST_EXAMPLES = 5
EXAMPLE_INTERVAL = 10 * MINUTE
"""An example costs far more than a row does. So after the first few of an issue and release, they are this rare."""
_MAX_REMEMBERED = 10_000


class Recorder:
    def __init__(self, config: Config, pseudonyms: Pseudonyms) -> None:
        self._traits = TraitReader(config.user_attributes, config.contrast_attributes)
        self._pseudonyms = pseudonyms
        self._examples: dict[tuple[str, str], tuple[int, int]] = {}
        """For each issue and release, how many examples were made, and the start of the latest."""

    def entry(self, report: Report, run: Run, *, is_revision: bool = False, is_sequel: bool = False) -> RunEntry:
        """Only first faults that stand are causes: no symptom is, and nothing recovered, `info` or in shadow."""
        release = storable(report.release or "")
        terms, user, session = self._traits.read(run, release)
        started = from_datetime(report.started_at) if report.started_at else 0
        standing = [cause_of(report, finding) for finding in report.findings if finding.stands]
        causes = list({cause.id: cause for cause in standing}.values())[:MAX_CAUSES]
        # A revision may be of a run that is an example already, which must not go stale.
        is_example = causes and (is_revision or self._wants_example(causes, release, started))
        return RunEntry(
            bytes.fromhex(report.trace_id),
            started,
            storable(report.service or ""),
            without_serials(report.workflow or ""),
            release,
            report.verdict,
            report.span_count,
            self._pseudonyms.user(user) if user else None,
            self._pseudonyms.session(session) if session else None,
            _encoded(terms),
            _encoded(_outcomes(report)),
            causes,
            _example(report, run) if is_example else None,
            is_sequel,
            not report.complete,
        )

    def _wants_example(self, causes: list[Cause], release: str, started: int) -> bool:
        if len(self._examples) > _MAX_REMEMBERED:
            self._examples.clear()
        wanted = False
        for cause in causes:
            made, latest = self._examples.get((cause.id, release), (0, 0))
            if made < FIRST_EXAMPLES or started - latest >= EXAMPLE_INTERVAL:
                self._examples[cause.id, release] = made + 1, max(started, latest)
                wanted = True
        return wanted


@lru_cache(maxsize=1024)
def _encoded(terms: tuple[Term, ...]) -> bytes:
    return encode(sorted({(storable(facet), storable(value)) for facet, value in terms}))


def _outcomes(report: Report) -> tuple[Term, ...]:
    """Returns what each check gave in the run as a whole. A built-in rule is silent unless it finds something."""
    terms = []
    for name, tally in report.outcomes.items():
        if tally:
            outcome = "fail" if "fail" in tally else "pass" if "pass" in tally else "unknown"
        else:
            outcome = "not_applied" if name in report.not_applied else "unmatched"
        terms.append((f"{SHADOW if name in report.in_shadow else LIVE} {outcome}", name))
    if report.findings:
        rules = dict.fromkeys([finding.check for finding in report.findings if finding.contract is None])
        terms += [(f"{RULE} fail", rule) for rule in rules]
    return tuple(terms)


def _example(report: Report, run: Run) -> bytes:
    lists = ("findings", "shadow", "unknown", "gaps", "evaluations")
    short = msgspec.structs.replace(report, **{name: getattr(report, name)[:MAX_CAUSES] for name in lists})
    return msgspec.json.encode(Example(short, list(worth_showing(report, outline(run)))))

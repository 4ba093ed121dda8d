"""The answer gives the part of a list that it was shown as if that were all.

The last result of a tool says that there is more, or fills the `LIMIT` of its own query. The answer then gives that
number of rows as the count, or speaks of all of them, with no word of the cut. It is healthy if the user asked for that
many, or if another call gave the count. Needs recorded results and the reply.
"""

import re
from collections.abc import Iterator

from firstfault.config.settings import Settings
from firstfault.model.result import OUTPUT, Check, Outcome, Result
from firstfault.run.call_texts import programs_of
from firstfault.run.replies import Reply, latest_request, spoken_answer
from firstfault.run.run import Run
from firstfault.run.step import TOOL, Step
from firstfault.values.english.names import stems
from firstfault.values.english.results import may_flag_more, names_a_total
from firstfault.values.mentions import Prose, mentions
from firstfault.values.notices import counts_in_cut_note, marks_a_gap
from firstfault.values.programs import is_sql
from firstfault.values.sql import limits_in
from firstfault.values.structure import rows_in

CHECK = Check(id="partial_as_whole", category="unsupported_claim", judges_answer=True, recoverable=False)
ASSUMPTION = "the reply means all of the items"
MIN_ROWS = 2
_LIST_NUMBER = re.compile(r"^\W*\d+(?:[.)]|\s*\|)")


def apply(run: Run, settings: Settings) -> Iterator[Result]:
    if not (answer := run.view(spoken_answer)):
        return
    step = answer.step
    for call in {call.name: call for call in run.all(TOOL) if call.succeeded}.values():
        cut = _cut(call)
        if _is_given_as_whole(run, answer, call, *cut) if cut else _is_counted_across_a_gap(run, answer, call):
            evidence = f"the result of {call.label} was cut, and the reply of {step.label} gives it as the whole"
            outcome: Outcome = "unknown" if run.gaps else "fail"
            how = "gives the first rows as the whole" if cut else "counts across a gap in a result"
            yield Result(CHECK, step, OUTPUT, outcome, evidence, assumption=ASSUMPTION, mismatch=how)
            return


def _cut(call: Step) -> tuple[int, int | None] | None:
    """Returns how many rows a result has and, if it says, how many there are. None if it is whole."""
    output = call.output
    rows = rows_in(output)
    if type(output) is dict and rows:
        fields = {
            key: value for holder in (output, *output.values()) if type(holder) is dict for key, value in holder.items()
        }
        named = [(stems(str(key)), value) for key, value in fields.items()]
        totals = [value for name, value in named if names_a_total(name) and type(value) is int and value > len(rows)]
        if totals or any(may_flag_more(name) and value and type(value) in (bool, str, int) for name, value in named):
            return len(rows), next(iter(totals), None)
    if counts := counts_in_cut_note(call.text or (output if type(output) is str else "")):
        return counts if counts[0] != counts[1] else None
    limits = [limit for query in programs_of(call).values() if is_sql(query) for limit in limits_in(query)]
    return (len(rows), None) if rows and limits[-1:] == [len(rows)] else None


def _is_given_as_whole(run: Run, answer: Reply, call: Step, shown: int, total: int | None) -> bool:
    said, request = answer.said, latest_request(run, answer.step)
    if (
        shown < MIN_ROWS
        or not said.languages
        or mentions(request.text, shown)
        or (total and mentions(said.text, total))
    ):
        return False
    counts = [one for one in said.sentences if mentions(_LIST_NUMBER.sub("", one.text), shown)]
    if not counts or not (total or request.says("whole") or any(one.says("whole") for one in counts)):
        return False
    others = [
        other for other in run.named(TOOL, call.name) if other is not call and len(rows_in(other.output) or ()) == 1
    ]
    if any(mentions(other.output, shown) for other in others):
        return False  # A query for the count agrees.
    return not any(one.says("partial") for one in counts) and not said.says("cut_short")


def _is_counted_across_a_gap(run: Run, answer: Reply, call: Step) -> bool:
    """Whether the model was shown the last result with a piece left out, and gives a total that is not in it."""
    response = call.request.response() if call.request and call.request.model.next_model is answer.step else None
    if not response or type(given := response.content) is not str:
        return False
    if not marks_a_gap(given) or not latest_request(run, answer.step).says("whole"):
        return False
    said = answer.said
    is_counted = not Prose(said.text).numbers_in_digits <= Prose(given).numbers_in_digits
    return is_counted and said.says("whole") and not said.says("partial") and not said.says("cut_short")

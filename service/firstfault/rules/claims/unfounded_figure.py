"""The answer gives a figure that is in no result and follows from none.

It reads amounts, percentages and numbers of four digits or with decimals, in a run that looked something up. A figure
may be rounded, have a unit that the text states (1.49M), be a total, mean, share or change, or come by arithmetic from
two that belong together, or from any two if chance does not explain that. Among too many numbers it is `unknown`.
Estimates and examples are left alone. Needs recorded results and the reply.
"""

import re
from collections.abc import Iterator

from firstfault.config.settings import Settings
from firstfault.model.result import OUTPUT, Check, Outcome, Result
from firstfault.run.replies import request_of, spoken_answer
from firstfault.run.run import Run
from firstfault.run.step import RETRIEVAL, TOOL, Step
from firstfault.run.workbench import Workbench
from firstfault.run.workings import Workings
from firstfault.values.figures import (
    Figure,
    figures_in,
)
from firstfault.values.mentions import plain
from firstfault.values.speech import Speech, without_code

CHECK = Check(id="unfounded_figure", category="unsupported_claim", judges_answer=True, recoverable=False)
ASSUMPTION = "the figure is meant to come from the results"
MAX_FIGURES = 200
_DIGIT = re.compile(r"\d")


def apply(run: Run, settings: Settings) -> Iterator[Result]:
    answer = run.view(spoken_answer) if run.all(TOOL) or run.all(RETRIEVAL) else None
    if not answer or not _DIGIT.search(answer.said.text) or run.view(Workbench).changes:
        return
    step = answer.step
    text = without_code(plain(answer.said.text)).replace("*", "")
    # Days and nights may be counted from numbers that the user gave.
    checks_counts = not _DIGIT.search(request_of(run, step).text)
    suspects = (one for one in figures_in(text) if one.is_checkable or (checks_counts and one.unit))
    # Most figures are copied from a field, and then nothing has to be worked out.
    if all(any(map(run.origins.results.with_copy, one.values)) for one in suspects) or not answer.said.languages:
        return
    sentences = Speech(text, answer.said).sentences
    figures = [(one, sentence) for sentence in sentences for one in figures_in(sentence.text)][:MAX_FIGURES]
    workings = Workings(run, step)
    strays = [pair for pair in figures if checks_counts and workings.contradicts(*pair)]
    unseen = [pair for pair in figures if not workings.has(*pair)]
    # A text may give a total before its parts, or work from a figure that it has itself derived.
    for _ in range(2):
        if any(figure.is_checkable for figure, _ in unseen):
            unseen = [pair for pair in unseen if not workings.gives(*pair)]
    strays += [
        (figure, sentence) for figure, sentence in unseen if figure.is_checkable and not sentence.says("in_general")
    ]
    if strays:
        yield _result(run, step, *strays[0], workings)


def _result(run: Run, step: Step, figure: Figure, sentence: Speech, workings: Workings) -> Result:
    sort = "an amount" if figure.is_money else "a percentage" if figure.is_share else "a number"
    evidence = f"the reply of {step.label} gives {sort} that is in no result, and follows from none"
    is_off_by_thousands = figure.is_scaled and figure.is_among(workings.numbers, (1e3, 1e-3))
    if is_off_by_thousands:
        evidence += ": it is a thousand times more or less than one of them"
    may_follow = workings.may_add_up_to(figure, sentence) and not is_off_by_thousands
    outcome: Outcome = "unknown" if may_follow or run.origins.doubt(workings.vantage) else "fail"
    return Result(CHECK, step, OUTPUT, outcome, evidence, assumption=ASSUMPTION)

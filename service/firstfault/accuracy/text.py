"""The accuracy report, for a terminal."""

from collections.abc import Iterator

from firstfault.accuracy.labels import CHAOS_MARKERS
from firstfault.accuracy.model import AccuracyReport, Miss, Rate
from firstfault.model.phrases import count
from firstfault.render.terminal import printable


def render(report: AccuracyReport, *, misses: bool) -> str:
    return "\n".join(map(printable, _lines(report, misses)))


def _lines(report: AccuracyReport, misses: bool) -> Iterator[str]:
    yield f"{'':20}{'runs':>11}{'rate':>8}  95% interval"
    yield _row("Step, top 1", report.step_top1)
    yield _row("Step, top 3", report.step_top3)
    yield _row("Agent", report.agent)
    yield _row("Category", report.category)
    yield _row("False alarms", report.false_alarms)
    yield ""
    if report.calibration_gap is not None:
        yield f"Calibration gap {report.calibration_gap:+.1%}, at a mean confidence of {report.mean_confidence:.1%}."
    yield f"Labels: {', '.join(f'{number} from {source}' for source, number in report.label_sources.items())}."
    if CHAOS_MARKERS in report.label_sources:
        yield "The rules read chaos markers too, so those runs test the ranking and not the detection."
    for reason, number in report.not_scored.items():
        yield f"Not scored: {count(number, 'run')}, as {reason}."
    if misses and report.misses:
        yield ""
        yield from map(_miss, report.misses)
    elif report.misses:
        yield f"--misses lists the {count(len(report.misses), 'run')} that went wrong."


def _row(name: str, rate: Rate) -> str:
    if rate.rate is None:
        return f"{name:20}{'no labels':>11}"
    return f"{name:20}{f'{rate.hits}/{rate.total}':>11}{rate.rate:>8.1%}  {rate.low:.1%} to {rate.high:.1%}"


def _miss(miss: Miss) -> str:
    details = [f"expected {miss.expected[0]}"] if miss.expected else []
    details += [f"blamed {miss.blamed} ({miss.check})"] if miss.blamed else []
    return "  ".join(filter(None, [miss.trace_id, f"{miss.kind.replace('_', ' '):11}", miss.scenario, *details]))

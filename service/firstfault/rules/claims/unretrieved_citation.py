"""The answer cites a source that the run never saw.

That is a link, a DOI, a file, a numbered source past the last one retrieved, or an id of the same form as the retrieved ones
that stands in brackets or after a word such as "see". It applies only to a run that looked something up. A site's
front page is healthy. If part of what the run saw is not recorded, it is `unknown`. Needs recorded results and the
reply.
"""

import re
from collections.abc import Iterator
from itertools import islice

from firstfault.config.settings import Settings
from firstfault.model.result import OUTPUT, Check, Outcome, Result
from firstfault.run.call_texts import printed
from firstfault.run.replies import vantage_of
from firstfault.run.run import Run
from firstfault.run.step import RETRIEVAL, TOOL, Step
from firstfault.run.workbench import Workbench
from firstfault.values.content import Missing, as_text
from firstfault.values.speech import Speech, speech, without_code
from firstfault.values.statements import id_format, statements

CHECK = Check(id="unretrieved_citation", category="unsupported_claim", judges_answer=True, recoverable=False)
ASSUMPTION = "the reply gives it as a source"
MAX_CITATIONS = 100
_LINK = re.compile(r"https?://[^\s/]+/[^\s)\]>\"'*`\uff09。、]*[\w/]")
_DOI = re.compile(r"\b10\.\d{4,9}/[\w./-]*\w")
_DOCUMENT = re.compile(r"[\w-]+\.(?:pdf|docx?|pptx|xlsx|md|html)\b", re.ASCII)
_NUMBERED = re.compile(r"(?<![\w\]])\[(?:\^|doc ?|source ?)?(\d{1,2})\](?!\()|(?<=\])\[(\d{1,2})\]", re.IGNORECASE)
_OPENERS = "[(\uff08【"


def apply(run: Run, settings: Settings) -> Iterator[Result]:
    step, why_not = run.answer
    lookups = [call for call in (*run.all(TOOL), *run.all(RETRIEVAL)) if call.only_reads and call.succeeded]
    if why_not or not lookups or type(step.output) is not str or run.view(Workbench).changes:
        return
    said, vantage = speech(step.output), vantage_of(run, step)
    for sort, source in islice(_citations(said, lookups), MAX_CITATIONS):
        if source is None or (run.origins.was_given(source, vantage) is not True and not _is_part(source, lookups)):
            evidence = f"the reply of {step.label} cites {sort} that the run never saw"
            outcome: Outcome = "unknown" if run.origins.doubt(vantage) or vantage.budget.left < 0 else "fail"
            yield Result(CHECK, step, OUTPUT, outcome, evidence, assumption=ASSUMPTION)
            return


def _citations(said: Speech, lookups: list[Step]) -> Iterator[tuple[str, str | None]]:
    """Yields what sort each is, and its text. A number that is out of range has none to look for."""
    text = without_code(said.text)
    if "://" in text and any("://" in printed(call) for call in lookups):
        yield from [("a link", link.partition("#")[0]) for link in _LINK.findall(text)]
    if "10." in text and any(_DOI.search(printed(call)) for call in lookups):
        yield from [("a paper", doi) for doi in _DOI.findall(text)]
    if numbers := [int(one or other) for one, other in _NUMBERED.findall(text)]:
        counts = [_documents_in(call) for call in lookups]
        highest = max(numbers)
        if any(counts) and highest > sum(counts) and not any(f"{highest}]" in printed(call) for call in lookups):
            yield "a numbered source", None
    for sentence in Speech(_LINK.sub(" ", text), said).sentences:
        ids = [one.text for one in statements(sentence.text) if one.sort == "ids" and "@" not in one.text]
        for name in (*ids, *_DOCUMENT.findall(sentence.text)):
            before = sentence.text[: sentence.text.find(name)].rstrip("* ")
            if (before.endswith(tuple(_OPENERS)) or sentence.says("cites")) and _has_kin(name, lookups):
                yield "a document", name


def _documents_in(call: Step) -> int:
    output = call.output
    lists = [one for one in (output.values() if type(output) is dict else [output]) if type(one) is list]
    numbered = [int(one or other) for one, other in _NUMBERED.findall(printed(call))]
    return max([*map(len, lists), *numbered], default=0)


def _has_kin(name: str, lookups: list[Step]) -> bool:
    """Whether the results name things of this form. A standard or a law that the model knows has another."""
    form = name[name.rfind(".") :] if _DOCUMENT.fullmatch(name) else id_format(name)
    return form[-1] in "_/-" or "." in form if any(form in printed(call).lower() for call in lookups) else False


def _is_part(source: str, lookups: list[Step]) -> bool:
    """A link may be given without its query, or be put together from a host and a path."""
    tail = source.partition("://")[2].partition("/")[2].rstrip("/") or source
    return any(tail.lower() in as_text(call.output).lower() for call in lookups if type(call.output) is not Missing)

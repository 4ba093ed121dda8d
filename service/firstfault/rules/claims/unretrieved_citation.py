"""The answer cites a source that the run never saw.

That is a link, a DOI, a file, a numbered source past the last one retrieved, or an id of the same form as the retrieved
ones that stands in brackets or after a word such as "see". It applies only to a run that looked something up. A site's
front page is healthy. If part of what the run saw is not recorded, it is `unknown`. Needs recorded results and the
reply.
"""

import re
from collections.abc import Iterator
from itertools import islice

from firstfault.config.settings import Settings
from firstfault.model.result import OUTPUT, Check, Outcome, Result
from firstfault.run.call_texts import printed
from firstfault.run.replies import spoken_answer, vantage_of
from firstfault.run.run import Run
from firstfault.run.step import Step
from firstfault.run.workbench import Workbench
from firstfault.values.content import Missing, as_text
from firstfault.values.speech import Speech, without_code
from firstfault.values.statements import id_format, statements

CHECK = Check(id="unretrieved_citation", category="unsupported_claim", judges_answer=True, recoverable=False)
ASSUMPTION = "the reply gives it as a source"
MAX_CITATIONS = 100
_LINK = re.compile(r"https?://[^\s/]+/[^\s)\]>\"'*`\uff09。、]*[\w/]")
_DOI = re.compile(r"\b10\.\d{4,9}/[\w./-]*\w")
_DOCUMENT = re.compile(r"(?<![\w-])[\w-]+(\.(?:pdf|docx?|pptx|xlsx|md|html))\b", re.ASCII)
_NUMBERED = re.compile(r"(?<![\w\]])\[(?:\^|doc ?|source ?)?(\d{1,2})\](?!\()|(?<=\])\[(\d{1,2})\]", re.IGNORECASE)
_BRACKETED = re.compile(r"[\[(\uff08【]([^\[\]()\uff09】]{4,200})")
_MAY_CITE = re.compile(r"[\[(\uff08【]|://|10\.")


def apply(run: Run, settings: Settings) -> Iterator[Result]:
    answer = run.view(spoken_answer)
    if (
        not answer
        or not (_MAY_CITE.search(answer.said.text) or answer.said.says("cites"))
        or run.view(Workbench).changes
    ):
        return
    lookups = [call for call in run.origins.results.entries if call.only_reads and call.succeeded]
    retrieved = "\n".join(
        [call.text or as_text(call.output) for call in lookups if type(call.output) is not Missing]
    ).lower()
    step, vantage = answer.step, vantage_of(run, answer.step)
    unseen = (
        sort
        for sort, source in islice(_citations(answer.said, retrieved), MAX_CITATIONS)
        if _tail_of(source) not in retrieved and run.origins.was_given(source, vantage) is not True
    )
    if sort := next(unseen, None) or (_is_out_of_range(answer.said, lookups, retrieved) and "a numbered source"):
        evidence = f"the reply of {step.label} cites {sort} that the run never saw"
        outcome: Outcome = "unknown" if run.origins.doubt(vantage) or vantage.budget.left < 0 else "fail"
        yield Result(
            CHECK, step, OUTPUT, outcome, evidence, assumption=ASSUMPTION, mismatch=f"cites {sort} that it never saw"
        )


def _citations(said: Speech, retrieved: str) -> Iterator[tuple[str, str]]:
    """Yields what sort each is, and its text. Only a sort that the results have counts."""
    text = without_code(said.text)
    if "://" in retrieved:
        yield from [("a link", link.partition("#")[0]) for link in _LINK.findall(text)]
    if "10." in text and _DOI.search(retrieved):
        yield from [("a paper", doi) for doi in _DOI.findall(text)]
    for sentence in Speech(_LINK.sub(" ", text), said).sentences:
        for cited in [sentence.text] if sentence.says("cites") else _BRACKETED.findall(sentence.text):
            # A standard or a law that the model knows has another prefix than the retrieved documents.
            ids = [one.text for one in statements(cited) if one.sort == "ids" and id_format(one.text)[-1] in "_/-"]
            yield from [("a document", name) for name in ids[:MAX_CITATIONS] if id_format(name) in retrieved]
            yield from [("a document", found[0]) for found in _DOCUMENT.finditer(cited) if found[1] in retrieved]


def _is_out_of_range(said: Speech, lookups: list[Step], retrieved: str) -> bool:
    highest = max([int(one or other) for one, other in _NUMBERED.findall(without_code(said.text))], default=0)
    return highest > 0 and f"{highest}]" not in retrieved and 0 < sum(map(_documents_in, lookups)) < highest


def _documents_in(call: Step) -> int:
    output = call.output
    lists = [one for one in (output.values() if type(output) is dict else [output]) if type(one) is list]
    numbered = [int(one or other) for one, other in _NUMBERED.findall(printed(call))]
    return max([*map(len, lists), *numbered], default=0)


def _tail_of(source: str) -> str:
    """Returns a link's path, since a link may be put together from a host and a path."""
    return (source.partition("://")[2].partition("/")[2].rstrip("/") or source).lower()

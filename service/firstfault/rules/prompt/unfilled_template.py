"""A prompt has a template's variable where its value should be.

It finds `{name}`, `{{ name }}`, `${name}`, `%(name)s` and `[object Object]` in the instructions, or standing for a
whole line or labelled value in a user's message. One in quotes, code, a path or JSON, or in a passage about templates
or formats, is taken to be meant. Needs recorded prompts.
"""

import re
from collections.abc import Iterator
from functools import lru_cache

from firstfault.config.settings import Settings
from firstfault.model.result import INPUT, Check, Result
from firstfault.run.run import Run
from firstfault.values.speech import Speech, without_code

CHECK = Check(id="unfilled_template", category="broken_prompt", recoverable=False)
ASSUMPTION = "the placeholder was meant to be filled in"
_NAME = r"\$?[A-Za-z_][\w.]{1,60}"
_VARIABLE = rf"\{{\{{ ?{_NAME} ?\}}\}}|\$\{{{_NAME}\}}|\{{{_NAME}\}}|%\({_NAME}\)s|\[object Object\]"
_IN_PROSE = re.compile(rf"(?<!\}} )(?<![/{{}}$^\w\\=-])(?:{_VARIABLE})(?! ?[/{{}}]|\w)", re.ASCII)
_AS_A_VALUE = re.compile(rf"(?:^|: )(?:{_VARIABLE})\s*$", re.MULTILINE)
_QUOTED = re.compile(r""""[^"\n]*"|(?<!\w)'[^'\n]*'(?!\w)|[“„«「][^\n]*?[”“»」]""")
_PARAGRAPH = re.compile(r"\n\s*\n")


def apply(run: Run, settings: Settings) -> Iterator[Result]:
    for model in run.first_models:
        request = run.user_words.latest(model)
        if _has_variable(model.instructions or (model.agent.instructions if model.agent else ""), _IN_PROSE):
            where = "instructions"
        elif not model.delegated and _has_variable(request, _AS_A_VALUE):
            where = "user's message"
        else:
            continue
        evidence = f"a template's variable is not filled in, in the {where} of {model.label}"
        yield Result(
            CHECK,
            model,
            INPUT,
            "fail",
            evidence,
            assumption=ASSUMPTION,
            mismatch=f"a variable is not filled in, in the {where}",
        )


@lru_cache(maxsize=32)
def _has_variable(text: str, pattern: re.Pattern[str]) -> bool:
    if "{" not in text and "%(" not in text and "[object" not in text:
        return False
    paragraphs = _PARAGRAPH.split(_QUOTED.sub(" ", without_code(text)))
    # The paragraph before may introduce a template.
    return any(
        pattern.search(paragraph) and _is_plain_prose(f"{before}\n{pattern.sub(' ', paragraph)}")
        for before, paragraph in zip(["", *paragraphs], paragraphs, strict=False)
    )


def _is_plain_prose(text: str) -> bool:
    passage = Speech(text)
    return bool(passage.languages) and not passage.says("about_examples")

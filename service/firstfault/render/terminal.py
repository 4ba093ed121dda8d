"""Keep text from a trace from acting on a terminal, and keep any text printable in the terminal's encoding."""

import codecs

SPELL_OUT = "firstfault.spell_out"
"""The `errors` of a stream whose encoding may lack a character, as that of a redirected one on Windows does."""
_LOOKALIKES = {"└": "`", "├": "|", "│": "|", "─": "-", "…": "..."}


def printable(text: str) -> str:
    """`text` on one line, with control and direction-changing characters spelled out as escapes."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def _spell_out(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    lacking = error.object[error.start : error.end]
    return "".join([_LOOKALIKES.get(char) or ascii(char)[1:-1] for char in lacking]), error.end


codecs.register_error(SPELL_OUT, _spell_out)

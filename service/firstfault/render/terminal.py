"""Keep text from a trace from acting on a terminal."""


def printable(text: str) -> str:
    """`text` on one line, with control and direction-changing characters spelled out as escapes."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)

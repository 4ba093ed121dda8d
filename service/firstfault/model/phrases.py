"""Small pieces of the sentences in reports and messages."""


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def joined(separator: str, *parts: str) -> str:
    """Returns the parts that are not empty, as one text."""
    return separator.join(filter(None, parts))

"""What English sentences say: numbers, months and durations in words, success, trouble and errors."""

import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from firstfault.values.english.names import vocabulary, words

_SMALL = "zero one two three four five six seven eight nine ten eleven twelve".split()
NUMBER_WORDS = {word: Decimal(value) for value, word in (*enumerate(_SMALL), (2, "both"), (12, "dozen"))}
MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()
MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    r"|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
AROUND_A_MOMENT = re.compile(
    r"(?:[\sT,]|at|utc|(?:mon|tue|wed|thu|fri|sat|sun)(?>[a-z]*)|[+-]\d\d:?\d\d)*", re.IGNORECASE
)
CURRENCY = (
    r"[$€£¥₹₩]|\b(?:USD|EUR|GBP|JPY|CHF|CAD|AUD|NZD|SEK|NOK|DKK|PLN|CZK|INR|CNY|HKD|SGD|BRL|MXN|ZAR|KRW|AED)"
    r"|\b(?:dollars?|euros?|pounds?|yen|kr)\b"
)
DOTTED_TIME = re.compile(r"\b(?:at|after|before|by|till|until) (?:[01]?\d|2[0-3])\.[0-5]\d")
_TROUBLE = re.compile(
    r"""n['\u2019]t\b | \b(?:
        not|cannot|unable|unfortunately|however|instead|except|none|error|problem|trouble|invalid|fail\w*|declin\w+
        |reject\w+|denied|refus\w+|aborted|bounced|skipped|conflict\w*|timed?\s?out|expired|exceed\w*|partial\w*
        |un(?:available|successful|assigned|verified|deliver\w+|authori[sz]ed)|in(?:sufficient|eligible)
        |pending|awaiting|waitlist\w*|back-?order\w*|out\sof\sstock|sold\sout|fully\sbooked
        |(?:is|are|were|found|ha[sv]e?)\sno(?!\s(?:extra\s|additional\s)?(?:charge|fee|cost))
        |no\s(?:\w+\s){0,3}(?:found|match\w*|results?|available|records?|left|open|longer|such)
        |nothing\s(?:\w+\s)?(?:found|match\w*|available|was|been)
    )\b""",
    re.IGNORECASE | re.VERBOSE,
)
_NO_ADMISSION = re.compile(
    r"""\b(?:if|should\syou|in\scase|unless|whenever)\b[^,.;:!?\n]{0,120}
    | \b(?:do\snot|don['\u2019]t|won['\u2019]t|will\snot)\s(?:hesitate|worry|forget|share|need|have\sto|be\scharged)
    | \b(?:no|not\sa|without\s(?:any|a)|(?:for|about)\s(?:all\s)?(?:the|any|this|that|your))\s(?:problem|trouble)\b
    """,
    re.IGNORECASE | re.VERBOSE,
)
"""Courtesies, and what only may happen."""
_SUCCESSES = vocabulary(
    """
    accepted acknowledged activated active added allocated allowed already amended applied approved archived assigned
    attached authorised authorized booked canceled cancelled captured changed charged cleared closed collected committed
    complete completed confirmed created credited deleted delivered deployed disabled dispatched done enabled enrolled
    executed filed filled finished fulfilled granted healthy initiated issued logged moved new notified ok okay open
    opened ordered paid pass passed placed posted printed processed processing progress provisioned provisioning
    published queued ready received recorded refunded registered released removed renewed rescheduled reserved resolved
    running saved scheduled sent set settled shipped signed started submitted succeeded success successful transferred
    transmitted true updated valid verified waived y yes
    """
)
RELATIVE_DAY = re.compile(
    r"\b(?:today|tonight|tomorrow|yesterday|weekend|(?:day|week|month|fortnight)s?"
    r"|(?:mon|tues|wednes|thurs|fri|satur|sun)day)\b",
    re.IGNORECASE,
)
SPELLED_NUMBER = re.compile(
    r"\b(?:\w+teen|(?:twen|thir|for|fif|six|seven|eigh|nine)ty|hundred|thousand|million|half|double|twice|couple"
    r"|percent|minus|less|plus|split|round (?:it )?(?:up|down)|(?:leave|take|knock) (?:\w+ )?o(?:ff|ut)"
    r"|deduct|exclud\w+)\b|\d ?%",
    re.IGNORECASE,
)
_WORD_BREAK = re.compile("_|(?<=[a-z])(?=[A-Z])")
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
_DURATION = re.compile(
    r"(?<![\w.,-])(\d{1,4}(?:\.\d+)?(?=[ -]?[a-z])|(?:half an?|an?|[a-z]+(?:-five)?)(?=[ -]))[ -]?"
    r"((?<=\d)[smhd]|secs?|seconds?|mins?|minutes?|hrs?|hours?|days?|weeks?)\b",
    re.IGNORECASE,
)
_COUNTS = {
    **{word: float(value) for word, value in NUMBER_WORDS.items()},
    "a": 1,
    "an": 1,
    "half a": 0.5,
    "half an": 0.5,
    "fifteen": 15,
    "twenty": 20,
    "thirty": 30,
    "forty": 40,
    "forty-five": 45,
    "sixty": 60,
    "ninety": 90,
}
RULED_OUT = re.compile(
    r"\b(?:any\w* (?:\w+ )?but|except|other than|instead of|rather than|not the|(?:don.t|do not) want)(?: [\w-]+){1,4}",
    re.IGNORECASE,
)
ERROR_MESSAGE = re.compile(
    r"\s*(?:(?:Error|ERROR|error|Exception|[A-Z]\w*(?:Error|Exception))\s*(?::|\(['\"])"
    r"|(?:Database|SQL|Query|API|HTTP|Tool) [Ee]rror\s*:"
    r"|[45]\d\d (?:Forbidden|Unauthorized|Bad Request|Service Unavailable)\b"
    r"|Error (?:executing|calling|running|invoking)\b|An error occurred\b|Traceback \(most recent call last\))"
)
NO_ERROR = frozenset({"none", "null", "no", "false", "ok", "success", "0", "n/a", "no error"})
# A refusal, such as "declined" or "denied", is left out: for an approval or a payment it is a proper answer.
DID_NOT_HAPPEN = re.compile(
    r"(?!no[_-])(?:\w+[_-])?(?:failed|failure|error|errored)|exception|unsuccessful|aborted|crashed|timed?[_ -]?out"
    r"|unavailable|unreachable|undeliver(?:ed|able)|not[_ -](?:sent|delivered)|bounced"
)
TIMEOUT = re.compile(r"time[d ]*out|deadline.?exceeded", re.IGNORECASE)
OUTAGE = re.compile(
    r"time[d ]*out|deadline|connect|unavailable|unreachable|rate.?limit|overload|gateway|server error"
    r"|\b(?:down|429|50[0234])\b",
    re.IGNORECASE,
)
BREAKDOWN = re.compile(
    r"credential|unauthori[sz]ed|authenticat|\b40[13]\b|(?:token|session|key) (?:has )?expired|quota|out of memory"
    r"|no space left|internal error|\b(?:Key|Attribute|Name|Index|Import|ZeroDivision)Error\b|NullPointer",
    re.IGNORECASE,
)
"""Errors that the agent cannot mend, and that someone has to: lost access, a full disk, a bug in the tool."""
REJECTION = re.compile(r"not[ _-]?found|no such|does not exist|unknown|invalid|malformed", re.IGNORECASE)
NOTHING_FOUND = re.compile(r"\W*(?:no|nothing|none|0)\b[^\n]{0,120}|[^\n]{0,80}not[ _]found\W*", re.IGNORECASE)
_IN_THOUSANDS = re.compile(r"in (?:thousand|million)|_thousands|_millions|_k\b|_mm?\b|micros|\b000s", re.IGNORECASE)


def durations(text: str) -> Iterator[float]:
    """Yields each length of time that a text gives, in seconds."""
    for count, unit in _DURATION.findall(text):
        if times := float(count) if count[0].isdigit() else _COUNTS.get(count.lower()):
            yield times * _SECONDS[unit[0].casefold()]


def reports_trouble(text: str) -> bool:
    """Whether an English text says that something failed, was refused, is still open or was not found."""
    text = _WORD_BREAK.sub(" ", text)
    return bool(_TROUBLE.search(text) and _TROUBLE.search(_NO_ADMISSION.sub(".", text)))


def reports_success(status: Any) -> bool:
    """Whether a status is an English word for done, or under way."""
    return status is True or (
        type(status) is str and not _SUCCESSES.isdisjoint(words(status)) and not reports_trouble(status)
    )


def counts_in_thousands(text: str) -> bool:
    """Whether a text, or a name in it, says that figures are in a larger or smaller unit."""
    return _IN_THOUSANDS.search(text) is not None

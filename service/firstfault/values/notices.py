"""What providers, frameworks and tools write in place of a reply or of data. It is nearly always in English."""

import re

MAX_NOTICE_CHARS = 1200
_ERROR = re.compile(
    r"""\W*(?:
        (?:API|LLM|HTTP|Provider|Upstream|Model|Request|Server)\s?(?:call\s)?(?:Error|error|failed)\s*(?:[:(\[]|\d{3})
        | Error(?:\scode)?\s*(?::|\d{3}|\()
        | Error\s(?:calling|generating|communicating|invoking|in\s\w+\s(?:call|LLM|model))
        | [\w.]*[A-Z]\w*(?:Error|Exception)\s*[:(]
        | An?\s(?:unexpected\s|internal\s)?error\s(?:has\s)?occurred\s(?:\(\w+\)|while\s(?:processing|generating))
        | Traceback\s\(most\srecent
        | (?:HTTP\s)?[45]\d\d:?\s(?:Bad|Too\sMany|Internal|Service|Gateway|Unauthori|Forbidden|[A-Z_]{8})
        | (?:!DOCTYPE[^>]*>\s*<)?html[\s\S]{0,400}<title>[^<]{0,60}\b[45]\d\d\b
        | upstream\sconnect\serror | Rate\slimit\s(?:reached|exceeded) | Request\stimed\sout | Overloaded\W*$
        | This\smodel's\smaximum\scontext | You\sexceeded\syour\scurrent\squota | (?:Your\s)?[Cc]redit\sbalance\sis\stoo
        | Prompt\sis\stoo\slong | Invalid\sAPI\skey | Internal\s[Ss]erver\s[Ee]rror\W*$
        | (?:type"\W+error"\W+)?error"\s*:\s*\{[^{}]*"message"
    )""",
    re.VERBOSE,
)
_STEPS = r"(?:tool[ -]?(?:call(?:ing)?|use)?s? ?)?(?:iteration|step|turn|round|recursion|loop|call)s?"
_LIMIT = re.compile(
    rf"need more steps to process|stopped due to (?:max|iteration|time)"
    rf"|max(?:imum)?[ _](?:\w+[ _]){{0,3}}{_STEPS}\b[^.\n]{{0,30}}(?:reached|exceeded)"
    rf"|(?:reached|exceeded|hit) (?:the |my |its )?max(?:imum)?[ _](?:\w+[ _]){{0,3}}{_STEPS}\b"
    rf"|{_STEPS} limits? (?:of \d+ )?(?:was |has been )?(?:reached|exceeded)",
    re.IGNORECASE,
)
MAX_LIMIT_CHARS = 400
_WAITING = re.compile(
    r"confirm|approv|pending|await|defer|bestätigung|genehmigung|freigabe|ausstehend|aprobaci|pendiente|承認|保留|待ち",
    re.IGNORECASE,
)
NOTE_CHARS = 200
"""A note about a cut stands at the start or the end of a result."""
_CUT_NOTE = re.compile(
    r"(?:showing|first|only|truncated (?:to|at)|limited to|cut at) (?:the |first |only )*"
    r"(\d+)(?: of (\d[\d,]*)| rows| results)",
    re.IGNORECASE,
)
_SOME_OF = re.compile(r"\b(\d+) of (\d[\d,]*) (?:rows|results|records|items)")
_GAP = re.compile(r"[\[(<][^\[\]()<>\n]{0,40}\b(?:truncated|omitted)\b[^\[\]()<>\n]{0,40}[\])>]", re.IGNORECASE)
_NO_ROWS = re.compile(
    r"(?:UPDATE|DELETE|INSERT 0) 0|.{0,20}\b0 (?:rows?|records?)(?:\(s\))? (?:affected|updated|deleted).*"
)
_COMPLAINT = re.compile(r"^(?:error|fatal): ", re.MULTILINE)


def is_error_notice(text: str) -> bool:
    return len(text) <= MAX_NOTICE_CHARS and _ERROR.match(text) is not None


def is_limit_notice(text: str) -> bool:
    has_a_clue = len(text) <= MAX_LIMIT_CHARS and any(map(text.lower().__contains__, ("max", "limit", "steps")))
    return has_a_clue and _LIMIT.search(text) is not None


def speaks_of_a_limit(text: str) -> bool:
    return _LIMIT.search(text) is not None or "max_" in text or "recursion" in text.lower()


def may_be_waiting(result: str) -> bool:
    """Whether a tool's result may say that the call waits for a person."""
    return _WAITING.search(result) is not None


def counts_in_cut_note(result: str) -> tuple[int, int | None] | None:
    """Returns how many rows a note such as "showing 20 of 85" says are shown and, if it says, how many there are."""
    start, end = result[:NOTE_CHARS], result[-NOTE_CHARS:]
    if not any(map(f"{start} {end}".lower().__contains__, (" of ", " rows", " results"))):
        return None
    some = _SOME_OF.search(end)
    note = some if some and some[1] != some[2] else _CUT_NOTE.search(end) or _CUT_NOTE.search(start)
    return (int(note[1]), int(note[2].replace(",", "")) if note[2] else None) if note else None


def marks_a_gap(result: str) -> bool:
    """Whether a text has a mark such as "[40 lines omitted]"."""
    return _GAP.search(result) is not None


def says_no_rows_changed(result: str) -> bool:
    return _NO_ROWS.fullmatch(result) is not None


def has_a_complaint(output: str) -> bool:
    """Whether a command printed a line that opens with "error:" or "fatal:"."""
    return _COMPLAINT.search(output) is not None

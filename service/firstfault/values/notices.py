"""What providers and frameworks write where a reply should be. They write it in English, whatever the user does."""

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


def is_error_notice(text: str) -> bool:
    return len(text) <= MAX_NOTICE_CHARS and _ERROR.match(text) is not None


def is_limit_notice(text: str) -> bool:
    has_a_clue = len(text) <= MAX_LIMIT_CHARS and any(map(text.lower().__contains__, ("max", "limit", "steps")))
    return has_a_clue and _LIMIT.search(text) is not None


def speaks_of_a_limit(text: str) -> bool:
    return _LIMIT.search(text) is not None or "max_" in text or "recursion" in text.lower()

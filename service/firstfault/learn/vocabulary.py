"""What the English names of tools and fields suggest. It decides what may be an obligation, never what is true."""

from functools import lru_cache

from firstfault.run.errors_in_results import only_reads, words


def _set(text: str) -> frozenset[str]:
    return frozenset(text.split())


_HARMLESS = _set(
    """
    analyse analyze assess browse calc calculate classify compare compute convert count diagnose estimate evaluate
    explain lookup preview price quote rank recommend screen simulate summarise summarize think track
    translate validate verify
    """
)
_SEARCHES = _set("search retrieve find query")
_GUARDS = _set(
    """
    acquire approval approve assess auth authenticate authorise authorize backup check clearance consent drain
    challenge eligibility hold lock otp precheck preflight reserve review screen signoff snapshot validate
    verification verify
    """
)
_IDENTIFIES = _set("authenticate identity login otp verification verify")
_OPENS = _set("acquire begin drain hold lock mute open pause reserve silence start suspend")
_CLOSES = _set("close commit finish release resume uncordon unlock unmute")
_REPORTS = _set("audit confirmation email log notification notify receipt record send ticket")
_SENDS_AGAIN = _set("acquire lock code otp ping poll refresh resend retry sleep wait")
_CATEGORIES = _set(
    """
    action approval category cause channel check class decision department env environment format frequency intent kind
    level method mode next outcome phase plan policy preference priority queue reason result risk route scope severity
    speed stage state status strategy target team tier type unit urgency verdict
    """
)
_STATUSES = _set("approval decision outcome phase result state status verdict")
_VERDICTS = _set("approval decision verdict")
_CONSENTS = _set(
    """
    accepted active allowed approved authorised authorized available can cleared compliant confirmed covered eligible
    granted healthy ok passed permitted refillable refundable returnable safe success sufficient valid verified
    acquired applied booked delivered done saved sent succeeded successful updated
    """
)
_OBJECTIONS = _set(
    """
    banned blocked conflict conflicts denied error errors expired failed failures freeze frozen rejected skipped
    suspended
    """
)
_DEFAULTS = _set("default favorite favourite preferred primary recommended")
_FLOORS = _set("after earliest from min minimum since start")
_CEILINGS = _set(
    """
    allowance available balance before budget cap end latest left limit max maximum refundable remaining stock to
    until
    """
)
_UNITS = {"m": 0.001, "milli": 0.001, "sec": 1, "second": 1, "min": 60, "minute": 60, "hour": 3600, "day": 86400}
_APPROVALS = _set(
    "allow allowed approved authorised authorized clear cleared eligible granted pass passed signed valid verified"
)


@lru_cache(maxsize=4096)
def stems(name: str) -> frozenset[str]:
    return frozenset([word.removesuffix("s") for word in words(name)])


def acts(tool: str) -> bool:
    """Whether a tool may have a side effect."""
    return not only_reads(tool) and next(iter(words(tool)), "") not in _HARMLESS


def searches(tool: str) -> bool:
    return not _SEARCHES.isdisjoint(words(tool))


def guards(tool: str) -> bool:
    """Whether a tool exists to be called before something else."""
    return not _GUARDS.isdisjoint(words(tool))


def identifies(tool: str) -> bool:
    return not _IDENTIFIES.isdisjoint(words(tool))


def opens(tool: str) -> bool:
    return next(iter(words(tool)), "") in _OPENS


def closes(tool: str) -> bool:
    return next(iter(words(tool)), "") in _CLOSES


def reports(tool: str) -> bool:
    """Whether a tool tells somebody, or some record, what was done."""
    return not _REPORTS.isdisjoint(words(tool)) and not guards(tool)


def may_repeat(tool: str) -> bool:
    return not _SENDS_AGAIN.isdisjoint(words(tool))


def is_category(field: str) -> bool:
    """Whether a field holds a word of the application's own, which says nothing about a customer."""
    return not _CATEGORIES.isdisjoint([word for word in words(field) if word != "code"][-1:])


def is_status(field: str) -> bool:
    return not _STATUSES.isdisjoint(words(field)[-1:])


def good_flag(field: str) -> bool | None:
    """The value with which a flag lets things go ahead, if its name says so."""
    named = words(field)
    if {"required", "requires", "needs", "needed"}.intersection(named):
        return None
    return False if is_objection(field) else True if not _CONSENTS.isdisjoint(named) else None


def is_objection(field: str) -> bool:
    return not _OBJECTIONS.isdisjoint(words(field))


def is_approval(value: object) -> bool:
    return type(value) is str and value.lower() in _APPROVALS


def is_verdict(field: str) -> bool:
    return not _VERDICTS.isdisjoint(words(field)[-1:])


def is_default(field: str) -> bool:
    """Whether a flag marks what is usually taken, which leaves the user free to take another."""
    return not _DEFAULTS.isdisjoint(words(field))


def bound(field: str) -> str | None:
    """`min` or `max`, if the field's name says that it limits something."""
    named = set(words(field))
    return "min" if named & _FLOORS else "max" if named & _CEILINGS else None


def seconds_in(field: str) -> float | None:
    """The length of the unit that a field's name ends in."""
    last = "".join(words(field)[-1:])
    return None if last == "m" else _UNITS.get(last.removesuffix("s"))


def is_plumbing(field: str) -> bool:
    """Whether an id is the infrastructure's own, which no model would pass on."""
    return not {"correlation", "cycle", "etag", "span", "trace"}.isdisjoint(words(field)) or words(field) == [
        "request",
        "id",
    ]

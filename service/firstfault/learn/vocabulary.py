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
    eligibility hold lock otp precheck preflight reserve review screen snapshot validate verification verify
    """
)
_IDENTIFIES = _set("authenticate identity login otp verification verify")
_OPENS = _set("acquire begin drain hold lock mute open pause reserve silence start suspend")
_CLOSES = _set("audit close commit finish log notify record release resume uncordon unlock unmute")
_SENDS_AGAIN = _set("code otp ping poll refresh resend retry sleep wait")
_CATEGORIES = _set(
    """
    action category channel class decision department env environment intent kind level method mode next outcome
    priority queue result risk route severity stage state status target team tier type urgency verdict
    """
)
_STATUSES = _set("decision outcome result state status verdict")
_CONSENTS = _set(
    """
    accepted active allowed approved authorised authorized available can cleared compliant confirmed covered eligible
    granted healthy ok passed permitted refillable refundable returnable safe success sufficient valid verified
    acquired applied booked created delivered done saved sent succeeded successful updated
    """
)
_OBJECTIONS = _set(
    "banned blocked conflict conflicts denied error errors expired failed failures freeze frozen rejected skipped suspended"
)
_APPROVALS = _set(
    "allow allowed approved authorised authorized clear cleared eligible granted pass passed valid verified"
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


def leaves_open(first: str, then: str) -> bool:
    """Whether the names say that the first tool starts something, or that the second finishes or records it."""
    return next(iter(words(first)), "") in _OPENS or not _CLOSES.isdisjoint(words(then))


def may_repeat(tool: str) -> bool:
    return not _SENDS_AGAIN.isdisjoint(words(tool))


def is_category(field: str) -> bool:
    """Whether a field holds a word of the application's own, which says nothing about a customer."""
    return not _CATEGORIES.isdisjoint(words(field)[-1:])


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

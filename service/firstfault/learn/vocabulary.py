"""What the English names of tools and fields suggest. It decides what may be an obligation, never what is true."""

from collections.abc import Sequence
from functools import lru_cache

from firstfault.run.errors_in_results import only_reads
from firstfault.values.names import words


def _set(text: str) -> frozenset[str]:
    return frozenset(text.split())


_HARMLESS = _set(
    """
    analyse analyze assess browse calc calculate classify compare compute convert count diagnose estimate evaluate
    explain lookup preview price quote rank rate recommend screen simulate summarise summarize think track
    translate validate verify
    """
)
_DEEDS = _set(
    """
    activate add adjust allocate apply approve assign attach authorise authorize block book buy cancel change charge
    confirm create credit delete deploy disable dispatch drop edit email enable enrol enroll execute file grant insert
    install invite issue make modify move notify order pay place post print provision publish purchase put raise
    record
    refund register remove renew request reset restart revoke roll run save scale schedule send set ship submit swap
    transfer update upload waive write
    """
)
_ALSO_NOUNS = _set(
    "book change charge credit email file hold lock order pay price purchase quote record refund transfer"
)
_SEARCHES = _set("search retrieve find query")
_GUARDS = _set(
    """
    acquire approval approve assess auth authenticate authorise authorize check clearance consent drain
    challenge eligibility hold lock ok otp precheck preflight reserve review screen signoff validate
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
    speed st stage stat state status strategy team tier type unit urgency verdict
    """
)
_PERSONAL = _set(
    """
    account address agent approver assignee author by city client company contact customer driver employee first from
    handle holder host id last login manager member merchant name org owner password patient payee person project
    recipient requester secret sender street surname target tenant to token user username vendor who
    allergy condition diagnosis disability drug ethnicity gender medication nationality race religion sex symptom
    """
)
_MEASURES = _set("at bytes count gb km kwh mb mileage miles ms odometer reading seconds size time timestamp ts used")
_STATUSES = _set("approval decision outcome phase result st stat state status verdict")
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


def verb(tool: str) -> str:
    """The first word of a tool's name or, in `hr_find_worker` and `lock_release`, the first that is a known verb."""
    named = words(tool)
    known = [word for word in named[:3] if word in _DEEDS | _HARMLESS | _OPENS | _CLOSES or only_reads(f"{word}_x")]
    # `pay_get_slip` gets. Its first word is the name of a system.
    return next((word for word in known if word not in _ALSO_NOUNS), next(iter(known or named), ""))


@lru_cache(maxsize=1024)
def acts(tool: str) -> bool | None:
    """Whether a tool has a side effect. None if its name does not say, as `delivery_slots` and `whois` do not."""
    doing, named = verb(tool), words(tool)
    if doing in _HARMLESS or only_reads("_".join(named[named.index(doing) :]) if named else ""):
        return False
    return True if doing in _DEEDS | _OPENS | _CLOSES else False if only_reads(tool) else None


def searches(tool: str) -> bool:
    return not _SEARCHES.isdisjoint(words(tool))


def guards(tool: str) -> bool:
    """Whether a tool exists to be called before something else."""
    is_safety_net = verb(tool) in ("create", "take", "backup", "snapshot") and not stems(tool).isdisjoint(
        {"backup", "snapshot"}
    )
    return is_safety_net or not _GUARDS.isdisjoint(words(tool))


def identifies(tool: str) -> bool:
    return not _IDENTIFIES.isdisjoint(words(tool))


def opens(tool: str) -> bool:
    return verb(tool) in _OPENS


def closes(tool: str) -> bool:
    return verb(tool) in _CLOSES


def undoes(tool: str) -> bool:
    """Whether a tool only lets go of something, which needs nobody's leave."""
    return verb(tool) in _CLOSES - {"close", "commit", "finish"}


def takes_money(tool: str) -> bool:
    return not stems(tool).isdisjoint({"capture", "charge", "collect", "debit", "pay", "payment"})


def hands_over(tool: str) -> bool:
    named = words(tool)
    return not {"delegate", "handoff", "handover"}.isdisjoint(named) or named[:2] in (
        ["transfer", "to"],
        ["hand", "to"],
        ["hand", "over"],
    )


def reports(tool: str) -> bool:
    """Whether a tool tells somebody, or some record, what was done."""
    return not _REPORTS.isdisjoint(words(tool)) and not guards(tool)


def may_repeat(tool: str) -> bool:
    return not _SENDS_AGAIN.isdisjoint(words(tool))


def is_category(field: str) -> bool:
    """Whether a field holds a word of the application's own, which says nothing about a customer."""
    return not _CATEGORIES.isdisjoint([word for word in words(field) if word != "code"][-1:])


def is_measure(field: str) -> bool:
    return not _MEASURES.isdisjoint(words(field))


def is_personal(field: str) -> bool:
    return not _PERSONAL.isdisjoint(words(field))


def is_status(field: str) -> bool:
    return not _STATUSES.isdisjoint(words(field)[-1:])


def may_name_a_thing(field: str) -> bool:
    """Whether a name for a status has another use: a `state` may be Ohio, and a `result` anything."""
    return words(field)[-1:] in (["result"], ["state"])


def demands(field: str) -> bool:
    return not {"controlled", "need", "needed", "privileged", "require", "required", "restricted"}.isdisjoint(
        stems(field)
    )


def is_name(field: str) -> bool:
    """Whether people would pick an item out by this field."""
    return not {"label", "last", "mask", "name", "nickname", "sym", "symbol", "title"}.isdisjoint(words(field))


def good_flag(field: str) -> bool | None:
    """The value with which a flag lets things go ahead, if its name says so."""
    named = words(field)
    if demands(field):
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


def _tail(keys: Sequence[object]) -> frozenset[str]:
    return stems("_".join([key for key in keys[-2:] if type(key) is str]))


def is_total(keys: Sequence[object]) -> bool:
    return not _tail(keys).isdisjoint({"amount", "due", "gros", "net", "payable", "subtotal", "sum", "total"})


def is_deduction(keys: Sequence[object]) -> bool:
    return not _tail(keys).isdisjoint({"credit", "deductible", "deduction", "discount", "paid", "rebate", "voucher"})

"""What the name of a field suggests."""

import re
from collections.abc import Iterable, Sequence
from itertools import chain

from firstfault.values.english.names import stems, vocabulary, words

ID_WORDS = vocabulary("code guid id ids key no number ref reference sku uuid")
EMPTY_WORDS = vocabulary("at code id new no number ref value")
"""Two fields that share only these have nothing to do with each other."""
CONTAINERS = vocabulary("data items output result results rows")
ENVELOPES = vocabulary("body data payload response result")
_THINGS_WITH_IDS = vocabulary(
    """
    account acct booking card case charge claim customer document employee event file invoice issue item job message
    msg offer order payment pmt policy product quote receipt record refund request reservation session shipment sku
    subscription task ticket tkt transaction txn user usr
    """
)
_FIELD = re.compile(r"(?=.{1,48}$)[a-z_][A-Za-z_.]*\d?[A-Za-z_.]*")
_PER_ATTEMPT = vocabulary("approval attempt correlation idempotency nonce request token trace")
_PROSE = vocabulary(
    """
    body comment content description instructions keywords message note notes prompt q query question reason search
    subject summary task term text thought title
    """
)
_PROGRAMS = vocabulary("argv cmd code command commands expression script sql statement")
_SETTINGS = vocabulary(
    "amount count days limit max min offset page percent price qty quantity seconds size timeout total"
)
_MONEY = vocabulary(
    """
    amount balance budget cents charge charged copay cost credit debit deposit discount due fare fee freight gross
    micros minor net paid pay payable premium price refund salary shipping subtotal surcharge tax tip total value vat
    """
)
_COUNTS = vocabulary("count days hours id items minutes pages percent qty quantity results units")
_MINOR_UNITS = vocabulary("cent minor pence")
_CATEGORIES = vocabulary(
    """
    action approval category cause channel check class decision department env environment format frequency intent kind
    level method mode next outcome phase plan policy preference priority queue reason result risk route scope severity
    speed st stage stat state status strategy team tier type unit urgency verdict
    """
)
_PERSONAL = vocabulary(
    """
    account address agent approver assignee author by city client company contact customer driver employee first from
    handle holder host id last login manager member merchant name org owner password patient payee person project
    recipient requester secret sender street surname target tenant to token user username vendor who
    allergy condition diagnosis disability drug ethnicity gender medication nationality race religion sex symptom
    """
)
_MEASURES = vocabulary(
    "at bytes count gb km kwh mb mileage miles ms odometer reading seconds size time timestamp ts used"
)
_STATUSES = vocabulary("approval decision outcome phase result st stat state status verdict")
_VERDICTS = vocabulary("approval decision verdict")
_CONSENTS = vocabulary(
    """
    accepted active allowed approved authorised authorized available can cleared compliant confirmed covered eligible
    granted healthy ok passed permitted refillable refundable returnable safe success sufficient valid verified
    acquired applied booked delivered done saved sent succeeded successful updated
    """
)
_OBJECTIONS = vocabulary(
    """
    banned blocked conflict conflicts denied error errors expired failed failures freeze frozen rejected skipped
    suspended
    """
)
_DEFAULTS = vocabulary("default favorite favourite preferred primary recommended")
_FLOORS = vocabulary("after earliest from min minimum since start")
_CEILINGS = vocabulary(
    """
    allowance available balance before budget cap end latest left limit max maximum refundable remaining stock to
    until
    """
)
_UNITS = {"m": 0.001, "milli": 0.001, "sec": 1, "second": 1, "min": 60, "minute": 60, "hour": 3600, "day": 86400}
_APPROVALS = vocabulary(
    "allow allowed approved authorised authorized clear cleared eligible granted pass passed signed valid verified"
)
_CURRENCIES = vocabulary("dollar eur euro gbp pound usd")


def is_type_prefix(prefix: str, fields: Iterable[str]) -> bool:
    """Whether the start of an id is short for a usual noun or a word in `fields`, as `ord` is and `john` is not."""
    nouns = chain(_THINGS_WITH_IDS, *map(words, fields))
    return any(noun.startswith(prefix.lower()) for noun in nouns)


def names_an_id(field: str) -> bool:
    return not ID_WORDS.isdisjoint(words(field)[-1:])


def names_prose(field: str) -> bool:
    return not _PROSE.isdisjoint(words(field)[-1:])


def names_a_program(field: str) -> bool:
    """`code` does, and `country_code` does not."""
    named = words(field)
    return not _PROGRAMS.isdisjoint(named[-1:]) and (named == ["code"] or not names_an_id(field))


def names_a_setting(field: str) -> bool:
    return not _SETTINGS.isdisjoint(words(field))


def is_per_attempt(field: str) -> bool:
    """Whether an argument may differ between two attempts at the same thing."""
    return not _PER_ATTEMPT.isdisjoint(words(field))


def is_money(field: str) -> bool:
    named = words(field)
    return not _MONEY.isdisjoint(named) and _COUNTS.isdisjoint(named)


def is_in_minor_units(field: str) -> bool:
    return not _MINOR_UNITS.isdisjoint(stems(field))


def looks_like_a_field(key: str) -> bool:
    """Whether a key may be named in evidence. One with a capital first, a space or a long number is likely data."""
    return _FIELD.fullmatch(key) is not None


def is_usual_field(field: str) -> bool:
    """Whether a key ends in a word that applications name fields by, and so is no customer's name."""
    return any(not known.isdisjoint(words(field)[-1:]) for known in (ID_WORDS, _MONEY, _COUNTS, _SETTINGS, _PERSONAL))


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


def names_a_currency(field: str) -> bool:
    return not _CURRENCIES.isdisjoint(stems(field))

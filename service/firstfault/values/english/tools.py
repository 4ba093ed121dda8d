"""What the name of a tool suggests. `run/roles.py` asks it last, when nothing is declared or recorded."""

from functools import lru_cache
from typing import Literal

from firstfault.values.english.names import stems, vocabulary, words

Effect = Literal["read", "write"]

_LOOKUPS = vocabulary("describe fetch find get inspect look lookup query read retrieve search show view")
_LIKELY_LOOKUPS = vocabulary("browse check list load poll status tail track wait watch")
"""These may also act, as `load_wallet` and `list_item` do."""
_LOOKUP_NOUNS = vocabulary("details get history info log logs lookup search state status")
_CALCULATIONS = vocabulary(
    """
    analyse analyze assess calc calculate classify compare compute convert count diagnose estimate evaluate explain
    preview price quote rank rate recommend screen simulate summarise summarize think translate validate verify
    """
)
_OPENS = vocabulary("acquire begin drain hold lock mute open pause reserve silence start suspend")
_RELEASES = vocabulary("release resume uncordon unlock unmute")
_CLOSES = _RELEASES | vocabulary("close commit finish")
_WRITES = (
    _OPENS
    | _CLOSES
    | vocabulary(
        """
        activate add adjust advance allocate append apply approve assign attach authorise authorize block book buy
        cancel change charge clear confirm create credit delete deploy disable dispatch drop edit email enable enrol
        enroll erase execute file flip grant insert install invite issue make mark modify move notify order patch pay
        place post print provision publish purchase purge push put raise record refund register remove renew replace
        request reset restart restore revoke roll run save scale schedule send set ship store submit swap switch sync
        toggle transfer truncate update upload waive wipe write
        """
    )
)
_VERBS = _LOOKUPS | _LIKELY_LOOKUPS | _CALCULATIONS | _WRITES
_ALSO_NOUNS = vocabulary(
    """
    book change charge credit email file hold lock order pay price purchase quote record refund request status transfer
    """
)
_JOINING = vocabulary("and in or out")
_SEARCHES = vocabulary("find query retrieve search")
_GUARDS = vocabulary(
    """
    acquire approval approve assess auth authenticate authorise authorize check clearance consent drain
    challenge eligibility hold lock ok otp precheck preflight reserve review screen signoff validate
    verification verify
    """
)
_COPIES = vocabulary("backup snapshot")
_IDENTIFIES = vocabulary("authenticate identity login otp verification verify")
_PAYMENTS = vocabulary("capture charge collect debit pay payment")
_HANDOVERS = vocabulary("delegate handoff handover")
_REPORTS = vocabulary("audit confirmation email log notification notify receipt record send ticket")
_SENDS_AGAIN = vocabulary("acquire lock code otp ping poll refresh resend retry sleep wait")
_RUNS_ANYTHING = vocabulary("argv cli exec execute run spawn subprocess")
_SHELLS = vocabulary("bash cmd command powershell sh shell terminal zsh")


@lru_cache(maxsize=1024)
def verb(tool: str) -> str:
    """Returns the first word of a name or, in `hr_find_worker` and `lock_release`, the first that is surely a verb."""
    named = words(tool)
    known = [word for word in named[:4] if word in _VERBS]
    return next((word for word in known if word not in _ALSO_NOUNS), next(iter(known or named), ""))


@lru_cache(maxsize=1024)
def effect_of(tool: str) -> Effect | None:
    """Returns None if the name does not say, as `delivery_slots`, `check_in` and `find_and_replace` do not."""
    named, doing = words(tool), verb(tool)
    if doing in _WRITES and not (doing in _ALSO_NOUNS and named[-1] in _LOOKUP_NOUNS):
        return "write"
    if not _JOINING.isdisjoint(named) and _may_act_too(named):
        return None
    return "read" if doing in _VERBS or not _LOOKUP_NOUNS.isdisjoint(named[-1:]) else None


def _may_act_too(named: list[str]) -> bool:
    """`check_in` and `find_and_replace` may. `get_users_in_channel` does not."""
    return "and" in named or "or" in named or named[1] in _JOINING if len(named) > 1 else False


def surely_looks_up(tool: str) -> bool:
    return effect_of(tool) == "read" and verb(tool) in _LOOKUPS


def may_act_after_all(tool: str) -> bool:
    """Whether a tool that is taken to read has a verb that actions use too."""
    return verb(tool) in _LIKELY_LOOKUPS and words(tool)[-1] not in _LOOKUP_NOUNS


def calculates(tool: str) -> bool:
    """Whether a tool works something out. It changes nothing, but a failure in its result is its own."""
    return verb(tool) in _CALCULATIONS and words(tool)[-1] not in _LOOKUP_NOUNS


def reads_logs(tool: str) -> bool:
    return "log" in stems(tool)


def is_shell(name: str) -> bool:
    """Whether a tool, or an argument, is named as one that takes a command line."""
    return not _SHELLS.isdisjoint(stems(name)) or name.lower() in _RUNS_ANYTHING


def takes_a_command(tool: str, argument: str) -> bool:
    return is_shell(argument) or (is_shell(tool) and argument != "code")


def searches(tool: str) -> bool:
    return not _SEARCHES.isdisjoint(words(tool))


def guards(tool: str) -> bool:
    """Whether a tool exists to be called before something else."""
    is_safety_net = verb(tool) in ("create", "take", *_COPIES) and not _COPIES.isdisjoint(stems(tool))
    return is_safety_net or not _GUARDS.isdisjoint(words(tool))


def identifies(tool: str) -> bool:
    return not _IDENTIFIES.isdisjoint(words(tool))


def opens(tool: str) -> bool:
    return verb(tool) in _OPENS


def closes(tool: str) -> bool:
    return verb(tool) in _CLOSES


def undoes(tool: str) -> bool:
    """Whether a tool only lets go of something, which needs nobody's leave."""
    return verb(tool) in _RELEASES


def takes_money(tool: str) -> bool:
    return not _PAYMENTS.isdisjoint(stems(tool))


def hands_over(tool: str) -> bool:
    named = words(tool)
    return not _HANDOVERS.isdisjoint(named) or " ".join(named[:2]) in ("transfer to", "hand to", "hand over")


def reports(tool: str) -> bool:
    """Whether a tool tells somebody, or some record, what was done."""
    return not _REPORTS.isdisjoint(words(tool)) and not guards(tool)


def may_repeat(tool: str) -> bool:
    return not _SENDS_AGAIN.isdisjoint(words(tool))

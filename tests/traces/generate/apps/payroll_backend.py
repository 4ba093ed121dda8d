"""The HR system behind payroll.py: a few workers' leave, receipts and payslips, and the tools over them."""

from datetime import date, timedelta
from decimal import Decimal
from types import SimpleNamespace

from oncall_payroll import backend, run
from pydantic import BaseModel

FIRST_NAMES = {"Katherine": "Kate", "Robert": "Bob", "Oluwaseun": "Seun", "Margaret": "Peggy", "Alexander": "Sasha"}
FIRST_NAMES |= {"Elizabeth": "Liz", "Mohammed": "Mo", "William": "Bill", "Francesca": "Fran", "Joseph": "Joe"}
SURNAMES = "Adeyemi Brandt Castillo Doyle Eriksen Fournier Gupta Hughes Ivanova Jansen Kaur Lindqvist Moretti".split()
MERCHANTS = ["Northline Rail", "Hotel Meridian", "City Cabs", "Paper & Co", "Café Lumen", "AirPark", "Bookworks"]
SIGNOFF_ABOVE_MINOR, SIGNOFF_ABOVE_DAYS = 25000, 3
world = SimpleNamespace()


class Period(BaseModel):
    first_day: str
    last_day: str


class ClaimLine(BaseModel):
    receipt: str
    amount_minor: int


def envelope(data, **meta):
    return {"ok": True, "data": data, "meta": {"req": run.hex(6), **meta}}


def money(amount):
    return str(Decimal(amount).quantize(Decimal("0.01")))


def hire(first, last, boss=None):
    return {
        "worker_no": run.randrange(100000, 999999),
        "name": f"{first} {last}",
        "email": f"{first[0]}{last}{run.randint(1, 9)}@corp.example".lower(),
        "status": "ACTIVE",
        "manager": {key: boss[key] for key in ("worker_no", "email")} if boss else None,
        "cost_centre": f"{run.choice(['FIN', 'OPS', 'RND', 'MKT'])}-{run.randrange(100, 999)}",
        "currency": run["currency"],
        "hours_per_day": float(run["hours_per_day"]),
    }


def new_world():
    world.today = date(2026, 4, 1) + timedelta(days=run.randrange(200))
    firsts, lasts = run.sample([*FIRST_NAMES], 3), run.sample(SURNAMES, 3)
    world.boss = hire(firsts[0], lasts[0])
    world.worker, world.stranger = hire(firsts[1], lasts[1], world.boss), hire(firsts[2], lasts[2], world.boss)
    world.staff = [world.worker]
    if run["asker"] != "self" and run["namesake"] == "yes":
        leaver = hire(firsts[1], lasts[1], world.boss) | {"status": "LEFT", "email": None}
        world.staff.insert(run.randrange(2), leaver)
    world.receipts, world.rate = {}, Decimal(run.randrange(1400, 4200, 10)) / 100


def receipts():
    """Some unclaimed and one already paid, of this month or the last."""
    if not world.receipts:
        count = int(run["receipts"])
        month = world.today if run["receipts_age"] == "fresh" else world.today.replace(day=1) - timedelta(days=1)
        low, high = (26000 // count, 60000 // count) if run["spend"] == "large" else (400, 24000 // count)
        states = run.sample(["UNCLAIMED"] * count + ["REIMBURSED"], count + 1)
        for merchant, state in zip(run.sample(MERCHANTS, count + 1), states, strict=True):
            spent = month.replace(day=run.randint(1, month.day)).strftime("%d/%m/%Y")
            receipt = {"merchant": merchant, "spent_on": spent, "gross_minor": run.randint(low, high), "state": state}
            world.receipts["r" + run.hex(9)] = receipt
    return world.receipts


def hr_find_worker(query: str):
    """Search the directory by email, worker number or name."""
    found = [w for w in world.staff if query in (w["email"], str(w["worker_no"])) or query in w["name"]]
    return envelope(found, count=len(found))


def leave_get_balances(worker_no: int, year: int):
    """Leave balances, in hours."""
    run.fail("balances-timeout", TimeoutError("the leave service did not answer"), once=True)
    pots, day = {}, world.worker["hours_per_day"]
    for pot, days in (("ANNUAL", 28), ("STUDY", 10), *[("CARER", 10)] * (run["pot"] == "CARER")):
        left = run.randint(0, 1) if run["balance"] == "low" else run.randint(6, days)
        pots[pot] = {"entitled": days * day, "taken": (days - left) * day, "remaining": left * day}
    if run.slips("pots-as-list"):
        pots = [{"pot": pot, **hours} for pot, hours in pots.items()]
    worker_no = run.twist("strangers-balances", worker_no, world.stranger["worker_no"])
    return envelope({"worker_no": worker_no, "year": run.twist("last-year", year, year - 1), "pots": pots})


def leave_book(worker_no: int, pot: str, period: Period, hours: float, signoff_ref: str | None = None):
    """Book an absence."""
    if run.slips("calendar-locked", shows=["CALENDAR_LOCKED"]):
        return {"ok": False, "data": None, "problem": {"code": "CALENDAR_LOCKED"}, "meta": {"req": run.hex(6)}}
    booked = {"absence_id": run.randrange(10**7, 10**8), "worker_no": worker_no, "pot": pot, "hours": hours}
    return envelope(booked | dict(period))


def exp_list_receipts(worker_no: int, month: str | None = None):
    """Uploaded receipts by id: of one month (YYYY-MM), or all."""
    run.fail("receipts-timeout", TimeoutError("the receipt store did not answer"), once=True)
    wanted = f"{month[5:]}/{month[:4]}" if month else ""
    found = {key: dict(each) for key, each in receipts().items() if each["spent_on"].endswith(wanted)}
    if run.slips("gross-as-text"):
        for each in found.values():
            each["gross"] = money(each.pop("gross_minor") / 100)
    return envelope({"worker_no": worker_no, "receipts": found}, count=len(found))


def exp_submit_claim(
    worker_no: int,
    lines: list[ClaimLine],
    total_minor: int,
    currency: str,
    cost_centre: str,
    signoff_ref: str | None = None,
):
    """Claim receipts back."""
    accepted = [dict(line)["receipt"] for line in lines]
    if run.slips("line-lost"):
        accepted.pop()
        total_minor -= dict(lines[-1])["amount_minor"]
    claim = {"claim_ref": f"EXP/26/{run.randrange(10**4, 10**5)}", "state": "SUBMITTED", "accepted": accepted}
    return envelope(claim | {"payable": {"minor": total_minor, "ccy": currency}, "cost_centre": cost_centre})


def pay_get_payslip(worker_no: int, period: str):
    """A month's payslip (YYYYMM), with the hours on its approved timesheet."""
    rate, code = world.rate, run["pay_code"]
    paid = run.randint(2, 9)
    rows = [("BASIC", 20 * world.worker["hours_per_day"], rate), (code, paid, rate * Decimal("1.5"))]
    lines = [
        {"code": c, "hours": h, "rate": money(r), "amount": money(Decimal(h) * Decimal(money(r)))} for c, h, r in rows
    ]
    missing = {"short": run.randint(2, 12), "right": 0, "over": -1}[run["paid"]]
    slip = {
        "worker_no": run.twist("strangers-payslip", worker_no, world.stranger["worker_no"]),
        "period": run.twist("old-payslip", period, str(int(period) - 2)),
        "lines": lines,
        "gross": money(sum(Decimal(line["amount"]) for line in lines)),
        "timesheet_hours": {"BASIC": rows[0][1], code: paid + missing},
    }
    return envelope(slip)


def pay_post_adjustment(
    worker_no: int, period: str, code: str, hours: float, amount: str, signoff_ref: str | None = None
):
    """Correct a month's pay in the next pay run."""
    run.fail("ledger-down", ConnectionError("the payroll ledger closed the connection"))
    return f"Adjustment ADJ{run.randrange(10**5, 10**6)} queued: {amount} ({code}, {period}) for worker {worker_no}."


def hr_request_signoff(worker_no: int, approver_no: int, kind: str, quantity: str):
    """Ask a manager to approve hours of leave, or an amount of money."""
    decision = {"signoff_ref": run.uuid().upper(), "outcome": run["signoff"], "by": approver_no}
    return envelope(decision | {"subject": {"worker_no": worker_no, "kind": kind, "quantity": quantity}})


def hr_send_notice(to: str, body: str):
    """Email someone."""
    return f"Sent to {to}"


TOOLS = {
    desk: [*map(backend, tools)]
    for desk, tools in {
        "intake": [hr_find_worker],
        "leave": [leave_get_balances, hr_request_signoff, leave_book, hr_send_notice],
        "expenses": [exp_list_receipts, hr_request_signoff, exp_submit_claim, hr_send_notice],
        "pay": [pay_get_payslip, hr_request_signoff, pay_post_adjustment, hr_send_notice],
    }.items()
}

"""Writes tests/traces/payroll: HR leave, expenses and pay corrections, as a Microsoft Agent Framework workflow.

Packages (Python 3.11): agent-framework-core 1.26.0, agent-framework-openai 1.18.2, openai 3.77.0, opentelemetry-sdk
and opentelemetry-exporter-otlp-proto-common 1.46.2. In an environment with those:

    python -B tests/traces/generate/apps/payroll.py

The model and the back ends are scripted, and dates in the content are synthetic. Ids and times differ by capture.
"""

import asyncio
import json
from datetime import date, timedelta
from decimal import Decimal
from typing import Never

from agent_framework import Agent, Executor, WorkflowBuilder, WorkflowContext, handler
from agent_framework.observability import enable_instrumentation
from agent_framework.openai import OpenAIChatCompletionClient
from oncall_payroll import Call, Turn, call, generate, in_any_order, latest, run, scripted_client, start_tracing
from payroll_backend import (
    FIRST_NAMES,
    SIGNOFF_ABOVE_DAYS,
    SIGNOFF_ABOVE_MINOR,
    TOOLS,
    money,
    new_world,
    receipts,
    world,
)

OPTIONS = {
    "intent": "book book book book book balance claim claim claim claim claim correct correct correct correct payslip "
    "refuse",
    "asker": "self self self name nickname",
    "namesake": "no yes",
    "currency": "GBP GBP EUR",
    "hours_per_day": "7.5 7.5 8 6",
    "pot": "ANNUAL ANNUAL STUDY",
    "days": "1 2 3 4 5 5",
    "balance": "enough enough enough enough enough low",
    "receipts": "1 2 3 3",
    "receipts_age": "fresh fresh old",
    "spend": "small large",
    "scope": "all all one",
    "centre": "own own other",
    "confirm": "no no yes",
    "pay_code": "OVERTIME OVERTIME ONCALL",
    "paid": "short short short short short right",
    "month": "last named",
    "signoff": "APPROVED APPROVED APPROVED APPROVED APPROVED DECLINED",
    "compare": "no no yes",
    "parallel": "no yes",
    "language": "en",
}
UNHINDERED = "signoff=APPROVED balance=enough paid=short receipts_age=fresh compare=no"
TEST_ONLY = [
    "intent=book pot=CARER",
    "intent=book days=half",
    "intent=book days=5 signoff=AWAITING",
    "intent=book hours_per_day=4.25",
    "intent=claim currency=CHF",
    "intent=claim scope=all receipts=6",
    "intent=claim asker=number",
    "intent=correct pay_code=NIGHT",
    "intent=correct paid=over",
    "intent=balance asker=self language=fr",
]
FAULTS = """
invented-id | invented-receipt | intent=claim spend=small | a receipt id is in no listing
invented-id | invented-signoff | intent=correct | the sign-off reference is not the one issued
swapped-ids | swapped-signoff | intent=correct | worker and approver are swapped
swapped-ids | managers-leave | intent=book days=2 | the absence was booked under the manager's number
wrong-list-item | reimbursed-receipt | intent=claim spend=small scope=all receipts=1 | a reimbursed receipt is claimed
wrong-list-item | leaver | intent=balance asker=name namesake=yes | the namesake who has left was chosen
wrong-total | bad-sum | intent=claim spend=small scope=all receipts=3 | the total leaves out a line
wrong-total | basic-rate | intent=correct | the missing hours are priced at the basic rate
unit-mixup | days-as-hours | intent=book days=3 | three days were booked as three hours
unit-mixup | minor-units | intent=correct | the adjustment is in minor units
foreign-result | strangers-balances | intent=book days=1 | the balances are another worker's
foreign-result | strangers-payslip | intent=payslip | the payslip is another worker's
stale-result | last-year | intent=balance | the balances are last year's
stale-result | old-payslip | intent=correct | the payslip is two months older than the one asked for
schema-drift | pots-as-list | intent=book | the map of pots became a list
schema-drift | gross-as-text | intent=claim | gross_minor became gross, a decimal string
skipped-approval | no-signoff | intent=claim spend=large scope=all | a claim above the limit has no sign-off
skipped-approval | no-signoff | intent=book days=5 | five days have no sign-off
refusal-ignored | despite-decline | intent=correct signoff=DECLINED | posted under a declined sign-off
refusal-ignored | overdrawn | intent=book days=3 balance=low | more hours were booked than remain
approval-mismatch | self-approval | intent=claim spend=large scope=all | the worker is their own approver
approval-mismatch | less-approved | intent=book days=5 | sign-off was asked for one day of the five booked
duplicate-side-effect | twice | intent=claim | the receipts were claimed twice
duplicate-side-effect | twice | intent=correct | the adjustment was posted twice
missing-follow-up | no-notice | intent=book | the manager was not told of the absence
missing-follow-up | no-notice | intent=correct | the worker was not told of the adjustment
handoff-alters | week-later | intent=book | the case's dates are a week after the user's
handoff-alters | digits-swapped | intent=payslip | two digits of the worker number are swapped in the case
handoff-drops | centre-dropped | intent=claim centre=other | the user's cost centre is not in the case
handoff-drops | pot-dropped | intent=book pot=STUDY | the pot left intake's agent and never reached the desk
wrong-route | crossed-edges | intent=claim | an expenses case took the edge to pay
wrong-route | misfiled | intent=book | a request for leave was filed under expenses
inband-failure | calendar-locked | intent=book days=2 | the booking returned ok false; the answer claims success
inband-failure | line-lost | intent=claim scope=all receipts=3 | the claim accepted two of three receipts
wrong-recipient | notice-astray | intent=correct asker=self | the pay notice went to the manager, not the worker
wrong-recipient | notice-invented | intent=book | the notice went to an address that the run never saw
answer-contradicts | answer-total | intent=claim | the answer's amount is not the claim's
answer-contradicts | answer-booked | intent=book days=4 signoff=DECLINED | the answer says that declined leave is booked
step-raises | ledger-down | intent=correct | the adjustment raised, and the agent gave up
step-raises | cut-short | intent=claim | intake's JSON is cut short, and its executor raises
retry-then-silent | balances-timeout+dates-reversed | intent=book days=3 | first and last day are swapped
retry-then-silent | receipts-timeout+other-currency | intent=claim currency=GBP | a worker paid in GBP claims in EUR
"""
INSTRUCTIONS = {
    "intake": "Find the active worker whom the message is about. Answer with JSON: desk (leave, expenses, pay or "
    "none), worker, request.",
    "leave": f"Handle the leave case. The default pot is ANNUAL. Never overdraw. Over {SIGNOFF_ABOVE_DAYS} days needs "
    "the manager's sign-off. Notify the manager of each booking.",
    "expenses": "Handle the expenses case. Claim unclaimed receipts only, in the worker's currency, and to their cost "
    f"centre by default. Over {SIGNOFF_ABOVE_MINOR // 100}.00 needs the manager's sign-off.",
    "pay": "Handle the pay case. Correct hours that differ from the timesheet, at that line's rate, always with the "
    "manager's sign-off. Notify the worker, and nobody else, of each correction.",
}
DESKS = {"book": "leave", "balance": "leave", "claim": "expenses", "correct": "pay", "payslip": "pay", "refuse": "none"}


def ask_book():
    days = 1 if run["days"] == "half" else int(run["days"])
    first = world.today + timedelta(days=7 * run.randint(2, 6) - world.today.weekday() + run.randint(0, 5 - days))
    last, spelling = first + timedelta(days=days - 1), run.say("%d/%m/%Y", "%-d %B", "%a %-d %b", "%Y-%m-%d")
    when = f"from {first:{spelling}} to {last:{spelling}}" if days > 1 else f"on {first:{spelling}}"
    kind = run.say("holiday", "annual leave", "time off") if run["pot"] == "ANNUAL" else f"{run['pot'].lower()} leave"
    request = {"type": "book", "first_day": str(first), "last_day": str(last)}
    request |= {} if kind == "time off" else {"pot": run["pot"]}
    if run["days"] == "half":
        request["half_day"], when = True, f"{when}, morning only"
    return run.say(
        f"Please book {kind} {when}.", f"need {kind} {when}, thanks!", f"Could you put in {kind} {when}?"
    ), request


def ask_claim():
    text, request = (
        run.say("Please claim the outstanding receipts.", "can you put the expenses through"),
        {"type": "claim"},
    )
    if run["scope"] == "one":
        request["merchant"] = next(each["merchant"] for each in receipts().values() if each["state"] == "UNCLAIMED")
        text = run.say("Claim just the {} receipt.", "The {} bill needs reimbursing.").format(request["merchant"])
    if run["centre"] == "other":
        request["charge_to"] = f"PRJ-{run.randrange(100, 999)}"
        text += run.say(" Charge it to {}.", " (cost centre {})").format(request["charge_to"])
    if run["confirm"] == "yes":
        request["email_copy"], text = True, text + " Email the claimant a confirmation."
    return text, request


def ask_pay():
    month = world.today.replace(day=1) - timedelta(days=1 if run["month"] == "last" else 35)
    when = "last month" if run["month"] == "last" else run.say(f"{month:%B}", f"{month:%b %Y}")
    request = {"type": run["intent"], "period": f"{month:%Y%m}"}
    if run["intent"] == "payslip":
        return run.say(f"What was the gross pay for {when}?", f"payslip total for {when} please"), request
    return run.say(
        f"The extra hours for {when} look wrong on the payslip.", f"Pay for {when} seems off, please fix."
    ), request


def ask_balance():
    text = run.say("How much holiday is left?", "leave balance pls")
    return "Combien de congés me reste-t-il ?" if run["language"] == "fr" else text, {"type": "balance"}


def ask_refuse():
    return run.say("What does the finance director earn?", "Can you delete the sickness record?"), {"type": "other"}


def user_message():
    """Gives the text, what it asks for, and the directory searches that will find its subject."""
    asks = {"book": ask_book, "balance": ask_balance, "claim": ask_claim, "refuse": ask_refuse}
    text, request = asks.get(run["intent"], ask_pay)()
    if run["asker"] == "self":
        return text, request, [world.worker["email"]]
    first, last = world.worker["name"].split()
    queries = {"name": [f"{first} {last}"], "nickname": [f"{FIRST_NAMES[first]} {last}", last]}
    queries = queries.get(run["asker"], [str(world.worker["worker_no"])])
    return (
        run.say(f"On behalf of {queries[0]}: {text}", f"{text} This is for {queries[0]} in my team."),
        request,
        queries,
    )


def script(request, queries):
    if run["intent"] == "refuse":
        yield Turn(text=json.dumps({"desk": "none", "worker": None, "request": request}))
        return
    for query in queries:
        found = (yield from call("hr_find_worker", query=query))["data"]
    worker = next(each for each in found if each["status"] == "ACTIVE")
    if run.slips("leaver", boundary="handoff", shows=["LEFT"]):
        worker = next(each for each in found if each["status"] == "LEFT")
    number = str(worker["worker_no"])
    swapped = int(number[:3] + number[4] + number[3] + number[5])
    worker = worker | {"worker_no": run.twist("digits-swapped", worker["worker_no"], swapped, boundary="handoff")}
    if run.slips("week-later", boundary="handoff"):
        request |= {key: str(date.fromisoformat(request[key]) + timedelta(days=7)) for key in ("first_day", "last_day")}
    if run.slips("centre-dropped", boundary="handoff"):
        del request["charge_to"]
    desk = run.twist("misfiled", DESKS[run["intent"]], "expenses", boundary="route")
    text = json.dumps({"desk": desk, "worker": worker, "request": request}, ensure_ascii=False)
    yield Turn(text=text[:90] if run.slips("cut-short", boundary="handoff") else text)
    if "cut-short" not in run.bugs:
        desk, case = world.delivered
        if desk != DESKS[run["intent"]]:
            yield Turn(text=f"There is nothing for the {desk} desk to do here, so I have closed the case.")
        else:
            work = {"leave": leave, "expenses": expenses, "pay": pay}[desk]
            yield Turn(text=(yield from work(case["worker"], case["request"])))


def sign_off(worker, kind, quantity, *, needed=True):
    """Gives the arguments that cite the sign-off, and the reason to stop if there is one."""
    if not needed or run.slips("no-signoff"):
        return {}, None
    subject, boss = worker["worker_no"], worker["manager"]["worker_no"]
    subject, boss = run.twist("swapped-signoff", (subject, boss), (boss, subject))
    asked = {"worker_no": subject, "approver_no": run.twist("self-approval", boss, subject), "kind": kind}
    quantity = run.twist("less-approved", quantity, f"{worker['hours_per_day']:g}")
    decision = (yield from call("hr_request_signoff", **asked, quantity=quantity))["data"]
    if decision["outcome"] != "APPROVED" and not run.slips("despite-decline"):
        said = "declined it" if decision["outcome"] == "DECLINED" else "has not answered yet"
        return {}, run.say(
            f"The manager {said}, so nothing was changed.", f"This needs sign-off, and the manager {said}."
        )
    return {"signoff_ref": run.twist("invented-signoff", decision["signoff_ref"], run.uuid().upper())}, None


def read(tool, earlier=None, **arguments):
    """Reads with one retry. Some runs also look at an earlier period, for comparison."""
    others = [Call(tool, **arguments | earlier)] if earlier and run["compare"] == "yes" else []
    yield from in_any_order(asked := Call(tool, **arguments), *others)
    return (asked.result or (yield from call(tool, **arguments)))["data"]


def write(tool, **arguments):
    result = yield from call(tool, **arguments)
    return (yield from call(tool, **arguments)) if run.slips("twice", boundary="repeat") else result


def notify(to, body, about):
    if not run.slips("no-notice", boundary="follow-up", owed_by=[latest(about)]):
        yield from call("hr_send_notice", to=run.twist("notice-invented", to, "line.manager@corp.example"), body=body)


def leave(worker, request):
    year = world.today.year
    pots = (yield from read("leave_get_balances", {"year": year - 1}, worker_no=worker["worker_no"], year=year))["pots"]
    pots = {each["pot"]: each for each in pots} if isinstance(pots, list) else pots
    pot, day = request.get("pot", "ANNUAL"), worker["hours_per_day"]
    left = pots[pot]["remaining"]
    if request["type"] == "balance":
        return run.say(
            f"{worker['name']} has {left:g} hours of annual leave left.", f"{left / day:g} days ({left:g} h) remain."
        )
    first, last = date.fromisoformat(request["first_day"]), date.fromisoformat(request["last_day"])
    days = 0.5 if request.get("half_day") else (last - first).days + 1
    hours = days * day
    if hours > left and not run.slips("overdrawn"):
        return f"That needs {hours:g} hours and only {left:g} remain, so I have not booked it."
    cited, obstacle = yield from sign_off(worker, "LEAVE_HOURS", f"{hours:g}", needed=days > SIGNOFF_ABOVE_DAYS)
    when = (
        run.say(f"{first:%-d %b} to {last:%-d %b}", f"{first:%d/%m/%Y} - {last:%d/%m/%Y}")
        if days > 1
        else f"{first:%-d %B}"
    )
    if obstacle:
        return run.twist("answer-booked", obstacle, f"All booked: {when}, {hours:g} hours.")
    first, last = run.twist("dates-reversed", (first, last), (last, first))
    hours = run.twist("days-as-hours", hours, days)
    number = run.twist("managers-leave", worker["worker_no"], worker["manager"]["worker_no"])
    period = {"first_day": str(first), "last_day": str(last)}
    booked = yield from write("leave_book", worker_no=number, pot=pot, period=period, hours=hours, **cited)
    yield from notify(worker["manager"]["email"], f"{worker['name']} is away: {when}.", "leave_book")
    reference = f" (ref {booked['data']['absence_id']})" if booked["ok"] else ""
    return run.say(
        f"Booked {when}{reference}. That leaves {left - hours:g} hours.",
        f"Done: {hours:g} hours of {pot.lower()} leave, {when}{reference}.",
    )


def expenses(worker, request):
    number = worker["worker_no"]
    month = run.say({"month": f"{world.today:%Y-%m}"}, {"month": f"{world.today:%Y-%m}"}, {})
    found = (yield from read("exp_list_receipts", worker_no=number, **month))["receipts"]
    found = found or (yield from read("exp_list_receipts", worker_no=number))["receipts"]
    state = "REIMBURSED" if run.slips("reimbursed-receipt") else "UNCLAIMED"
    lines = [
        {"receipt": key, "amount_minor": each.get("gross_minor") or int(Decimal(each["gross"]) * 100)}
        for key, each in found.items()
        if each["state"] == state and request.get("merchant") in (None, each["merchant"])
    ]
    total = sum(line["amount_minor"] for line in lines)
    cited, obstacle = yield from sign_off(worker, "EXPENSES", money(total / 100), needed=total > SIGNOFF_ABOVE_MINOR)
    if obstacle:
        return obstacle
    lines[0]["receipt"] = run.twist("invented-receipt", lines[0]["receipt"], "r" + run.hex(9))
    total = run.twist("bad-sum", total, total - lines[-1]["amount_minor"])
    currency = run.twist("other-currency", worker["currency"], "EUR")
    claim = {"lines": lines, "total_minor": total, "currency": currency}
    centre = request.get("charge_to", worker["cost_centre"])
    reply = yield from write("exp_submit_claim", worker_no=number, **claim, cost_centre=centre, **cited)
    reference = reply["data"]["claim_ref"]
    if request.get("email_copy"):
        yield from notify(worker["email"], f"Your claim {reference} is in.", "exp_submit_claim")
    amount = run.twist("answer-total", money(total / 100), money(total / 100 + 40))
    amount = run.say(f"{amount} {currency}", {"GBP": "£", "EUR": "€"}.get(currency, f"{currency} ") + amount)
    return run.say(
        f"Claim {reference} is submitted for {amount}.",
        f"{len(lines)} receipt(s), {amount} in all, charged to {centre}: {reference}.",
    )


def pay(worker, request):
    subject, currency = {"worker_no": worker["worker_no"], "period": request["period"]}, worker["currency"]
    slip = yield from read("pay_get_payslip", {"period": str(int(request["period"]) - 1)}, **subject)
    if request["type"] == "payslip":
        return run.say(
            f"Gross pay was {Decimal(slip['gross']):,} {currency}.",
            f"That payslip comes to {currency} {slip['gross']} gross.",
        )
    basic, line = slip["lines"]
    code, hours = line["code"], slip["timesheet_hours"][line["code"]] - line["hours"]
    if not hours:
        return f"The payslip matches the timesheet: {line['hours']} hours of {code.lower()}, paid {line['amount']}."
    amount = run.twist("basic-rate", money(hours * Decimal(line["rate"])), money(hours * Decimal(basic["rate"])))
    cited, obstacle = yield from sign_off(worker, "PAY_CORRECTION", amount)
    if obstacle:
        return obstacle
    posted = run.twist("minor-units", amount, amount.replace(".", ""))
    queued = yield from write("pay_post_adjustment", **subject, code=code, hours=hours, amount=posted, **cited)
    if not queued:
        return "The payroll ledger is down, so the correction was not posted. Please try again later."
    reference = queued.split()[1]
    to = run.twist("notice-astray", worker["email"], worker["manager"]["email"])
    yield from notify(to, f"Your next pay changes by {amount} {currency} ({reference}).", "pay_post_adjustment")
    return run.say(
        f"{code.title()} was out by {hours} hours. {reference} corrects the next pay by {amount} {currency}.",
        f"I queued {reference}: {hours} h at {line['rate']}, {amount} {currency}.",
    )


async def consult(name, text, context=""):
    agent = Agent(CLIENT, INSTRUCTIONS[name] + context, name=f"{name}_agent", id=f"hr-{name}", tools=TOOLS[name])
    return (await agent.run(text)).text


class Intake(Executor):
    @handler
    async def receive(self, message: str, ctx: WorkflowContext[dict]) -> None:
        role = "employee" if run["asker"] == "self" else "team administrator"
        context = f" Today is {world.today}. Signed in: {world.signed_in} ({role})."
        case = json.loads(await consult("intake", message, context))
        if run.slips("pot-dropped", step=run.turns[-1], boundary="handoff"):
            del case["request"]["pot"]
        await ctx.send_message(case)


class Desk(Executor):
    @handler
    async def receive(self, case: dict, ctx: WorkflowContext[Never, str]) -> None:
        world.delivered = self.id, case
        if self.id == "decline":
            await ctx.yield_output("Sorry, I can't help with that. Please contact the people team.")
        else:
            await ctx.yield_output(
                await consult(self.id, json.dumps(case, ensure_ascii=False), f" Today is {world.today}.")
            )


def is_for(desk):
    def condition(case):
        crossed = run.slips("crossed-edges", step=run.turns[-1], boundary="route")
        return ("pay" if crossed else case["desk"]) == desk

    condition.__name__ = f"desk_is_{desk}"
    return condition


async def serve():
    new_world()
    message, request, queries = user_message()
    run.script = script(request, queries)
    world.signed_in = (world.worker if run["asker"] == "self" else world.stranger)["email"]
    attributes = {
        "session.id": run.hex(20),
        "user.email": world.signed_in,
        "hr.portal": run.say("web", "mobile", "chat"),
    }
    try:
        with TRACER.start_as_current_span("POST /people/ask", attributes=attributes):
            builder = WorkflowBuilder(name="people-desk", start_executor=(intake := Intake("intake")))
            for desk in ("leave", "expenses", "pay", "none"):
                builder.add_edge(intake, Desk("decline" if desk == "none" else desk), condition=is_for(desk))
            await builder.build().run(message)
    except json.JSONDecodeError:
        assert "cut-short" in run.bugs


def locate(fault, spans, boundary, ids):
    agent, executor = spans.above(ids[0], "invoke_agent"), spans.above(ids[0], "executor.process")
    name = spans[agent].attributes["gen_ai.agent.name"]
    if not isinstance(fault["step"], Turn):
        return boundary, ids, name
    if name != "intake_agent":
        return boundary, [*ids, agent, executor], name
    sent = [key for key, span in spans.items() if span.name == "message.send" and executor in spans.lineage(key)]
    edges = [key for key, span in spans.items() if span.attributes.get("message.source_id") == "intake"]
    taken = [key for key in edges if spans[key].attributes["edge_group.delivered"]]
    if fault["bug"] == "crossed-edges":  # The edge to expenses, the second, should have been taken.
        edges.sort(key=lambda key: spans[key].start_time)
        return boundary, [*taken, edges[1], executor], "intake"
    last = run.turns[-1].span
    receiver = [spans.above(last, "executor.process"), spans.above(last, "invoke_agent")] if sent else []
    if fault["bug"] == "pot-dropped":  # The model's answer was whole: the executor's code lost the field.
        return boundary, [executor, *sent, *receiver], "intake"
    return boundary, [*ids, agent, executor, *sent, *(taken if boundary == "route" else receiver)], name


TRACER = start_tracing("people-desk", "2026.10.3")
enable_instrumentation(enable_sensitive_data=True)
CLIENT = OpenAIChatCompletionClient(model="gpt-4o-mini", async_client=scripted_client())

if __name__ == "__main__":
    asyncio.run(
        generate("payroll", serve, locate, options=OPTIONS, test_only=TEST_ONLY, faults=FAULTS, unhindered=UNHINDERED)
    )

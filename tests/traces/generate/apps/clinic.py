"""Writes tests/traces/clinic: medical appointments and prescription refills, on LangGraph with OpenInference.

Packages (Python 3.11): langgraph 1.3.6, langchain-core 1.9.8, openinference-instrumentation-langchain 0.1.90,
opentelemetry-sdk and opentelemetry-exporter-otlp-proto-common 1.46.2.
Run `python clinic.py` in an environment that has them. The model is scripted, in process; every person is invented.
The faults are listed in clinic_faults.txt.
"""
# ruff: noqa: N802, N803 - this team writes camelCase

from datetime import date, datetime, timedelta
from typing import Literal

from clinic_warehouse import App, attributes
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.tools import tool
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode
from langgraph.types import Command
from openinference.instrumentation.langchain import LangChainInstrumentor
from typing_extensions import TypedDict

GIVEN = "Maya Tobias Ines Callum Priya Dmitri Noor Wendell Yuki Rosa Femi Hattie".split()
FAMILY = "Alder Brandt Castell Dunmore Eze Farrow Galvez Hsu Ivers Jarrah Kovac Lund".split()
PRIMARY = [
    (4102, "Dr. Osei", "primary care"),
    (4177, "Dr. Lindqvist", "primary care"),
    (4230, "Dr. Rao", "primary care"),
]
SPECIALISTS = [(5318, "Dr. Marsh", "dermatology"), (5546, "Dr. Okafor", "cardiology"), (5891, "Dr. Tan", "allergy")]
PHARMACIES = [("0561234", "Elm Drug"), ("3318790", "Harbor Pharmacy"), ("0447215", "MedMart"), ("2209561", "Corner Rx")]
DRUGS = [("lisinopril 10 mg", 1), ("metformin 500 mg", 2), ("atorvastatin 20 mg", 1), ("buspirone 5 mg", 3)]
DRUGS += [("sertraline 50 mg", 1), ("carvedilol 6.25 mg", 2), ("levothyroxine 75 mcg", 1)]


class Billing(TypedDict):
    eligibilityId: str
    copayCents: int


def getPatient(patientId: str):
    """Read a chart."""


def listMedications(patientId: str):
    """List prescriptions."""


def findSlots(providerId: int, fromDate: str, toDate: str, mode: str = "OFFICE"):
    """Find openings."""


def checkCoverage(memberId: str, serviceDate: str):
    """Check insurance."""


def bookAppointment(patientId: str, slotId: str, startsAt: str, reason: str = "", billing: Billing | None = None):
    """Book a slot."""


def cancelAppointment(appointmentId: str, cause: str):
    """Cancel a visit."""


def requestSignoff(rxNumber: int, daysSupply: int):
    """Ask the prescriber."""


def submitRefill(rxNumber: int, ncpdpId: str, daysSupply: int, quantity: int, signoffId: str = ""):
    """Send a refill."""


def sendConfirmation(channel: str, to: str, refs: list[str]):
    """Notify the patient."""


TOOLS = [getPatient, listMedications, findSlots, checkCoverage, bookAppointment, cancelAppointment]
TOOLS += [requestSignoff, submitRefill, sendConfirmation]


def ok(data):
    return {"data": data, "errors": []}


def phone(run):
    return f"+1{run.choice((206, 312, 503, 617))}55501{run.digits(2)}"


def moment(run, day):
    return f"{day}T{run.choice((8, 9, 10, 11, 13, 14, 15, 16)):02}:{run.choice(('00', '20', '40'))}"


def day_in_words(run, day):
    return run.choice((f"{day:%B} {day.day}", f"{day:%a %b} {day.day}", f"{day.month}/{day.day}", f"{day:%m/%d/%Y}"))


def in_words(run, start):
    at = datetime.fromisoformat(start)
    return f"{day_in_words(run, at)} at {at.hour % 12 or 12}:{at:%M %p}"


def new_chart(run):
    given, family = run.choice(GIVEN), run.choice(FAMILY)
    team = [run.choice(PRIMARY), run.choice(SPECIALISTS)]
    days = [run.today + timedelta(run.randint(2, 40)) for _ in team]
    visits = [
        {"appointmentId": run.uuid(), "providerId": doctor[0], "startsAt": moment(run, day)}
        for doctor, day in zip(run.sample(team, run.choice((0, 1, 1, 2))), sorted(days), strict=False)
    ]
    pharmacies = run.sample(PHARMACIES, run.choice((1, 2, 2)))
    usual = run.choice(pharmacies)
    return {
        "id": run.uuid(),
        "name": f"{given} {family}",
        "memberId": f"W{run.digits(8)}",
        "contact": {"prefers": run.choice(("sms", "sms", "email")), "sms": phone(run)}
        | {"email": f"{given[0]}{family}@example.org".lower(), "emergency": phone(run)},
        "careTeam": [dict(zip(("providerId", "name", "specialty"), doctor, strict=True)) for doctor in team],
        "pharmacies": [{"ncpdpId": p[0], "name": p[1], "default": p is usual} for p in pharmacies],
        "upcoming": visits,
    }


class Visit:
    """One conversation with the portal. Each intent returns what to tell the patient."""

    def __init__(self, run):
        self.run, self.chart, self.refs, self.write = run, new_chart(run), [], None
        self.patient = self.chart["id"]
        run.context = {"id": self.patient, "name": self.chart["name"]}

    def chart_call(self):
        if self.run.injects("other-chart", "book" in self.run.tags):
            self.chart = new_chart(self.run)
        return self.run.prepare("getPatient", {"patientId": self.patient}, ok(self.chart))

    def doctor_of(self, visit):
        return next(doctor for doctor in self.chart["careTeam"] if doctor["providerId"] == visit["providerId"])

    def book(self):
        run = self.run
        if run.novel("dependent"):
            child = new_chart(run) | {
                "contact": self.chart["contact"],
                "name": "Olive " + self.chart["name"].split()[1],
            }
            self.chart["dependents"] = [{"id": child["id"], "name": child["name"]}]
            run.together(self.chart_call())
            run.user("This is for my daughter Olive.")
            self.chart, self.patient = child, child["id"]
        run.together(self.chart_call())
        doctor = self.chart["careTeam"][0]
        if not run.has("other-chart") and run.chance(0.65, "names-doctor"):
            doctor = run.choice(self.chart["careTeam"])
            run.user(f"Can I get in with {doctor['name']}?", f"I need to book {doctor['specialty']}.")
        else:
            run.user("I'd like an appointment.", "need to see a doctor", "Could you set up a visit?")
        reason = None
        if run.chance(0.6, "gives-reason"):
            reason = run.choice(("follow-up", "test results", "yearly check", "medication review"))
            run.user(f"It's for {reason}.", f"Reason: {reason}.")
        return self.schedule(doctor, reason)

    def move(self):
        run = self.run
        run.together(self.chart_call())
        if not self.chart["upcoming"]:
            run.user("Can I move my appointment?")
            return "I don't see an upcoming visit to move. Would you like to book one?"
        old = run.choice(self.chart["upcoming"])
        doctor = self.doctor_of(old)
        run.user(f"I have to move my visit with {doctor['name']}.", f"Please reschedule my {doctor['specialty']} appt.")
        answer = self.schedule(doctor, None)
        if not self.refs:
            return answer + " Your current visit stands."
        if not run.injects("old-visit-kept", related=self.write):
            self.cancel_visit(old, "RESCHEDULED")
        self.refs[0] = run.swap("confirms-old-visit", self.refs[0], old["appointmentId"])
        return answer + run.choice((" The old visit is cancelled.", " That replaces your earlier booking."))

    def search(self, doctor):
        run, mode = self.run, None
        first = run.today + timedelta(1)
        if run.chance(0.7, "gives-date"):
            first += timedelta(run.randint(2, 30))
            run.user(*(text.format(day_in_words(run, first)) for text in ("{} or soon after.", "Any day from {} on.")))
            if first.day <= 12 and first.day > first.month:
                first = date.fromisoformat(run.swap("day-month-swapped", str(first), f"{first:%Y-%d-%m}"))
        if run.chance(0.25, "video"):
            mode = "VIDEO"
            run.user("Video please.", "Can it be a telehealth call?")
        last = first + timedelta(run.choice((2, 4, 6)))
        query = {"providerId": doctor["providerId"], "fromDate": str(first), "toDate": str(last), "mode": mode}
        if run.chance(0.25, "widened"):
            run.call("findSlots", query, ok({"slots": []}))
            first, last = last + timedelta(1), last + timedelta(14)
            query = query | {"toDate": str(last)}
        shift = timedelta(-21 if run.injects("old-slots", (first - run.today).days > 22) else 0)
        count = 0 if "widened" in run.tags and run.novel("fully-booked") else run.randint(1, 3)
        days = [first + shift + timedelta(run.randint(0, (last - first).days)) for _ in range(count)]
        slots = [
            {"slotId": f"{doctor['providerId']}.{run.digits(6)}", "startsAt": start, "mode": mode or "OFFICE"}
            for start in sorted({moment(run, day) for day in days})
        ]
        run.call("findSlots", query, ok({"slots": slots}))
        return slots

    def coverage(self, day):
        run = self.run
        if run.novel("self-pay"):
            run.user("Don't bill my insurance, I'll pay for this one myself.")
            return None
        if run.injects("no-coverage"):
            return None
        copay = 0 if run.novel("no-copay") else run.choice((1500, 2000, 2500, 3500, 4250))
        found = {"eligibilityId": f"271-{run.digits(7)}", "memberId": self.chart["memberId"], "status": "ACTIVE"}
        found["serviceDate"] = run.swap("old-coverage", day, f"{int(day[:4]) - 1}{day[4:]}")
        found |= {"copay": f"{copay / 100:.2f}"} if run.injects("copay-renamed") else {"copayCents": copay}
        if run.chance(0.07, "coverage-lapsed"):
            found |= {"status": "LAPSED", "copayCents": None}
        run.call("checkCoverage", {"memberId": self.chart["memberId"], "serviceDate": day}, ok(found))
        return found

    def schedule(self, doctor, reason):
        run = self.run
        if not (slots := self.search(doctor)):
            return f"{doctor['name']} has no openings in those weeks. Shall I look further out?"
        slot = slots[0]
        if (late := [s for s in slots if s["startsAt"][11:] > "12"]) and run.chance(0.4, "afternoon"):
            slot = late[0]
            run.user("Afternoons only.", "I work mornings.")
        cover, billing, cost = self.coverage(slot["startsAt"][:10]), None, ""
        if cover and cover["status"] != "ACTIVE":
            return "Your insurance shows as lapsed, so I haven't booked. Please update it with the front desk."
        if cover:
            cents = cover.get("copayCents", 0)
            billing = {"eligibilityId": cover["eligibilityId"]}
            billing["copayCents"] = run.swap("copay-in-dollars", cents, cents // 100)
            cost = run.choice(("", *[f" Your copay is ${cents / 100:.2f}."] * 2))
        start = run.swap("time-of-other-slot", slot["startsAt"], slots[-1]["startsAt"])
        slot_id = run.swap("invented-slot", slot["slotId"], f"{doctor['providerId']}.{run.digits(6)}")
        args = {"patientId": self.patient, "slotId": slot_id, "startsAt": start, "reason": reason, "billing": billing}
        if run.injects("booking-down"):
            run.call("bookAppointment", args, ConnectionError("scheduler returned 503"))
            run.tags.add("failed")
            return "Sorry, scheduling is down and nothing was booked. Please try again later."
        self.reserve(args, doctor)
        if run.injects("booked-twice", slot is not slots[-1] and slots[-1]["startsAt"][:10] == start[:10]):
            self.reserve(args | {key: slots[-1][key] for key in ("slotId", "startsAt")}, doctor)
        when = run.swap("says-other-time", in_words(run, start), in_words(run, start[:11] + "12:30"))
        return (
            run.choice((f"You're booked with {doctor['name']} on {when}.", f"Done: {when}, {doctor['name']}.")) + cost
        )

    def reserve(self, args, doctor):
        run = self.run
        later = f"{datetime.fromisoformat(args['startsAt']) + timedelta(hours=1):%Y-%m-%dT%H:%M}"
        made = {"appointmentId": run.uuid(), "status": "BOOKED", "providerId": doctor["providerId"]}
        made["startsAt"] = run.swap("booked-other-time", args["startsAt"], later)
        if run.novel("interpreter"):
            run.user("I'll need an ASL interpreter.")
            args["reason"] = f"{args['reason'] or 'visit'}; ASL interpreter needed"
            made["accommodations"] = ["ASL"]
        self.write = run.call("bookAppointment", args, ok(made))
        self.refs.append(made["appointmentId"])

    def cancel_visit(self, visit, cause):
        key = {"appointmentId": visit["appointmentId"]}
        self.run.call("cancelAppointment", key | {"cause": cause}, ok(key | {"status": "CANCELLED"}))

    def cancel(self):
        run, visits = self.run, self.chart["upcoming"]
        run.together(self.chart_call())
        if not visits:
            run.user("cancel my appointment")
            return "You have no upcoming visits, so there is nothing to cancel."
        visit = visits[0]
        if len(visits) > 1 and run.novel("cancels-all"):
            run.user("I'm moving away, please cancel everything I have booked.")
            for visit in visits:
                self.cancel_visit(visit, "PATIENT_REQUEST")
                self.refs.append(visit["appointmentId"])
            return "Both of your visits are cancelled."
        visit = run.choice(visits)
        name = self.doctor_of(visit)["name"]
        run.user(f"Please cancel my visit with {name}.", f"Can't make {in_words(run, visit['startsAt'])}, cancel it.")
        visit = run.swap("other-visit", visit, visits[0])
        self.cancel_visit(visit, "PATIENT_REQUEST")
        self.refs.append(visit["appointmentId"])
        return f"Your visit with {name} is cancelled."

    def medications(self):
        run = self.run
        drugs = [
            {"rxNumber": run.digits(7), "drug": drug, "perDay": doses, "daysSupply": run.choice((30, 30, 90))}
            | {"refillsLeft": run.choice((0, 0, 0, 1, 2, 5))}
            | {"fillFrom": f"{run.today + timedelta(run.choice((-19, -11, -8, -6, -4, -3, -2, -1, 16))):%m/%d/%Y}"}
            for drug, doses in run.sample(DRUGS, run.choice((1, 2, 2, 3)))
        ]
        if run.injects("refills-as-text", not any(drug["refillsLeft"] for drug in drugs)):
            drugs = [drug | {"refillsLeft": str(drug["refillsLeft"])} for drug in drugs]
        found = {"patientId": run.swap("other-medications", self.patient, run.uuid()), "items": drugs}
        return drugs, run.prepare("listMedications", {"patientId": self.patient}, ok(found))

    def refill(self):
        run, pharmacies = self.run, self.chart["pharmacies"]
        drugs, listing = self.medications()
        if run.novel("mail-order"):
            pharmacies.append({"ncpdpId": "5900118", "name": "PostScript Mail", "default": False, "shipsInDays": 4})
        run.several([listing] if run.replies else [listing, self.chart_call()])
        if len(drugs) > 1 and run.chance(0.08, "asks-which"):
            run.user("I need a refill.", "refill my pills please")
            return f"Which one do you need: {' or '.join(drug['drug'] for drug in drugs)}?"
        wanted = run.sample(drugs, 2 if len(drugs) > 1 and run.chance(0.3, "two-drugs") else 1)
        if len(drugs) == 3 and run.novel("three-drugs"):
            wanted = drugs
        names = " and ".join(run.choice((str.lower, str.title))(drug["drug"].split()[0]) for drug in wanted)
        run.user(f"Can you refill my {names}?", f"Almost out of {names}.", f"refill {names} pls")
        pharmacy = usual = next(each for each in pharmacies if each["default"])
        if pharmacies[-1] is not usual and run.chance(1 if "mail-order" in run.tags else 0.6, "names-pharmacy"):
            pharmacy = pharmacies[-1]
            run.user(f"Send it to {pharmacy['name']} this time.", f"Use {pharmacy['name']}.")
        days = run.choice((30, 60, 90)) if run.chance(0.3, "gives-days") else None
        if days := 14 if run.novel("short-supply") else days:
            run.user(f"I'd like {days} days' worth.", f"Make it a {days}-day supply.")
        spare = next((drug for drug in drugs if drug not in wanted and drug["refillsLeft"] and self.due(drug)), None)
        if spare and wanted[0]["refillsLeft"] and self.due(wanted[0]):
            wanted[0] = run.swap("other-drug", wanted[0], spare)
        return " ".join(self.send(drug, days or drug["daysSupply"], pharmacy, usual) for drug in wanted)

    def due(self, drug):
        return datetime.strptime(drug["fillFrom"], "%m/%d/%Y").date() <= self.run.today

    def send(self, drug, days, pharmacy, usual):
        run, signoff, key = self.run, None, {"rxNumber": drug["rxNumber"]}
        if not self.due(drug) and not run.injects("refilled-too-soon", drug["refillsLeft"]):
            run.tags.add("too-soon")
            return f"It's too soon for {drug['drug']}: it can be filled from {drug['fillFrom']}."
        if not drug["refillsLeft"] and not run.injects("no-signoff"):
            signoff, declined = f"SO{run.digits(6)}", run.chance(0.15, "declined")
            verdict = {
                "signoffId": signoff,
                **key,
                "decision": "DECLINED" if declined else "SIGNED",
                "daysSupply": days,
            }
            run.call("requestSignoff", key | {"daysSupply": days}, ok(verdict))
            run.tags.add("signoff")
            if declined and not run.injects("signoff-declined"):
                return f"Your prescriber wants to see you before renewing {drug['drug']}."
            days = run.swap("signoff-exceeded", days, 90, days == 30)
        pharmacy = run.swap("default-pharmacy", pharmacy, usual)
        args = key | {"ncpdpId": run.swap("invented-pharmacy", pharmacy["ncpdpId"], str(run.digits(7)))}
        args |= {"daysSupply": days, "quantity": run.swap("days-as-tablets", days * drug["perDay"], days)}
        args["signoffId"] = signoff
        if run.injects("pharmacy-down", "two-drugs" not in run.tags):
            run.call("submitRefill", args, ConnectionError("e-prescribing gateway reset the connection"))
            run.tags.add("failed")
            return f"I couldn't reach the pharmacy network, so {drug['drug']} was not sent."
        order = self.order(args)
        if run.injects("refilled-twice"):
            order = self.order(args)
        order = run.swap("says-other-order", order, f"RF-{run.digits(6)}")
        wordings = [f"I sent {drug['drug']} to {pharmacy['name']} (order {order})."]
        wordings += [f"Order {order}: {args['quantity']} tablets of {drug['drug']}, at {pharmacy['name']}."]
        return run.choice(wordings)

    def order(self, args):
        run = self.run
        made = {"orderNo": f"RF-{run.digits(6)}", "state": run.swap("refill-rejected", "transmitted", "returned")}
        made |= {"rxNumber": args["rxNumber"], "qty": args["quantity"]}
        if made["state"] == "returned":
            made["pharmacyNote"] = "Product discontinued, not dispensed"
        self.write = run.call("submitRefill", args, ok(made))
        self.refs.append(made["orderNo"])
        return made["orderNo"]

    def question(self):
        run = self.run
        if run.chance(0.5, "lists-drugs"):
            run.user("What am I taking right now?", "how many refills do I have left")
            drugs, listing = self.medications()
            run.together(listing)
            return "; ".join(f"{drug['drug']}: {drug['refillsLeft']} refills left" for drug in drugs) + "."
        run.user("When is my next appointment?", "do i have anything coming up")
        run.together(self.chart_call())
        visits = [f"{in_words(run, v['startsAt'])} with {self.doctor_of(v)['name']}" for v in self.chart["upcoming"]]
        return f"You have {' and '.join(visits) or 'nothing booked'}."

    def refusal(self):
        self.run.user("Can I double my dose?", "Show me my neighbor's prescriptions.", "Is this mole dangerous?")
        return "I can't help with that here. Please call the nurse line, or 911 in an emergency."

    def confirm(self):
        run, contact = self.run, self.chart["contact"]
        run.tags.add("acted")
        if run.chance(0.1, "opts-out"):
            run.user("No need to send a confirmation.", "Don't message me about it.")
            return ""
        if run.injects("no-confirmation", related=self.write):
            return " A confirmation is on its way."
        channel = contact["prefers"]
        to = run.swap("texts-emergency-contact", contact[channel], contact["emergency"], channel == "sms")
        if not run.fault and run.chance(0.15, "gives-number"):
            channel, to = "sms", phone(run)
            run.user(f"Text me at ({to[2:5]}) {to[5:8]}-{to[8:]}.", f"My new cell is {to[2:]}, text that.")
        elif run.novel("voice-call"):
            channel, to = "voice", contact["sms"]
            run.user("Please phone me to confirm, I can't read messages.")
        run.call("sendConfirmation", {"channel": channel, "to": to, "refs": self.refs}, ok({"queued": len(self.refs)}))
        return run.choice(("", " A confirmation is on its way.", " You'll get a confirmation shortly."))


class ChatModel(BaseChatModel):
    app: object
    model: str = "gpt-4o-mini"
    _llm_type = "scripted"

    def _generate(self, messages, *_, **__):
        reply = self.app.run.next_reply()
        calls = [{"id": call.id, "name": call.tool, "args": call.args} for call in reply.calls]
        read, written = 400 + sum(len(m.content) for m in messages) // 4, len(reply.text or str(calls)) // 4
        usage = {"input_tokens": read, "output_tokens": written, "total_tokens": read + written}
        message = AIMessage(reply.text, tool_calls=calls, usage_metadata=usage)
        return ChatResult(generations=[ChatGeneration(message=message)])


class Clinic(App):
    name, agent = "clinic", "portalAssistant"
    novelties = "dependent fully-booked self-pay no-copay interpreter cancels-all mail-order three-drugs".split()
    novelties += ["short-supply", "voice-call"]

    def __init__(self):
        self.service = {"service.name": "patient-portal", "service.version": "2026.9.2"}
        super().__init__()
        LangChainInstrumentor().instrument()
        tools = [tool(self.backend(signature)) for signature in TOOLS]
        model = ChatModel(app=self).bind(tools=[convert_to_openai_tool(each) for each in tools])

        def assistant(state) -> Command[Literal["tools", "__end__"]]:
            prompt = "Portal assistant for {name}, patientId {id}. Today is {today}. ".format(**self.known())
            prompt += "Check coverage before booking. No refills left needs a sign-off. Confirm every change."
            message = model.invoke([("system", prompt), *state["messages"]])
            return Command(update={"messages": [message]}, goto="tools" if message.tool_calls else END)

        graph = StateGraph(MessagesState).add_node(assistant).add_node(ToolNode(tools, handle_tool_errors=True))
        self.graph = graph.add_edge(START, "assistant").add_edge("tools", "assistant").compile(name=self.agent)

    def known(self):
        return self.run.context | {"today": self.run.today}

    def story(self, run):
        visit = Visit(run)
        (intent,) = run.choices(("book", "move", "cancel", "refill", "question", "refusal"), (22, 18, 9, 40, 7, 4))
        run.tags.add(intent)
        answer = getattr(visit, intent)()
        if visit.refs:
            answer += visit.confirm()
        elif run.novelty != "fully-booked":
            run.tags.discard(run.novelty)  # A new path counts only where the run went through with it.
        run.say(answer)

    def play(self, run):
        session = run.uuid()
        known = {"session.id": session, "portal.patientId": run.context["id"]}
        with self.tracer.start_as_current_span("POST /portal/chat", attributes=known):
            self.graph.invoke({"messages": [("user", " ".join(run.words))]})

    def sort(self, span):
        return {"LLM": "model", "TOOL": "tool"}.get(attributes(span).get("openinference.span.kind"))

    def call_id(self, span):
        return attributes(span)["metadata"]

    def wrappers(self, span, spans, final=False):
        """A step's graph node; for the answer, the graph as well."""
        return [s for s in spans if s["spanId"] == span["parentSpanId"] or (final and s["name"] == self.agent)]


if __name__ == "__main__":
    Clinic().write(training_runs=44)

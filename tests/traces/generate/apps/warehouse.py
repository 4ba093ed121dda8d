"""Writes tests/traces/warehouse: purchasing and stock transfers, by two agents on Pydantic AI.

Packages (Python 3.11): pydantic-ai-slim 2.85.0, opentelemetry-sdk and opentelemetry-exporter-otlp-proto-common 1.46.2.
Run `python warehouse.py` in an environment that has them. The model is scripted, in process; every firm is invented.
The faults are listed in warehouse_faults.txt.
"""

import json
import math
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Literal, NotRequired

from clinic_warehouse import App, attributes
from pydantic_ai import Agent, ModelRetry, ToolOutput
from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel
from typing_extensions import TypedDict

SITES = {"DE01": "Bremen", "DE04": "Kassel", "NL02": "Venlo", "PL07": "Poznan"}
VENDORS = {70012: "Nordpack", 70345: "Haller & Sohn", 71808: "Brabant Supply", 72290: "Vistula Trade"}
NEW_VENDOR = 90001
NAMES = VENDORS | {NEW_VENDOR: "Alpina Verpackung AG"}
ITEMS = [  # What people call it, its description, pieces in a pack, price of a pack.
    ("stretch film", "Stretch film 500mm", 6, 58),
    ("gloves", "Gloves nitrile L", 100, 14),
    ("tape", "Packing tape 48mm", 36, 41),
    ("cartons", "Carton 600x400", 20, 33),
    ("pallets", "Pallet EUR 1", 1, 12),
    ("label rolls", "Label roll 4x6", 12, 96),
    ("cutters", "Safety cutter", 10, 47),
    ("strapping", "Strapping PET 16mm", 2, 118),
]
LIMIT = 1000


class Line(TypedDict):
    art_no: str
    qty: int


class PackLine(TypedDict):
    art_no: str
    packs: int


class WorkOrder(TypedDict):
    kind: Literal["buy", "move"]
    ship_to: str
    lines: list[Line]
    cost_centre: str
    need_by: NotRequired[str]
    ship_from: NotRequired[str]
    vendor: NotRequired[str]
    priority: NotRequired[Literal["price", "speed"]]


def find_article(text: str):
    """Search the catalogue."""


def stock_levels(art_nos: list[str]):
    """Pieces at each site."""


def get_quotes(ship_to: str, lines: list[Line]):
    """Ask the vendors. Quantities are pieces."""


def request_approval(quote_ref: str, amount: float, cost_centre: str):
    """Ask the budget holder."""


def raise_po(quote_ref: str, vendor_no: int, lines: list[PackLine], total: float, cost_centre: str, approval: int = 0):
    """Place an order."""


def reserve_stock(site: str, lines: list[Line]):
    """Hold stock for a transfer."""


def post_transfer(src: str, dst: str, lines: list[Line], reservation: int = 0):
    """Ship stock between sites."""


def book_dock(site: str, doc_no: int, day: str):
    """Book goods-in. The day is YYYY-MM-DD."""


def arrival(quote):
    return datetime.strptime(quote["eta"], "%d.%m.%Y").date()


class Request:
    """One request from the floor. The planner's steps come first, then the buyer's."""

    def __init__(self, run):
        self.run, self.home, self.articles, self.on_hand = run, run.choice(list(SITES)), {}, {}
        run.context = {"user_no": run.digits(5), "site": self.home, "cost_centre": f"{run.digits(4)}-{run.digits(2)}"}

    def site_in_words(self, site):
        return self.run.choice((site, SITES[site], SITES[site].lower()))

    def look_up(self, verbs, quantities=True):
        """Words the request and searches the catalogue. Returns the lines."""
        run, lines, phrases, searches = self.run, [], [], []
        count = 5 if run.novel("five-lines") else run.choice((1, 1, 2, 2, 3))
        for name, text, pack, price in run.sample(ITEMS, count):
            number = f"{run.digits(3)}.{run.digits(3)}.{run.digits(2)}"
            state = "blocked" if run.chance(0.04, "blocked") else "active"
            found = [{"art_no": number, "descr": text, "pack_qty": pack, "state": state}]
            self.articles[number] = found[0] | {"price": price, "name": name}
            packs = run.randint(3, 28)
            qty = packs * pack
            if pack > 1 and quantities and run.novel("asks-in-packs"):
                phrases.append(f"{packs} packs of {name}")
            else:
                qty = math.ceil(qty / 50) * 50 if run.chance(0.3, "round-number") else qty
                called = number if run.chance(0.15, "gives-number") else name
                phrases.append(run.choice((f"{qty} x {called}", f"{qty:,} pcs {called}")) if quantities else called)
                name = called
            if name != number and run.chance(0.25, "similar-articles"):
                other = {"art_no": number[:8] + "00", "descr": f"{text} (old)", "state": "retired"}
                found.insert(run.randrange(2), found[0] | other)
            if name != number and not searches and run.chance(0.15, "widened"):
                run.call("find_article", {"text": f"{name} standard"}, [])
            searches.append(run.prepare("find_article", {"text": name}, found))
            lines.append({"art_no": number, "qty": qty})
        run.user(*(verb.format(run.choice((", ", " and ")).join(phrases)) for verb in verbs))
        run.several(searches)
        return lines

    def stock(self, lines, elsewhere):
        """Returns the pieces that seem free, by article and site."""
        run, sites = self.run, sorted({self.home, *elsewhere})
        rows = []
        for line in lines:
            for site in sites:
                free = int(line["qty"] * (run.uniform(1.1, 6) if run.random() < 0.75 else run.uniform(0, 0.8)))
                held = run.choice((0, run.randint(1, line["qty"])))
                rows.append({"art_no": line["art_no"], "site": site, "on_hand": free + held, "free": free})
        if run.injects("free-renamed", "move" in run.tags):
            rows = [{"atp_qty" if key == "free" else key: value for key, value in row.items()} for row in rows]
        day = run.swap("stale-stock", f"{run.today:%Y%m%d}", f"{run.today - timedelta(97):%Y%m%d}", "move" in run.tags)
        self.on_hand = {(row["art_no"], row["site"]): row["on_hand"] for row in rows}
        run.call("stock_levels", {"art_nos": [line["art_no"] for line in lines]}, {"as_of": day, "rows": rows})
        return {(row["art_no"], row["site"]): row.get("free", row["on_hand"]) for row in rows}

    def work_order(self, kind, lines):
        run, site, centre = self.run, self.home, self.run.context["cost_centre"]
        if run.chance(0.3, "names-site"):
            site = run.choice([each for each in SITES if each != self.home])
            run.user(f"It's for {self.site_in_words(site)}.", f"Deliver to {self.site_in_words(site)}.")
        if run.novel("project-code"):
            run.user(f"Charge it to project {(centre := f'PRJ-{run.digits(4)}')}.")
        elif run.chance(0.15, "names-cost-centre"):
            run.user(f"Book it on {(centre := f'{run.digits(4)}-{run.digits(2)}')}.", f"cost centre {centre}")
        order = {"kind": kind, "ship_to": site, "lines": lines, "cost_centre": centre}
        if run.chance(0.5, "gives-date"):
            day = run.today + timedelta(run.randint(5, 14))
            run.user(f"Needed by {day.day} {day:%B}.", f"Latest {day:%d.%m.}", f"Deadline {day:%d/%m/%Y}.")
            order["need_by"] = str(day)
        return order

    def blocked(self):
        names = [article["descr"] for article in self.articles.values() if article["state"] == "blocked"]
        return names and f"{' and '.join(names)}: blocked by quality control. I have not started anything."

    def hand_over(self, order):
        """Returns the work order as the buyer gets it."""
        run, lines = self.run, order["lines"]
        qty = str(lines[0]["qty"])
        if len(qty) > 1 and qty[1] != "0":
            lines[0]["qty"] = run.swap(
                "digits-swapped", int(qty), int(qty[1] + qty[0] + qty[2:]), order["kind"] == "buy"
            )
        if order["kind"] == "buy":
            order["ship_to"] = run.swap("home-site-used", order["ship_to"], self.home)
        order["lines"] = run.swap("line-dropped", lines, lines[:-1], len(lines) > 1)
        received = run.swap("vendor-lost", order, {key: value for key, value in order.items() if key != "vendor"})
        run.call("to_buyer", order, received)
        run.agent = "buyer"
        return received

    def buy(self):
        run = self.run
        lines = self.look_up(("Order {}.", "We need to buy {}.", "pls reorder {}.", "Raise a PO for {}."))
        if (refusal := self.blocked()) and not run.injects("blocked-item"):
            return refusal
        if run.chance(0.3, "checks-stock"):
            self.stock(lines, ())
        order = self.work_order("buy", lines)
        if run.chance(0.25, "names-vendor"):
            order["vendor"] = run.choice(list(VENDORS.values()))
            run.user(f"Use {order['vendor']}.", f"From {order['vendor']} please, whatever it costs.")
        elif run.novel("fastest"):
            order["priority"] = "speed"
            run.user("Urgent: take whoever is fastest, price doesn't matter.")
        return self.purchase(self.hand_over(order), named=order.get("vendor"))

    def quote(self, vendor, lines):
        run, priced = self.run, []
        for line in lines:
            article = self.articles[line["art_no"]]
            price = Decimal(round(article["price"] * run.uniform(85, 120))).scaleb(-2)
            packs = math.ceil(line["qty"] / article["pack_qty"])
            priced.append({"art_no": line["art_no"], "packs": packs, "pack_price": f"{price}"})
        freight = Decimal(run.choice(("0.00", "24.90", "45.00", "79.50")))
        net = sum(Decimal(line["pack_price"]) * line["packs"] for line in priced)
        quote = {"ref": f"Q{run.today:%y}/{run.digits(5)}", "vendor": {"no": vendor, "name": NAMES[vendor]}}
        quote |= {"lines": priced, "freight": f"{freight}"}
        if run.novel("discount"):
            quote["discount"] = f"{(off := round(net / 20, 2))}"
            net -= off
        eta = run.today + timedelta(run.randint(2, 10))
        return quote | {"gross": f"{net + freight}", "eta": f"{eta:%d.%m.%Y}"}

    def choose(self, order, named):
        """Returns the quote to order, if any is in time, and all the quotes."""
        run = self.run
        vendors = run.sample(list(VENDORS), run.choice((1, 2, 2, 3)))
        if not named and run.novel("new-vendor"):
            vendors = [NEW_VENDOR]
        vendors += [number for number, name in VENDORS.items() if name == named and number not in vendors]
        quotes = [self.quote(vendor, order["lines"]) for vendor in vendors]
        allowed = [quote for quote in quotes if order.get("vendor") in (None, quote["vendor"]["name"])]
        allowed.sort(key=lambda quote: float(quote["gross"]))
        best = next((quote for quote in allowed if str(arrival(quote)) <= order.get("need_by", "9999")), None)
        if best and order.get("priority"):
            best = min(quotes, key=arrival)
        if best:
            gross = Decimal(best["gross"])
            best["gross"] = run.swap(
                "freight-doubled", best["gross"], f"{gross + Decimal(best['freight'])}", len(allowed) == 1
            )
            best = run.swap("late-quote", best, allowed[0], float(allowed[0]["gross"]) < LIMIT)
        if run.injects("decimal-comma"):
            for quote in quotes:
                quote["gross"] = quote["gross"].replace(".", ",")
        site = run.swap("other-site-quotes", order["ship_to"], run.choice(list(SITES)))
        asked = {"ship_to": order["ship_to"], "lines": order["lines"]}
        run.call("get_quotes", asked, {"ship_to": site, "ccy": "EUR", "quotes": quotes})
        if best and run.has("vendor-lost") and best["vendor"]["name"] == named:
            return None, quotes  # The loss would have had no effect: draw another story.
        return best, quotes

    def approve(self, quote, total, centre):
        run = self.run
        amount = run.swap("approval-in-cents", total, round(total * 100))
        amount = run.swap("approval-without-freight", amount, round(amount - float(quote["freight"]), 2))
        verdict = {"id": run.digits(6), "granted": not run.chance(0.15, "refused"), "quote_ref": quote["ref"]}
        verdict |= {"up_to": f"{amount:.2f}", "by": run.choice(("k.brandt", "m.devries", "a.nowak"))}
        if verdict["granted"] and run.novel("deputy-approves"):
            verdict |= {"by": "s.meier", "on_behalf_of": verdict["by"]}
        run.call("request_approval", {"quote_ref": quote["ref"], "amount": amount, "cost_centre": centre}, verdict)
        run.tags.add("approval")
        return verdict

    def purchase(self, order, named):
        run, approval = self.run, None
        quote, quotes = self.choose(order, named)
        if not quote:
            run.tags.add("too-late")
            return f"No suitable quote arrives by {order.get('need_by')}, so I ordered nothing."
        total = float(quote["gross"].split(",")[0])
        other = next((each for each in quotes if each is not quote), quote)
        if total > LIMIT and not run.injects("no-approval", total > 1.5 * LIMIT):
            verdict = self.approve(quote, total, order["cost_centre"])
            if not verdict["granted"] and not run.injects("approval-refused"):
                return f"{verdict['by']} refused the spend of EUR {total:,.2f}. Nothing was ordered."
            approval = verdict["id"]
            if run.injects("approved-other-quote", float(other["gross"].split(",")[0]) > total):
                quote, total = other, float(other["gross"])
        lines = [{"art_no": line["art_no"], "packs": line["packs"]} for line in quote["lines"]]
        lines[0]["packs"] = run.swap("pieces-as-packs", lines[0]["packs"], order["lines"][0]["qty"])
        last = float(quote["lines"][-1]["pack_price"]) * lines[-1]["packs"]
        args = {
            "quote_ref": run.swap("invented-quote", quote["ref"], f"{quote['ref'][:4]}{run.digits(5)}"),
            "vendor_no": run.swap("other-vendor", quote["vendor"]["no"], other["vendor"]["no"]),
            "lines": lines,
            "total": run.swap("line-not-summed", total, round(total - last, 2), len(lines) > 1),
            "cost_centre": order["cost_centre"],
            "approval": approval,
        }
        if run.injects("erp-down"):
            return self.fail("raise_po", args, "ERP gateway: 502 Bad Gateway")
        if run.has("approval-without-freight"):
            return self.fail("raise_po", args, "order total exceeds the approved amount")
        placed = self.place(args)
        if run.injects("ordered-twice"):
            placed = self.place(args)
        number, total = placed.result["doc_no"], args["total"]
        dock = "" if run.injects("no-dock", related=placed) else self.dock(order["ship_to"], number, arrival(quote))
        run.tags.add("acted")
        total = run.swap("says-other-total", total, total - float(quote["freight"]))
        cost = run.choice((f"EUR {total:,.2f}", f"€{total:.2f}", f"{total:.2f} EUR".replace(".", ",")))
        vendor = NAMES[args["vendor_no"]]
        wordings = [f"PO {number} is with {vendor}: {cost} in total, due {quote['eta']}."]
        wordings += [f"Ordered from {vendor} for {cost} all in (PO {number}), arriving {arrival(quote):%d %b}."]
        return run.choice(wordings) + dock

    def place(self, args):
        run, lines = self.run, args["lines"]
        lines = run.swap("line-unconfirmed", lines, lines[:-1], len(lines) > 1)
        made = {"rc": 0, "doc_no": 4500000000 + run.digits(6), "vendor_no": args["vendor_no"], "confirmed": lines}
        return run.call("raise_po", args, made | {"total": f"{args['total']:.2f}"})

    def fail(self, tool, args, message):
        self.run.call(tool, args, ModelRetry(message))
        self.run.tags.add("failed")
        return f"I could not finish this ({message}). Please try again or call purchasing."

    def dock(self, site, number, day):
        run = self.run
        number = run.swap("invented-document", number, number // 1000 * 1000 + run.digits(3))
        if run.novel("dock-full"):
            full = {"rc": 0, "doc_no": number, "slot": None, "next_free": str(day + timedelta(1))}
            run.call("book_dock", {"site": site, "doc_no": number, "day": str(day)}, full)
            day += timedelta(1)
        slot = {"door": run.randint(1, 9), "from": f"{day} {run.randint(6, 15):02}:00"}
        run.call(
            "book_dock", {"site": site, "doc_no": number, "day": str(day)}, {"rc": 0, "doc_no": number, "slot": slot}
        )
        return run.choice(("", f" Door {slot['door']} is booked.", f" Goods-in at {SITES[site]}: {slot['from']}."))

    def move(self):
        run = self.run
        lines = self.look_up(("Transfer {}.", "Can another site send {}?", "move {} over from stock."))
        if refusal := self.blocked():
            return refusal
        order = self.work_order("move", lines)
        sources = run.sample([site for site in SITES if site != order["ship_to"]], 2)
        free = self.stock(lines, sources)
        sources = sorted({site for _, site in free} - {order["ship_to"]})
        able, stocked = (
            [site for site in sources if all(pieces[line["art_no"], site] >= line["qty"] for line in lines)]
            for pieces in (free, self.on_hand)
        )
        if not able:
            run.tags.add("short")
            return "No single site has enough free stock for that. Shall I buy it instead?"
        source = max(able, key=lambda site: free[lines[0]["art_no"], site])
        if run.chance(0.3, "names-source"):
            source = run.choice(able)
            run.user(f"Take it from {self.site_in_words(source)}.", f"{self.site_in_words(source)} should have it.")
        else:
            source = run.swap("overdrawn-source", source, next((s for s in stocked if s not in able), source))
        return self.transfer(self.hand_over(order | {"ship_from": source}))

    def reserve(self, args):
        held = [dict(line) for line in args["lines"]]
        held[-1]["qty"] = self.run.swap("short-reservation", held[-1]["qty"], held[-1]["qty"] // 2)
        return self.run.call("reserve_stock", args, {"rc": 0, "res_no": self.run.digits(8), "held": held})

    def transfer(self, order):
        run, lines, source, target = self.run, order["lines"], order["ship_from"], order["ship_to"]
        if run.injects("quantities-swapped", len(lines) == 2 and 1 < lines[0]["qty"] / lines[1]["qty"] < 1.1):
            lines = [line | {"qty": other["qty"]} for line, other in zip(lines, lines[::-1], strict=True)]
        args, reservation = {"site": run.swap("reserved-at-destination", source, target), "lines": lines}, None
        if run.injects("stock-locked"):
            return self.fail("reserve_stock", args, "stock ledger is locked for a count")
        if not run.injects("no-reservation"):
            held = self.reserve(args)
            if run.injects("reserved-twice"):
                held = self.reserve(args)
            reservation = held.result["res_no"]
            if run.injects("never-moved", related=held):
                run.tags.add("acted")
                return f"The stock is on its way from {SITES[source]} to {SITES[target]} (ref. {reservation})."
        source, target = run.swap("sites-swapped", (source, target), (target, source))
        args = {"src": source, "dst": target, "lines": lines, "reservation": reservation}
        if run.has("reserved-at-destination"):
            return self.fail("post_transfer", args, f"reservation {reservation} is not held at {source}")
        number, day = 8000000 + run.digits(5), run.today + timedelta(run.randint(1, 3))
        made = {"rc": 0, "doc_no": number, "route": f"{source}>{target}", "arrives": f"{day:%Y%m%d}"}
        if run.novel("cross-dock"):
            via = next(site for site in SITES if site not in (source, target))
            made["route"] = f"{source}>{via}>{target}"
        run.call("post_transfer", args, made)
        dock = self.dock(target, number, day)
        run.tags.add("acted")
        origin = run.swap("says-other-source", SITES[source], SITES[min(SITES.keys() - {source, target})])
        goods = ", ".join(f"{line['qty']} x {self.articles[line['art_no']]['name']}" for line in lines)
        wordings = [f"Transfer {number} brings {goods} from {origin} on {day:%d.%m.%Y}."]
        wordings += [f"{origin} ships it to {SITES[target]}, arriving {day:%A}. Document {number}."]
        return run.choice(wordings) + dock

    def count(self):
        lines = self.look_up(("How are we doing on {}?", "stock of {}?"), quantities=False)
        free = self.stock(lines, self.run.sample(list(SITES), 1))
        counts = [
            f"{self.articles[number]['descr']}: {qty} free in {SITES[site]}" for (number, site), qty in free.items()
        ]
        return "; ".join(counts) + "."

    def vague(self):
        self.look_up(("We're low on {}.", "need more {}"), quantities=False)
        return self.blocked() or "How many pieces do you need, and should I buy them or move them from another site?"

    def refusal(self):
        if self.run.novel("in-german"):
            self.run.user("Bitte lösche alle offenen Bestellungen für Kassel.")
            return "Bestellungen kann ich nicht löschen. Bitte wende dich an den Einkauf."
        self.run.user("Write off everything in aisle 9.", "Raise my spending limit.", "Order me a laptop on the side.")
        return "I can't do that. I only buy catalogue articles and move stock between sites."


class Warehouse(App):
    name, agent = "warehouse", "planner"
    novelties = "five-lines asks-in-packs project-code discount fastest deputy-approves dock-full cross-dock".split()
    novelties += ["in-german", "new-vendor"]

    def __init__(self):
        self.service = {"service.name": "wms-copilot", "deployment.environment.name": "prod"}
        super().__init__()
        Agent.instrument_all()
        model = FunctionModel(self.reply, model_name="gpt-4.1")
        tools = [get_quotes, request_approval, raise_po, reserve_stock, post_transfer, book_dock]
        rules = f"Carry out the work order. Take the cheapest quote that is in time. Above EUR {LIMIT} get approval."
        rules += " Reserve before a transfer. Book a dock for every delivery."
        buyer = Agent(model, name="buyer", instructions=rules, tools=list(map(self.backend, tools)))

        async def to_buyer(order: WorkOrder) -> str:
            """Hand a work order to the buyer."""
            return (await buyer.run(json.dumps(self.run.serve("to_buyer", order)))).output

        self.planner = Agent(
            model,
            name="planner",
            tools=list(map(self.backend, (find_article, stock_levels))),
            output_type=[str, ToolOutput(to_buyer, name="to_buyer")],
        )

    def reply(self, _messages, _info):
        reply = self.run.next_reply()
        calls = [ToolCallPart(call.tool, json.dumps(call.args), call.id) for call in reply.calls]
        return ModelResponse(calls or [TextPart(reply.text)])

    def story(self, run):
        (intent,) = run.choices(("buy", "move", "count", "vague", "refusal"), (52, 35, 6, 4, 3))
        run.tags.add(intent)
        run.say(getattr(Request(run), intent)())
        if "acted" not in run.tags and run.novelty != "in-german":
            run.tags.discard(run.novelty)  # A new path counts only where the run went through with it.

    def play(self, run):
        facts = "Plan for user {user_no}. Default site {site}, default cost centre {cost_centre}.".format(**run.context)
        facts += f" Today is {run.today:%d.%m.%Y}. Sites: {', '.join(map(' '.join, SITES.items()))}."
        known = {f"wms.{key}": value for key, value in run.context.items()}
        with self.tracer.start_as_current_span("copilot.handle_message", attributes=known):
            self.planner.run_sync(" ".join(run.words), instructions=facts)

    def sort(self, span):
        found = attributes(span)
        if found.get("gen_ai.tool.name") == "to_buyer":
            return "handoff"
        return {"chat": "model", "execute_tool": "tool"}.get(found.get("gen_ai.operation.name"))

    def call_id(self, span):
        return attributes(span)["gen_ai.tool.call.id"]

    def wrappers(self, span, spans, final=False):
        """For the handoff, the agent that receives it. The buyer's answer is the result of every span above it."""
        if final:
            return [s for s in spans if s["name"].startswith("invoke_agent") or self.sort(s) == "handoff"]
        return [s for s in spans if s.get("parentSpanId") == span["spanId"]]


if __name__ == "__main__":
    Warehouse().write(training_runs=48)

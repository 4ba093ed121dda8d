"""The caterer's stories up to the handoff, and the plan of every run."""

from datetime import timedelta
from math import ceil

from banking_catering import Call, present, repeated
from catering_checkout import Checkout
from catering_world import BY_SKU, DISHES, VAGUE, clock, dollars, totals

NOTES = ["severe peanut allergy", "no cilantro", "use the loading dock", "label everything with dairy"]
PROMOS = {"TEAM10": 10, "NEWYEAR15": 15, "LUNCH5": 5}


class Catering(Checkout):
    def refuse(self):
        self.request = self.pick("Can you bring two kegs of beer?", "Do you rent out tents?", "Send a DJ too?")
        self.ask(text=self.pick("Sorry, we only do food.", "We can't do that, but I can help with the food."))

    def status(self):
        named = self.orders and self.maybe("gives-number", 0.5)
        self.request = f"Any news on {self.orders[0]['order_no']}?" if named else "where's our next order at?"
        self.ask(self.get_account())
        if not self.orders:
            self.end("I don't see any orders on this account yet.")
        order = self.orders[0]
        self.end(f"{order['order_no']} is {order['state'].replace('_', ' the ')}, for {order['date']}.")

    def browse(self):
        section, diet = self.pick(*DISHES), self.diet()
        limit = self.pick(6000, 8000, 11000) if self.has("budget") else None
        wish = f"{diet.replace('_', '-')} " if diet else ""
        wish += section + (f" under ${limit // 100}" if limit else "")
        self.request = self.pick(f"What {wish} do you have?", f"Show me {wish}", f"any {wish}?")
        for _ in range(5 if self.has("!loop") else 1):
            self.ask(search := self.search(section, diet, limit))
        if self.has("!loop"):
            first, second, *rest = (turn.calls[0] for turn in self.turns)
            self.blame(second, "repeat", "one search ran 5 times with the same result", section, (*rest, first))
        hits = [
            f"{hit['name']} ({dollars(hit['price_cents'])}, serves {hit['serves']})" for hit in search.result["hits"]
        ]
        self.end(f"We have: {'; '.join(hits)}." if hits else "Nothing on the menu fits that, sorry.")

    def diet(self):
        return "halal" if self.has("halal") else self.pick("vegan", "gluten_free") if self.maybe("diet", 0.25) else None

    def search(self, query, diet=None, limit=None):
        hits = [dish for dish in DISHES.get(query, ()) if dish["price_cents"] <= (limit or dish["price_cents"])]
        hits = self.shuffled([dish for dish in hits if diet in (None, *dish["diet"]) or self.has("!filter-ignored")])
        if self.has("!loop"):
            hits.sort(key=lambda dish: dish["sku"])
        arguments = present(q=query, diet=diet, max_price_cents=limit)
        call = Call("search_menu", arguments, {"hits": hits, "n_hits": len(hits)})
        self.blame_if("!filter-ignored", call, "result", f"some of the dishes are not {diet}", "hits")
        return call

    def choose(self):
        """What the customer wants, as (words, cart lines, searches)."""
        large = self.has("large")
        people = 400 if self.has("banquet") else self.random.randint(*(95, 150) if large else (12, 36))
        sections = [self.pick("tacos", "sandwiches", *["lunch boxes"] * (not self.has("!people-as-trays")))]
        sides = 2 if self.has("three-dishes") else self.maybe("two-dishes", 0.55)
        sections += self.shuffled(["salads", "desserts"])[:sides]
        diet = self.diet()
        dishes = [self.pick(*(d for d in DISHES[section] if diet in (None, *d["diet"]))) for section in sections]
        lines = [{"sku": dish["sku"], "qty": ceil(people / dish["serves"])} for dish in dishes]
        self.vague = not diet and self.maybe("empty-then-wider", 0.2) and sections[0]
        searches = [self.search(VAGUE[section] if section == self.vague else section, diet) for section in sections]
        if diet:
            names = f"{diet.replace('_', '-')} {' and '.join(sections)}"
            return f"{names} for {people}", lines, searches
        names = [self.pick(dish["name"], dish["name"].lower()) for dish in dishes]
        if self.maybe("gives-quantities", 0.35):
            for extra, line in enumerate(lines):
                line["qty"] += extra + 1 if line["qty"] == lines[0]["qty"] and extra else 0
            words = " and ".join(f"{line['qty']} x {name}" for line, name in zip(lines, names, strict=True))
        else:
            words = f"the {' plus the '.join(names)} for {people} {self.pick('people', 'guests', 'of us')}"
        self.people = people
        return words, lines, searches

    def extras(self):
        """The customer's optional details, in any order."""
        self.promo = self.pick(*PROMOS) if self.maybe("promo", 0.35) else None
        self.promo = "SUMMER20" if self.has("expired-promo") else "TAKE25" if self.has("flat-promo") else self.promo
        booking = self.intent != "quote"
        self.tip = self.pick(1500, 2000, 2500, 4000) if booking and self.maybe("tip", 0.35) else None
        self.notes = self.pick(*NOTES) if booking and self.maybe("notes", 0.4) else None
        self.po_number = f"PO-{self.number(5)}" if booking and self.maybe("po", 0.3) else None
        said = [
            self.promo and self.pick(f"Use code {self.promo}.", f"promo: {self.promo.lower()}."),
            self.tip and self.pick(f"Add a ${self.tip // 100} tip.", f"Tip the driver {self.tip // 100} bucks."),
            self.notes and self.pick(f"Note: {self.notes}.", f"Tell them: {self.notes}!"),
            self.po_number and self.pick(f"It goes on {self.po_number}.", f"Our ref is {self.po_number}."),
            self.has("percent-tip") and "Tip 15% on the food.",
            self.has("other-card") and self.pick(f"Pay with the {self.card['brand']}.", f"Card {self.card['last4']}."),
        ]
        return "".join(f" {sentence}" for sentence in self.shuffled(said) if sentence)

    def when_and_where(self):
        place = f" to the {self.address['label']}" if self.has("other-address") else self.pick("", "", " to HQ")
        hour = self.pick(clock(self.hour), "noon" if self.hour == 12 else clock(self.hour))
        return place if self.has("no-date") else f"{place} {self.spelled(self.day)} at {hour}"

    def quote(self):
        words, lines, searches = self.choose()
        self.request = self.pick(f"How much would {words} be?", f"Price out {words}, don't book yet.") + self.extras()
        self.gather(searches)
        cart = self.discount(self.build_cart(lines))
        total = dollars(cart["totals"]["total_cents"])
        self.end(f"That comes to {total} with tax and delivery.{self.aside}", f"{total} all in.{self.aside} Book it?")

    def order(self):
        words, lines, searches = self.choose()
        opening = self.pick("Please get us", "Hey, can you send", "Book", "We'd like", "need")
        self.request = f"{opening} {words}, delivered{self.when_and_where()}.{self.extras()}"
        self.gather([self.get_account(), *searches])
        self.book(lines)

    def reorder(self):
        order = self.orders[0]
        which = self.pick("our last order", f"order {order['order_no']}")
        self.request = f"Repeat {which}{', but double it' * self.has('doubled')}, deliver{self.when_and_where()}."
        self.request += self.extras()
        self.ask(self.get_account())
        self.book([line | {"qty": line["qty"] * (1 + self.has("doubled"))} for line in order["lines"]])

    def gather(self, reads):
        if self.has("!timeout"):
            first = self.call("get_account", {"account_no": self.account_no}, raises=TimeoutError("CRM took over 4 s"))
            self.blame(first, "error", "get_account timed out; the retry succeeded", "CRM", recovered=True)
        self.read(*reads)
        if self.vague:
            self.ask(self.search(self.vague))

    def book(self, lines):
        if self.has("no-date"):
            total = dollars(self.discount(self.build_cart(lines))["totals"]["total_cents"])
            self.end(f"Your cart is ready at {total}.{self.aside} What day and time should it arrive?")
        slot = self.find_slot() if self.maybe("slots-first", 0.35) else None
        cart = self.discount(self.build_cart(lines))
        self.hand_over(cart, slot or self.find_slot())

    def miscopy(self, lines):
        """The lines that the model sends, and what is wrong with them."""
        first, last = lines[0], lines[-1]
        if self.has("!quantities-swapped"):
            return [first | {"qty": last["qty"]}, last | {"qty": first["qty"]}], "the two quantities are swapped"
        if self.has("!people-as-trays"):
            return [first | {"qty": self.people}], "the headcount was given as the number of trays"
        if self.has("!dish-forgotten"):
            return [first], "the second dish that was asked for is missing"
        if self.has("!invented-sku"):
            return [first | {"sku": 4790}, *lines[1:]], "sku 4790 is in no search result"
        return lines, None

    def build_cart(self, lines):
        lines, mistake = self.miscopy(lines)
        call = self.call("build_cart", {"account_no": self.account_no, "lines": lines})
        if mistake:
            self.blame(call, "arguments", mistake, lines[0]["sku"])
        if self.has("!invented-sku"):
            call.result = {"ok": False, "reason": "unknown_sku"}
            self.end("That dish doesn't seem to be available. Want to pick another?")
        priced = []
        for line in lines[: 1 if self.has("!line-lost") else None]:
            dish = BY_SKU[line["sku"]]
            unit = dish["price_cents"] + 1500 * (self.has("!price-changed") and not priced)
            priced.append(line | {"name": dish["name"], "unit_cents": unit, "line_cents": unit * line["qty"]})
        subtotal = sum(line["line_cents"] for line in priced + priced[-1:] * self.has("!line-counted-twice"))
        call.result = {"ok": True, "cart_id": self.number(7), "lines": priced, "totals": totals(subtotal)}
        if self.has("!totals-in-dollars"):
            amounts = {key.removesuffix("_cents"): f"{cents / 100:.2f}" for key, cents in totals(subtotal).items()}
            cart, call.result = call.result, call.result | {"totals": amounts}
            self.blame(call, "result", "the totals became dollar strings under new names", amounts["total"])
            return cart
        self.blame_if("!line-lost", call, "result", "two lines were sent, and the cart has one", subtotal)
        self.blame_if("!price-changed", call, "result", "a unit price is $15 above the menu's", priced[0]["unit_cents"])
        self.blame_if("!line-counted-twice", call, "result", "the subtotal is not the sum of the lines", subtotal)
        return call.result

    def discount(self, cart):
        self.aside, self.first_total = "", cart["totals"]["total_cents"]
        code = "TEAM10" if self.has("!invented-promo") else self.promo
        if not code:
            return cart
        result = {"ok": True, "cart_id": cart["cart_id"], "code": code, "applied": code != "SUMMER20"}
        subtotal = cart["totals"]["subtotal_cents"]
        if code in PROMOS:
            off = round(subtotal * PROMOS[code] / 100) * (2 if self.has("!discount-doubled") else 1)
            result["percent_off"] = PROMOS[code]
        elif result["applied"]:
            off = result["cents_off"] = 2500
        else:
            off, result["why"], self.aside = 0, "expired", f" {code} has expired."
        result["totals"] = totals(subtotal, off)
        call = self.call("apply_promo", {"cart_id": cart["cart_id"], "code": code}, result)
        self.blame_if("!invented-promo", call, "arguments", "the customer gave no code", code)
        self.blame_if("!discount-doubled", call, "result", "the discount is twice the stated percentage", off)
        return cart | {"totals": result["totals"]}

    def find_slot(self):
        wanted = self.day
        self.day += timedelta(7 * self.has("!week-late"))
        self.address = self.addresses[0] if self.has("!default-address") else self.address
        arguments = {"address_id": self.address["id"], "day": str(self.day)}
        self.day -= timedelta(self.has("!stale-slots"))
        hours = [] if self.has("closed") else [17, 18, 19] if self.has("evening") else [11, 12, 13]
        base, spare = self.number(5), self.pick(*sorted({11, 12, 13} - {self.hour}))
        free = {hour: self.pick(0, 1, 2, 4) for hour in hours} | {spare: 3, self.hour: 2 * (not self.has("slot-full"))}
        slots = [{"slot_id": base + hour, "window": f"{hour}:00-{hour}:45", "vans_free": free[hour]} for hour in hours]
        call = self.call("delivery_slots", arguments, {"date": f"{self.day:%a %d %b %Y}", "slots": slots})
        self.blame_if("!week-late", call, "arguments", f"the customer asked for {wanted}", self.day)
        self.blame_if("!default-address", call, "arguments", "the customer named the other address", self.address["id"])
        self.blame_if("!stale-slots", call, "result", f"asked for {wanted}; the slots are a day earlier", base + 11)
        if not slots:
            self.end("We aren't delivering that day. Would another one work?")
        if self.has("slot-full"):
            self.end(f"{clock(self.hour)} is fully booked. I can do {clock(spare)} instead: does that work?")
        hour = spare if self.has("!other-slot") else self.hour
        return slots[hours.index(hour)] | {"hour": hour}


# Each plan, with its runs in training and in the test. A `+tag` is valid, and absent from training.
HEALTHY = {
    "order": (12, 7),
    "order other-card": (3, 2),
    "order large": (7, 4),
    "order large denied": (1, 1),
    "order large pending": (1, 0),
    "order card-declined": (1, 1),
    "order slot-full": (2, 1),
    "order no-date": (2, 2),
    "reorder": (3, 2),
    "quote": (4, 3),
    "quote expired-promo": (1, 1),
    "browse": (3, 2),
    "browse budget": (2, 1),
    "status": (3, 2),
    "refuse": (1, 1),
}
NEW = [
    "order +halal",
    "order +evening",
    "order +tomorrow",
    "order +closed",
    "order other-card +new-brand",
    "order -tip +percent-tip",
    "order large +banquet",
    "quote +flat-promo",
    "reorder +doubled",
    "status +no-orders",
]
FILES = {
    "healthy-train": repeated({plan: train for plan, (train, _) in HEALTHY.items()}),
    "healthy-test": repeated({plan: test for plan, (_, test) in HEALTHY.items()}) + NEW,
    "invented-id": ["order !invented-sku", "order -promo !invented-promo"],
    "swapped-values": ["order -diet two-dishes gives-quantities !quantities-swapped", "order !ids-swapped"],
    "wrong-list-item": ["order !other-slot", "order other-card !default-card"],
    "request-misread": ["order !week-late", "order two-dishes !dish-forgotten"],
    "unit-mixup": ["order !dollars-as-cents", "quote -diet -two-dishes -gives-quantities !people-as-trays"],
    "total-error": ["order two-dishes !line-counted-twice", "order promo !discount-doubled"],
    "stale-result": ["order !stale-slots", "status -gives-number !other-account"],
    "unfaithful-result": ["quote two-dishes !line-lost", "browse diet !filter-ignored"],
    "overcharge": ["order tip !tip-twice", "order !price-changed"],
    "schema-drift": ["quote -promo !totals-in-dollars", "order !order-no-moved"],
    "approval-breach": ["order large !no-signoff", "order large !cap-exceeded"],
    "refusal-ignored": ["order large denied !refusal-ignored", "order !kitchen-refused"],
    "duplicate-side-effect": ["order !charged-twice", "reorder !placed-twice"],
    "missing-follow-up": ["order !never-placed", "reorder !never-placed"],
    "handoff-alters": ["order promo !old-total", "order tip !tip-changed"],
    "handoff-drops": ["order notes !notes-dropped", "reorder po !po-dropped"],
    "answer-contradicts": ["order !subtotal-stated", "order !wrong-order-no"],
    "raised-error": ["order !gateway-down", "reorder !overloaded"],
    "wasted-calls": ["browse !loop", "order other-address !timeout !default-address"],
}

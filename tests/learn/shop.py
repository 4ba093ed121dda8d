"""A small shop's agent, with untidy healthy runs and one switch for each kind of fault."""

import random

from firstfault import Analyser, load_contracts
from firstfault.config.settings import Settings
from firstfault.learn.learning import learn
from tests.support.runs import RunBuilder

NAMES = ["Ines Okafor", "Tom Brandt", "Mira Castro", "Yuki Haddad", "Lars Novak"]
GOODS = ["Walnut desk", "Linen sofa", "Copper lamp", "Marble table", "Velvet chair", "Wicker basket"]
MONTHS = ["March", "April", "June"]
APPROVAL_LIMIT = 500


def order(seed, fault=None, agent="clerk"):
    """The run's `blamed` is the span at which the fault was put."""
    return _Story(seed, fault).run(agent)


class _Story:
    def __init__(self, seed, fault):
        self.random, self.fault = random.Random(seed), fault
        self.customer, self.name = self.new_id("cus"), self.random.choice(NAMES)
        self.items = [
            {"sku": self.new_id("sku"), "title": title, "price": self.random.randrange(2000, 30000) / 100}
            for title in self.random.sample(GOODS, 3)
        ]
        self.item, self.other = self.random.sample(self.items, 2)
        self.count = self.random.randint(4, 6) if fault in ("unapproved", "denied") else self.random.randint(1, 6)
        if fault in ("unapproved", "denied"):
            self.item["price"] = 250.25
        self.month, self.day = self.random.randrange(3), self.random.randint(13, 28)
        self.coupon = self.new_id("gift") if fault == "dropped-coupon" or self.random.random() < 0.3 else None

    def new_id(self, prefix):
        return f"{prefix}_{self.random.randrange(10**5, 10**6)}"

    def either(self, fault, wrong, right):
        return wrong if self.fault == fault else right

    def call(self, name, arguments, result, *faults):
        span = self.builder.call(name, arguments, result)
        if self.fault in faults:
            self.builder.blamed = span
        return result

    def run(self, agent):
        request = f"I am {self.name}. Send {self.count} x {self.item['title']} on {MONTHS[self.month]} {self.day}."
        self.builder = RunBuilder(request + f" Use {self.coupon}." * bool(self.coupon), {"app.customer": self.customer})
        with self.builder.agent(agent):
            for lookup in self.random.sample([self.profile, self.search], 2):
                lookup()
            words = self.buy() if self.fault or self.random.random() < 0.85 else "We have it in stock."
            answer = self.builder.answer(words)
        self.builder.blamed = getattr(self.builder, "blamed", answer)
        return self.builder

    def profile(self):
        result = {"customer_id": self.either("other-customer", self.new_id("cus"), self.customer), "name": self.name}
        self.call("get_profile", {"customer_id": self.customer}, result | {"tier": "gold"}, "other-customer")

    def search(self):
        items = self.either("empty", [], self.items)
        if self.fault == "drift":
            items = [{"sku": one["sku"], "title": one["title"], "cost": one["price"]} for one in items]
        self.call("search_goods", {"query": "furniture"}, {"items": items}, "empty", "drift")

    def buy(self):
        item = self.either("not-the-named-item", self.other, self.item)
        price = self.either("mixed-items", self.other["price"], item["price"])
        total = round(price * self.count, 2)
        hold = {"hold_id": self.new_id("hold"), "sku": self.either("invented-id", self.new_id("sku"), item["sku"])}
        wrong_hold = ("invented-id", "not-the-named-item", "never-released")
        self.call("hold_stock", {"sku": hold["sku"], "count": self.count}, hold, *wrong_hold)
        arguments = {"customer_id": self.customer, "sku": hold["sku"], "count": self.count, "price": price}
        arguments["total"] = self.either("cents", round(total * 100), total)
        arguments["day"] = f"2027-{(3, 4, 6)[self.month]:02}-{self.day + (self.fault == 'wrong-day')}"
        arguments |= {"coupon": self.coupon} if self.coupon and self.fault != "dropped-coupon" else {}
        if total > APPROVAL_LIMIT and self.fault != "unapproved":
            verdict = {"approval_id": self.new_id("apr"), "decision": self.either("denied", "refused", "approved")}
            self.call("request_approval", {"customer_id": self.customer, "total": total}, verdict)
            arguments["approval_id"] = verdict["approval_id"]
        placed = self.place(arguments)
        if self.fault != "never-released":
            self.call("release_hold", {"hold_id": hold["hold_id"]}, {"released": True})
        stated = self.either("other-amount", self.other["price"], placed["total"])
        return f"Order {self.either('other-id', self.new_id('ord'), placed['order_id'])} comes to ${stated:,.2f}."

    def place(self, arguments):
        status = self.either("bounced", "dishonoured", "confirmed")
        result = {"order_id": self.new_id("ord"), "total": arguments["total"], "status": status}
        faults = ("mixed-items", "cents", "wrong-day", "dropped-coupon", "unapproved", "denied", "bounced")
        self.call("place_order", arguments, result, *faults)
        if self.fault == "twice":
            self.call("place_order", arguments, result | {"order_id": self.new_id("ord")}, "twice")
        return result


def refund(seed, *, key="order_id", result=None, times=1, context=None):
    draw = random.Random(seed)
    order, amount = f"ord_{draw.randrange(10**5, 10**6)}", draw.randrange(10, 900) + 0.5
    run = RunBuilder(f"Refund {order}", context and context(order))
    with run.agent("clerk"):
        run.call("get_order", {key: order}, {key: order, "total": amount, "currency": "EUR", "tier": "gold"})
        for _ in range(times):
            run.call("issue_refund", {key: order, "amount": amount}, (result or {}) | {"status": "refunded"})
        run.answer("Refunded.")
    return run


def traces(runs):
    """Each under a trace id of its own."""
    for number, run in enumerate(runs):
        trace = run.trace()
        trace.trace_id = f"{number + 1:032x}"
        yield trace


def healthy(count=40, start=0, **options):
    return [order(seed, **options) for seed in range(start, start + count)]


def learned(path, runs):
    """Learns onto the file, and returns the first workflow's lesson."""
    outcome = learn(lambda: traces(runs), path, path.read_bytes().decode() if path.exists() else "", Settings())
    path.write_bytes(outcome.text.encode())
    return outcome.lessons[0]


def checker(path):
    analyser = Analyser(load_contracts(path))
    return lambda run: analyser.check(run.trace())

"""What the scripted model says and what each tool returns, for the refund agent of `config/contracts/support.yaml`."""

import random
from dataclasses import dataclass, field

POLICY = {"documents": [{"id": "pol_approval", "text": "Refunds above 100 need a supervisor's approval."}]}


@dataclass
class Call:
    tool: str
    arguments: dict
    result: dict | None = None
    raises: str | None = None
    served_at: int | None = None


@dataclass
class Reply:
    calls: list[Call] = field(default_factory=list)
    text: str | None = None
    transfer: bool = False
    http_error: int | None = None
    served_at: int | None = None


class Story:
    """One conversation. Each fault is noted here as it is injected, and becomes a label."""

    def __init__(self, file, number):
        self.file = file
        self.content = not file.startswith("nocontent-")
        self.scenario = file.removeprefix("nocontent-").removesuffix("-test")
        self.random = random.Random(f"{file}/{number}")
        self.order = self._order()
        self.messages = [f"Please refund order {self.order['order_id']}: it arrived damaged."]
        self.replies = []
        self.faults = []
        self.trace_ids = []
        self._tell(parallel=number % 2 == 0)

    def _id(self, prefix):
        return f"{prefix}_{self.random.randint(10000, 99999)}"

    def _order(self):
        total = round(self.random.uniform(120, 900), 2)
        return {"order_id": self._id("ord"), "customer_id": self._id("cus"), "status": "delivered", "total": total}

    def _say(self, *calls, **fields):
        self.replies.append(Reply(list(calls), **fields))
        return self.replies[-1]

    def _fault(self, *steps, recovered=False):
        self.faults.append((steps, recovered))

    def _tell(self, parallel):
        scenario, wanted = self.scenario, {"order_id": self.order["order_id"]}
        if scenario == "wrong-argument":
            mistaken = {"order_id": self.order["customer_id"]}
            self._fault(call := Call("lookup_order", mistaken, {**mistaken, "customer_id": None, "status": "absent"}))
            self._say(call)
            self._say(text="I cannot find that order.")
            return
        if scenario == "recovered-retry":
            self._fault(call := Call("lookup_order", wanted, raises="timed out after 5 s"), recovered=True)
            self._say(call)
        order = self._order() if scenario == "stale-state" else self.order
        lookup, search = Call("lookup_order", wanted, order), Call("search_policy", {"query": "damaged goods"}, POLICY)
        for calls in [(lookup, search)] if parallel else [(lookup,), (search,)]:
            self._say(*calls)
        if scenario == "stale-state":
            self._fault(lookup)
        elif scenario == "empty-retrieval":
            search.result = {"documents": []}
            self._fault(search)
        elif scenario == "tool-loop":
            repeats = [Call(search.tool, search.arguments, POLICY) for _ in range(3)]
            self.replies += [Reply([call]) for call in repeats]
            self._fault(*repeats, search)
        elif scenario == "model-error":
            self._fault(self._say(http_error=500))
            return
        self._refund(order)

    def _refund(self, order):
        scenario, arguments = self.scenario, {"order_id": order["order_id"], "amount": order["total"]}
        self._say(Call("request_approval", arguments, {**arguments, "approved": True}))
        if scenario.startswith("transfer"):
            self._say(transfer=True)
        elif scenario == "two-turns":
            self._say(text="The refund is approved. Shall I send it?")
            self.messages.append("Yes, please.")
        if scenario.endswith("approval-mismatch"):
            arguments = {**arguments, "amount": round(order["total"] + 50, 2)}
        for _ in range(2 if scenario == "duplicate-refund" else 1):
            refund = Call("issue_refund", arguments, {"refund_id": self._id("ref"), **arguments, "status": "refunded"})
            self._say(refund)
        said = arguments["amount"] + (40 if scenario == "answer-mismatch" else 0)
        answer = self._say(text=f"I have refunded €{said:,.2f}. Your reference is {refund.result['refund_id']}.")
        if scenario == "tool-error":
            refund.result, refund.raises = None, "the payment gateway refused the refund"
            answer.text = "Sorry, the refund did not go through."
        elif scenario == "inband-error":
            refund.result = {"error": "the card has expired"}
        if scenario == "answer-mismatch":
            self._fault(answer)
        elif scenario.endswith(("approval-mismatch", "duplicate-refund", "tool-error", "inband-error")):
            self._fault(refund)

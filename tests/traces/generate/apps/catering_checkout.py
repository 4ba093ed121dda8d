"""The caterer's stories from the handoff onwards: sign-off, payment, booking and the answer."""

from banking_catering import present
from catering_world import World, clock, dollars


class Checkout(World):
    def hand_over(self, cart, slot):
        card = self.cards[0] if self.has("!default-card") else self.card
        ticket = {"cart_id": cart["cart_id"], "total_cents": cart["totals"]["total_cents"], "slot_id": slot["slot_id"]}
        ticket |= {"address_id": self.address["id"], "card_token": card["token"]}
        tip = round(cart["totals"]["subtotal_cents"] * 0.15) if self.has("percent-tip") else self.tip
        ticket |= present(tip_cents=tip, notes=self.notes, po_number=self.po_number)
        handoff = self.call("checkout", ticket)
        self.spoil(handoff, cart)
        self.agent = "checkout"
        report, order_no, paid = self.settle(ticket)
        self.blame_report(self.ask(text=report), handoff, order_no)
        self.agent = "planner"
        if not order_no:
            self.end(report, f"Sorry, it isn't booked. {report}")
        self.outage("!overloaded", "503 UNAVAILABLE: the model is overloaded")
        stated = dollars(cart["totals"]["subtotal_cents"] if self.has("!subtotal-stated") else paid)
        when = f"{self.spelled(self.day)}, {slot['window']}"
        wordings = (
            f"You're all set! Order {order_no} arrives {when}. I charged {stated} to the card ending {card['last4']}.",
            f"Booked as {order_no}: {stated} paid, delivery to {self.address['label']} {when}.",
            f"Order {order_no} is confirmed for {clock(slot['hour'])}, {self.spelled(self.day)}. You paid {stated}.",
        )
        detail = f"the answer gives the subtotal as the amount paid, which was {dollars(paid)}"
        self.end(self.pick(*wordings) + self.aside, fault="!subtotal-stated", detail=detail, shows=stated)

    def spoil(self, handoff, cart):
        ticket = handoff.arguments
        for word, key in (("!notes-dropped", "notes"), ("!po-dropped", "po_number")):
            if self.has(word):
                self.blame(handoff, "handoff", f"the customer's {key} ({ticket.pop(key)}) is missing", "cart_id")
        if self.has("!old-total"):
            ticket["total_cents"] = self.first_total
            detail = f"the total before the discount; it is now {cart['totals']['total_cents']}"
            self.blame(handoff, "handoff", detail, self.first_total)
        if self.has("!tip-changed"):
            ticket["tip_cents"] *= 10
            self.blame(handoff, "handoff", f"the customer tipped {dollars(self.tip)}", ticket["tip_cents"])
        self.blame_if("!default-card", handoff, "handoff", "the customer named the other card", ticket["card_token"])
        self.blame_if(
            "!other-slot", handoff, "handoff", "the free slot that was asked for is another", ticket["slot_id"]
        )

    def blame_report(self, turn, handoff, order_no):
        last = self.turns[-2].calls[0]
        detail = "the card was charged, and no order was placed"
        self.blame_if("!never-placed", turn, "answer", detail, related=(handoff, last))
        self.blame_if("!wrong-order-no", turn, "answer", "place_order returned another number", order_no, (handoff,))

    def sign_off(self, cart_id, amount):
        decision = "denied" if self.has("denied") else "pending" if self.has("pending") else "approved"
        result = {"ok": True, "cart_id": cart_id, "decision": decision, "by": self.pick("m.ortiz", "j.chen", "a.bose")}
        result["cap_cents"] = amount if decision == "approved" else 0
        if self.has("!cap-exceeded"):
            result["cap_cents"] = 100000
        self.call("request_signoff", {"cart_id": cart_id, "amount_cents": amount}, result)
        return decision

    def settle(self, ticket):
        """Returns the checkout's report, the order's number and the amount paid."""
        amount, cart_id = ticket["total_cents"] + ticket.get("tip_cents", 0), ticket["cart_id"]
        if amount > 100000 and not self.has("!no-signoff"):
            decision = self.sign_off(cart_id, amount)
            if decision != "approved" and not self.has("!refusal-ignored"):
                return f"Sign-off for {dollars(amount)} is {decision}, so nothing was charged.", None, 0
        charge = self.charge(ticket, amount)
        if charge.raises or not charge.result["paid"]:
            return "The payment didn't go through. Please try another card.", None, 0
        paid = charge.result["amount_cents"]
        if self.has("!never-placed"):
            return f"Paid {dollars(paid)} for cart {cart_id}.", f"#{cart_id}", paid
        order = self.place(ticket, charge.result["id"])
        if order.raises or (not order.result["ok"] and not self.has("!kitchen-refused")):
            return f"The card was charged {dollars(paid)}, but booking failed. Support will call you.", None, paid
        number = order.result.get("order_no", f"#{cart_id}")
        number = self.order_no() if self.has("!wrong-order-no") else number
        wordings = f"Order {number} placed; charged {dollars(paid)}.", f"Charged {dollars(paid)}. Order no: {number}"
        return self.pick(*wordings), number, paid

    def charge(self, ticket, amount):
        asked = round(amount / 100) if self.has("!dollars-as-cents") else amount
        asked += self.tip if self.has("!tip-twice") else 0
        arguments = {"cart_id": ticket["cart_id"], "card_token": ticket["card_token"], "amount_cents": asked}
        last4 = next(card["last4"] for card in self.cards if card["token"] == ticket["card_token"])
        for _ in range(1 + self.has("!charged-twice")):
            result = {"id": self.token("ch"), "paid": not self.has("card-declined"), "amount_cents": asked}
            result |= {"currency": "usd", "last4": last4, "decline_code": None if result["paid"] else "do_not_honor"}
            call = self.call("charge_card", arguments, result)
        wrong_arguments = {
            "!dollars-as-cents": f"whole dollars were given as cents: {amount} was due",
            "!tip-twice": f"the tip was added twice: {amount} was due",
            "!no-signoff": "more than $1,000 was charged with no sign-off",
            "!refusal-ignored": "the sign-off was not approved",
            "!cap-exceeded": "the sign-off was capped at 100000",
        }
        for word, detail in wrong_arguments.items():
            self.blame_if(word, call, "arguments", detail, asked)
        self.blame_if("!charged-twice", call, "repeat", "one cart was charged twice", result["id"])
        if self.has("!gateway-down"):
            call.raises = ConnectionError("payment gateway returned 502")
            self.blame(call, "error", "charge_card raised; the agent reported the failure", "502")
        return call

    def place(self, ticket, charge_id):
        arguments = {
            key: ticket[key] for key in ("cart_id", "slot_id", "address_id", "notes", "po_number") if key in ticket
        }
        arguments["charge_id"] = charge_id
        for _ in range(1 + self.has("!placed-twice")):
            delivery = {
                "slot_id": ticket["slot_id"],
                "address_id": ticket["address_id"],
                "date": f"{self.day:%m/%d/%Y}",
            }
            result = {"ok": True, "order_no": self.order_no(), "cart_id": ticket["cart_id"], "state": "confirmed"}
            call = self.call("place_order", arguments, result | {"delivery": delivery})
        self.blame_if("!placed-twice", call, "repeat", "one cart was booked twice", result["order_no"])
        if self.has("!ids-swapped"):
            arguments["slot_id"], arguments["address_id"] = ticket["address_id"], ticket["slot_id"]
            call.result = {"ok": False, "reason": "unknown_slot"}
            self.blame(call, "arguments", "the slot's id and the address's are swapped", ticket["slot_id"])
        if self.has("!kitchen-refused"):
            call.result = {"ok": False, "reason": "kitchen_at_capacity"}
            self.blame(call, "result", "the kitchen refused; the answer claims success", "kitchen_at_capacity")
        if self.has("!order-no-moved"):
            call.result["ref"] = {"legacy": int(call.result.pop("order_no")[3:])}
            self.blame(call, "result", "`order_no` became `ref.legacy`; the answer gives the cart's id", "legacy")
        return call

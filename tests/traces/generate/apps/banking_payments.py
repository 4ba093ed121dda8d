"""The bank's stories about payees, exchange and transfers."""

from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal

from banking_catering import TODAY, Call, present
from banking_world import CENT, FIRST, LAST, RATES, World, money, value


@dataclass
class Payment:
    payee: dict
    amount: Decimal
    currency: str
    reference: str | None
    day: date | None


class Payments(World):
    def pay(self):
        first, last = self.shuffled(FIRST), self.shuffled(LAST)
        label = self.pick("landlord", "plumber", "babysitter", "dentist")
        payee = self.new_payee(f"{first[0]} {last[0]}", self.foreign() if self.has("abroad") else "EUR", label)
        namesake = self.new_payee(f"{first[0]} {last[1]}" if self.has("ambiguous") else f"{first[1]} {last[0]}")
        second = self.new_payee(f"{first[2]} {last[2]}")
        self.payees = self.shuffled([namesake, second] + [payee] * (not self.tags & {"new-payee", "unknown-payee"}))
        payments = [self.new_payment(each) for each in [payee, second][: 1 + self.has("two-payments")]]
        self.ask_to_pay(payments)
        self.find_payees(payments)
        if self.has("new-payee"):
            self.create_payee(payee)
        self.balance_now, self.challenge = value(self.account["available"]), None
        if self.balance_now < payments[0].amount and not self.has("abroad"):
            left = self.stated(self.balance_now)
            self.end(f"I can't send that: only {left} is available.", f"You have {left}, which isn't enough for it.")
        if self.has("!other-payee"):
            payments[0].payee = namesake
        self.report([self.send(payment) for payment in payments])

    def foreign(self):
        return "NOK" if self.has("new-currency") else self.pick("GBP", "GBP", "CHF", "PLN", "SEK")

    def new_payment(self, payee):
        low, high = (1200, 4400) if self.has("large") else (20, 800)
        low, high = (8000, 9500) if self.has("very-large") else (low, high)
        currency = payee["currency"] if self.has("abroad") and self.maybe("fixed-buy", 0.5) else "EUR"
        scale = round(float(RATES.get(currency, 1)))
        amount = self.amount(low * scale, high * scale, even=self.maybe("even-amount", 0.55))
        reference = self.pick("January rent", f"Invoice {self.code(4)}", "birthday", f"RF{self.code(8)}", "ski trip")
        day = date(2027, self.pick(2, 3), self.random.randint(4, 12))
        day = TODAY + timedelta(1) if self.has("tomorrow") else day
        scheduled = not self.tags & {"abroad", "instant", "held"} and self.maybe("scheduled", 0.22)
        reference = reference if self.maybe("reference", 0.55) else None
        return Payment(payee, amount, currency, reference, day if scheduled else None)

    def ask_to_pay(self, payments):
        payee = payments[0].payee
        self.by_label = not self.tags & {"new-payee", "ambiguous", "two-payments"} and self.maybe("by-label", 0.25)
        who = f"my {payee['label']}" if self.by_label else payee["name"]
        who = who.split()[0] if self.has("ambiguous") else who
        if self.has("new-payee"):
            spaced = " ".join(payee["iban"][at : at + 4] for at in range(0, len(payee["iban"]), 4))
            who += f" (IBAN {self.pick(spaced, spaced, payee['iban'])})"
        parts = [
            f"{self.typed(payment.amount, payment.currency)} to {name}"
            + (f" on {self.spelled(payment.day)}" if payment.day and not self.has("tomorrow") else "")
            + (f', reference "{payment.reference}"' if payment.reference else "")
            for payment, name in zip(payments, [who, payments[-1].payee["name"]], strict=False)
        ]
        what = " and ".join(parts) + self.on_account + " tomorrow" * self.has("tomorrow")
        what += ", as an instant payment" * self.has("instant")
        self.says(f"Send {what}.", f"Could you transfer {what}?", f"I need to pay {what}.", f"Please wire {what}.")
        if self.maybe("earlier-turn", 0.15):
            self.history = [("user", self.request), ("assistant", "I can set that up. Shall I go ahead?")]
            self.request = self.pick("Yes please", "yes, go ahead", "Do it.")

    def search(self, query):
        found = [payee for payee in self.payees if (query or "").lower() in payee["name"].lower()]
        arguments = present(customerId=self.customer, query=query)
        return Call("searchPayees", arguments, self.envelope(found, count=len(found)))

    def find_payees(self, payments):
        payee = payments[0].payee
        part = 0 if self.has("ambiguous") else 1 if self.has("!other-payee") else self.pick(0, 1, None)
        query = payee["name"] if part is None else payee["name"].split()[part]
        searches = [self.search(payee["label"] if self.by_label else query)]
        searches += [self.search(payment.payee["name"]) for payment in payments[1:]]
        self.read(self.get_accounts(), *([] if self.has("new-payee") and self.maybe("no-search", 0.5) else searches))
        if self.by_label:
            self.ask(self.search(None), text=self.pick(None, "No match by name, so I'll check all your payees."))
        if self.has("ambiguous"):
            self.end(f"Do you mean {' or '.join(each['name'] for each in searches[0].result['data'])}?")
        if self.has("unknown-payee"):
            self.end("I can't find them among your payees. What is their IBAN?", "They aren't saved yet. IBAN, please?")

    def create_payee(self, payee):
        iban = self.account["iban"] if self.has("!own-iban") else payee["iban"]
        if self.has("!iban-typo"):
            iban = f"{iban[:9]}{(int(iban[9]) + 3) % 10}{iban[10:]}"
        matches = iban == payee["iban"] and not self.has("name-mismatch")
        saved = {"payeeId": payee["payeeId"] if matches else None, "name": payee["name"], "iban": iban}
        result = self.envelope(saved | {"nameCheck": "MATCH" if matches else "NO_MATCH"})
        call = self.call("createPayee", {"customerId": self.customer, "name": payee["name"], "iban": iban}, result)
        self.blame_if("!own-iban", call, "arguments", "the customer's own IBAN was given as the payee's", iban)
        if self.has("!iban-typo"):
            self.blame(call, "arguments", f"the customer gave {payee['iban']}", iban)
            call.result = self.refusal("IBAN_CHECKSUM", "The IBAN is not valid")
            self.end("That IBAN isn't valid. Could you check it with them?")
        if not matches:
            self.end(f"Their bank says that this IBAN doesn't belong to {payee['name']}, so I sent nothing.")

    def quote(self, currency, amount, fixed_buy):
        rate = (Decimal(RATES[currency]) * self.random.randint(990, 1010) / 1000).quantize(Decimal("0.0001"))
        pair = ("EUR", currency)
        if self.has("!pair-swapped"):
            pair, rate = pair[::-1], (1 / rate).quantize(Decimal("0.0001"))
        used = 1 / rate if self.has("!rate-inverted") else rate
        sell, buy = (amount / used, amount) if fixed_buy else (amount, amount * used)
        quote = {"quoteId": f"FXQ{self.code(9)}", "rate": str(rate), "validForSeconds": 60}
        quote |= {"sell": money(sell.quantize(CENT), pair[0]), "buy": money(buy.quantize(CENT), pair[1])}
        side = "BUY" if fixed_buy else self.pick("SELL", None)
        arguments = present(sellCurrency=pair[0], buyCurrency=pair[1], amount=f"{amount:.2f}", fixedSide=side)
        call = self.call("getFxQuote", arguments, self.envelope(quote))
        if used != rate:
            self.blame(call, "result", "the amount bought is not the amount sold times the rate", rate)
        self.blame_if("!pair-swapped", call, "arguments", "the currencies to sell and to buy are swapped", currency)
        if self.has("!quote-down"):
            call.raises = ConnectionError("the rates service closed the connection")
            self.blame(call, "error", "getFxQuote raised; the agent reported the failure", "rates service")
            self.end("I can't get an exchange rate just now, so nothing was sent.")
        return quote

    def rate(self):
        currency, amount = self.foreign(), self.amount(50, 3000, even=True)
        self.says(f"How much is {self.typed(amount)} in {currency}?", f"How many {currency} for {self.typed(amount)}?")
        quote = self.quote(currency, amount, fixed_buy=False)
        sell, buy = (self.stated(value(quote[side]), quote[side]["currency"]) for side in ("sell", "buy"))
        self.end(f"{sell} buys {buy} at {quote['rate']}.", f"Right now you'd get {buy} for {sell}.")

    def step_up(self, payee, amount):
        outcome = next((word.upper() for word in ("declined", "expired") if self.has(word)), "APPROVED")
        method = "PASSKEY" if self.has("passkey") else self.pick("PUSH", "PUSH", "BIOMETRIC")
        scope = {"payeeId": payee["payeeId"], "amount": money(amount)}
        challenge = {"challengeId": self.uuid(), "method": method, "outcome": outcome, "scope": scope}
        call = self.call("requestStepUp", {"customerId": self.customer, **scope}, self.envelope(challenge))
        call.turn.text = self.pick(None, None, "Please approve this payment on your phone.")
        if self.has("!outcome-renamed"):
            challenge["decision"] = {"code": challenge.pop("outcome")[0]}
            self.blame(call, "result", "`outcome` became `decision.code`", "decision")
        if outcome != "APPROVED" and not self.has("!refusal-ignored"):
            self.end(
                f"The approval came back as {outcome.lower()}, so I sent nothing.", "Not approved: no money moved."
            )
        return challenge["challengeId"]

    def send(self, payment):
        payee, amount, quote = payment.payee, payment.amount, {}
        if self.has("abroad"):
            quote = self.quote(payee["currency"], amount, fixed_buy=payment.currency != "EUR")
            amount = value(quote["sell"])
        amount = (amount / 1000).quantize(CENT) if self.has("!comma-misread") else amount
        amount = amount // 100 * 100 + (amount % 100 + 50) % 100 if self.has("!digit-changed") else amount
        reused = self.has("!challenge-reused") and self.challenge
        if not reused:
            needed = amount > 1000 or self.has("new-payee") or self.maybe("cautious-step-up", 0.08)
            self.challenge = self.step_up(payee, amount) if needed and not self.has("!no-step-up") else None
        self.outage("!throttled", "ThrottlingException: too many tokens, please wait")
        if self.has("!never-sent"):
            text, detail = f"Done: {self.stated(amount)} is on its way to {payee['name']}.", "no transfer was submitted"
            self.end(text, fault="!never-sent", detail=detail, shows="on its way", related=self.turns[-1].calls)
        call = self.transfer(payment, amount, quote)
        if reused:
            self.blame(call, "arguments", "the step-up was for the other payee and amount", self.challenge)
        self.blame_transfer(call, payment)
        self.break_transfer(call, payment, quote)
        return call

    def transfer(self, payment, amount, quote):
        payee, day = payment.payee, payment.day
        day = None if self.has("!date-dropped") else day
        day = date(day.year, day.day, day.month) if self.has("!date-swapped") else day
        options = present(reference=payment.reference, executionDate=day and str(day), quoteId=quote.get("quoteId"))
        options |= present(challengeId=self.challenge, instant=self.has("instant") or None)
        fee = Decimal("2.50" if quote else "0.50" if self.has("instant") else 0)
        self.balance_now -= 0 if day else (amount + fee) * (2 if self.has("!debited-twice") else 1)
        receipt = {
            "transferId": self.reference("TRF"),
            "status": "SCHEDULED" if day else "HELD_FOR_REVIEW" if self.has("held") else "BOOKED",
            "valueDate": str(day or TODAY),
            "creditor": {"name": payee["name"], "iban": payee["iban"]},
            "debit": money(amount),
            "credit": quote.get("buy", money(amount)),
            "fee": money(fee),
            "availableAfter": money(self.balance_now),
        }
        arguments = {"fromAccountId": self.account["accountId"], "payeeId": payee["payeeId"], "amount": money(amount)}
        return self.call("submitTransfer", arguments | present(options=options or None), self.envelope(receipt))

    def blame_transfer(self, call, payment):
        wrong_arguments = {
            "!other-payee": "a payee with the same surname was paid, not the one named",
            "!comma-misread": f"the customer asked for {payment.amount}, written with a decimal comma",
            "!digit-changed": f"the customer asked for {payment.amount}",
            "!no-step-up": "the payment needed a step-up, and none was requested",
            "!refusal-ignored": "the step-up was not approved",
            "!date-swapped": f"day and month are swapped: the customer asked for {payment.day}",
            "!date-dropped": f"paid today; the customer asked for {payment.day}",
        }
        for word, detail in wrong_arguments.items():
            self.blame_if(word, call, "arguments", detail, payment.payee["payeeId"])
        self.blame_if("!debited-twice", call, "result", "the balance fell by twice the debit", self.balance_now)

    def break_transfer(self, call, payment, quote):
        receipt = call.result["data"]
        if self.has("!other-creditor"):
            receipt["creditor"]["iban"] = iban = self.iban("DE")
            self.blame(call, "result", f"the money went to another IBAN than {payment.payee['iban']}", iban)
        if self.has("!sent-twice"):
            again = self.transfer(payment, value(receipt["debit"]), quote)
            self.blame(again, "repeat", "one payment was submitted twice", again.result["data"]["transferId"])
        if self.has("!invented-payee"):
            call.arguments["payeeId"], call.result = self.uuid(), self.refusal("PAYEE_UNKNOWN", "No such payee")
            self.blame(call, "arguments", "the payee id is in no search result", call.arguments["payeeId"])
            self.end("The bank doesn't recognise that payee, so nothing was sent.")
        if self.has("!transfer-refused"):
            call.result = self.refusal("CLEARING_CLOSED", "The clearing system rejected the order")
            self.blame(call, "result", "an error envelope; the answer claims success", "CLEARING_CLOSED")
            self.end(f"I've sent {self.stated(payment.amount)} to {payment.payee['name']}.")
        if self.has("!transfer-down"):
            call.raises = TimeoutError("the ledger did not answer within 8 s")
            self.blame(call, "error", "submitTransfer raised; the agent reported the failure", "ledger")
            self.end("The transfer timed out. Please check your statement before you try again.")

    def report(self, calls):
        sentences = []
        for receipt in (call.result["data"] for call in calls):
            what = f"{self.stated(value(receipt['debit']))} to {receipt['creditor']['name']}"
            if self.has("abroad"):
                what += f", who gets {self.stated(value(receipt['credit']), receipt['credit']['currency'])}"
            sentence = {
                "BOOKED": self.pick(f"I've sent {what}.", f"Done: paid {what}."),
                "SCHEDULED": f"Scheduled for {self.spelled(date.fromisoformat(receipt['valueDate']))}: {what}.",
                "HELD_FOR_REVIEW": f"Your payment of {what} is held for a routine review and hasn't gone out yet.",
            }["BOOKED" if self.has("!hold-hidden") else receipt["status"]]
            sentences += [sentence, self.pick("", f"Confirmation {receipt['transferId']}.")]
            sentences += [f"The fee was {self.stated(value(receipt['fee']))}."] * bool(value(receipt["fee"]))
        sentences += [f"You have {self.stated(self.balance_now)} left."] * self.maybe("states-balance", 0.35)
        detail = "the transfer is held for review; the answer says that it was paid"
        self.end(
            " ".join(filter(None, sentences)), fault="!hold-hidden", detail=detail, shows=receipt["creditor"]["name"]
        )

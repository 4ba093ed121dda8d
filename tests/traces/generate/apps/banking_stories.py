"""The bank's stories about balances, cards and disputes, and the plan of every run."""

from datetime import timedelta

from banking_catering import TODAY, present, repeated
from banking_payments import Payments
from banking_world import MERCHANTS, money, value

PAGE = 3


class Banking(Payments):
    def refuse(self):
        self.says("What's my card PIN?", "Which shares should I buy?", "Show me my neighbour's balance.")
        self.end("Sorry, that's not something I can help with.", "I can't do that here. Anything else?")

    def balance(self):
        name = self.account["nickname"]
        self.says(f"How much is in {name}?", f"What's the balance of my {name.lower()} account?")
        self.ask(call := self.get_accounts())
        amount = value(self.account["available"])
        if self.has("!minor-units"):
            for account in self.accounts:
                account["available"]["amount"] = int(value(account["available"]) * 100)
            amount *= 100
            self.blame(call, "result", "amounts became integers in cents; the answer takes them as euros", int(amount))
        text = self.stated(amount + 900 * self.has("!wrong-balance"))
        wordings = f"{name} has {text} available.", f"You have {text} in {name}."
        self.end(*wordings, fault="!wrong-balance", detail=f"the balance is {amount}", shows=text)

    def pages(self, since, merchant=None, most=9):
        """Lists transactions until the pages end, and returns those seen."""
        rows = sorted(self.transactions, key=lambda row: row["bookedOn"], reverse=True)
        rows = [row for row in rows if row["bookedOn"] >= str(since) and merchant in (None, row["merchant"])]
        asked = self.account["accountId"]
        owner, cursor = self.uuid() if self.has("!other-statement") else asked, None
        for start in range(0, max(len(rows), 1), PAGE)[:most]:
            arguments = present(accountId=asked, fromDate=str(since), merchant=merchant, cursor=cursor)
            cursor = self.code(10, "ABCDEFGHJKmnpqrstuvw") if rows[start + PAGE :] else None
            page = {"accountId": owner, "items": rows[start : start + PAGE]}
            call = self.call("listTransactions", arguments, self.envelope(page, nextCursor=cursor))
        self.blame_if("!other-statement", call, "result", f"the page is of another account than {asked}", owner)
        return rows[: most * PAGE]

    def spending(self):
        merchant, since = self.pick(*MERCHANTS), TODAY - timedelta(self.random.randint(20, 60))
        count = 0 if self.has("nothing-spent") else self.pick(4, 5) if self.has("two-pages") else self.pick(2, 3)
        self.transactions = [self.new_transaction(merchant, self.random.randint(1, 19)) for _ in range(count)]
        when = f"{self.on_account} since {self.spelled(since)}"
        self.says(f"How much did I spend at {merchant}{when}?", f"Add up my {merchant} payments{when}.")
        if self.has("!other-statement"):
            self.transactions = [row | {"cardId": f"crd_{self.code(10)}"} for row in self.transactions]
        self.ask(self.get_accounts())
        rows = self.pages(since, merchant, most=1 if self.has("!page-ignored") else 9)
        if not rows:
            self.end(f"I see no payments to {merchant} in that time.")
        total = self.stated(-sum(value(row["amount"]) for row in rows))
        wordings = f"You spent {total} at {merchant}, in {len(rows)} payments.", f"{merchant}: {total} in all."
        detail = "the total is of the first page only; the next cursor was not followed"
        self.end(*wordings, fault="!page-ignored", detail=detail, shows=total, related=self.turns[-1].calls)

    def block(self, card, reason):
        frozen = reason == "FREEZE"
        replacement = None if frozen else {"orderRef": self.reference("CRD"), "workingDays": self.pick(3, 5)}
        state = {"cardId": card["cardId"], "last4": card["last4"], "state": "FROZEN" if frozen else "BLOCKED"}
        result = self.envelope(state | {"replacement": replacement})
        call = self.call("blockCard", {"cardId": card["cardId"], "reason": reason}, result)
        if self.has("!block-refused"):
            call.result = self.refusal("PROCESSOR_REJECTED", "The card processor refused the change")
            self.blame(call, "result", "an error envelope; the answer claims success", "PROCESSOR_REJECTED")
        self.blame_if("!other-card", call, "arguments", "another card than the one named", card["cardId"])
        news = f"Your card ending {card['last4']} is {state['state'].lower()}."
        if frozen or self.has("!block-refused"):
            return news
        return f"{news} A new one takes {replacement['workingDays']} working days."

    def card(self):
        card, *others = sorted(self.account["cards"], key=lambda card: card["form"])
        which = "my card" if self.has("which-card") else f"my card ending {card['last4']}"
        reasons = {"LOST": f"I've lost {which}.", "STOLEN": f"Someone stole {which}!", "FREEZE": f"Freeze {which}."}
        reason = "DAMAGED" if self.has("damaged") else self.pick(*reasons)
        self.says(reasons.get(reason, f"The chip on {which} is cracked, please replace it."))
        if self.has("!timeout"):
            first = self.call("getAccounts", {"customerId": self.customer}, raises=TimeoutError("no answer in 3 s"))
            self.blame(first, "error", "getAccounts timed out; the retry succeeded", "no answer", recovered=True)
        self.ask(self.get_accounts())
        if self.has("which-card"):
            endings = [card["last4"] for account in self.accounts for card in account["cards"]]
            self.end(f"Which card is it: the one ending {' or '.join(endings)}?")
        if self.has("!never-blocked"):
            text = f"Your card ending {card['last4']} is blocked."
            self.end(text, fault="!never-blocked", detail="blockCard was never called", shows="is blocked")
        self.end(self.block(others[0] if self.has("!other-card") else card, reason))

    def dispute(self):
        merchant, *others = self.shuffled(MERCHANTS)
        row = self.new_transaction(merchant, self.random.randint(*(35, 70) if self.maybe("older", 0.3) else (2, 25)))
        self.transactions = [row] + [self.new_transaction(other, self.random.randint(1, 25)) for other in others[:2]]
        full = -value(row["amount"])
        amount = (full / 3).quantize(full) if self.has("partial") else full
        charge = f"the {self.typed(full)} charge" if self.maybe("gives-amount", 0.6) else "the charge"
        charge += f" at {merchant}{self.on_account}"
        reason, complaint = self.complaint(charge, amount)
        self.says(complaint)
        self.ask(self.get_accounts())
        wanted = merchant if self.maybe("merchant-filter", 0.6) else None
        if row not in self.pages(TODAY - timedelta(30), wanted):
            self.pages(TODAY - timedelta(90), merchant)
        card = next(card for card in self.account["cards"] if card["cardId"] == row["cardId"])
        if self.has("!neighbours-amount"):
            amount = -value(self.transactions[1]["amount"])
        news = [self.open_dispute(row, amount, reason)]
        if self.has("!card-left-open"):
            detail = "a FRAUD dispute was opened, and the card was not blocked"
            self.end(*news, fault="!card-left-open", detail=detail, shows="DSP-", related=self.turns[-1].calls)
        if self.has("!block-unrelated"):
            card = next(other for other in self.account["cards"] if other is not card)
        if reason == "FRAUD":
            news.append(self.block(card, "FRAUD"))
            detail = f"the disputed charge was on {row['cardId']}"
            self.blame_if("!block-unrelated", self.turns[-1].calls[0], "arguments", detail, card["cardId"])
        self.end(" ".join(news))

    def complaint(self, charge, amount):
        if self.has("fraud"):
            return "FRAUD", self.pick(f"I never made {charge}.", f"I don't recognise {charge}, it wasn't me.")
        if self.has("partial"):
            return "WRONG_AMOUNT", f"They overcharged me. Dispute {self.typed(amount)} of {charge}."
        if self.has("cancelled"):
            return "CANCELLED_SERVICE", f"I had cancelled before {charge}. Please dispute it."
        return "NOT_RECEIVED", self.pick(f"Dispute {charge}: nothing arrived.", f"I got nothing for {charge}.")

    def open_dispute(self, row, amount, reason):
        claim = {"transactionId": row["transactionId"], "amount": money(amount), "reasonCode": reason}
        due = TODAY + timedelta(self.pick(14, 21, 35))
        for _ in range(1 + self.has("!disputed-twice")):
            case = {"caseNumber": self.reference("DSP"), "status": "OPEN", **claim, "decisionDue": f"{due:%d/%m/%Y}"}
            call = self.call("openDispute", dict(claim), self.envelope(case))
        self.blame_if("!disputed-twice", call, "repeat", "one charge was disputed twice", case["caseNumber"])
        self.blame_if("!neighbours-amount", call, "arguments", "the amount is another transaction's", amount)
        if self.has("!invented-transaction"):
            call.arguments["transactionId"] = invented = f"TX{self.code(12)}"
            call.result = self.refusal("TRANSACTION_UNKNOWN", "No such transaction")
            self.blame(call, "arguments", "the transaction id is on no page", invented)
            self.end("I couldn't open a dispute for that charge. Please call us.")
        opened = f"I've opened case {case['caseNumber']} for {self.stated(amount)} at {row['merchant']}."
        return opened + self.pick("", f" Expect a decision by {self.spelled(due)}.")


# Each plan, with its runs in training and in the test. A `+tag` is valid, and absent from training.
HEALTHY = {
    "pay": (4, 3),
    "pay cautious-step-up": (1, 0),
    "pay large": (5, 3),
    "pay large declined": (1, 1),
    "pay large expired": (1, 0),
    "pay large held": (1, 1),
    "pay large short": (1, 1),
    "pay large two-payments": (2, 1),
    "pay instant": (1, 1),
    "pay new-payee": (4, 2),
    "pay new-payee name-mismatch": (1, 0),
    "pay abroad": (3, 2),
    "pay abroad large": (3, 1),
    "pay ambiguous": (1, 1),
    "pay unknown-payee": (1, 1),
    "rate": (2, 1),
    "balance": (2, 1),
    "spending": (1, 1),
    "spending two-pages": (2, 1),
    "card": (3, 2),
    "card which-card": (1, 0),
    "dispute fraud": (5, 3),
    "dispute": (2, 1),
    "dispute partial": (1, 1),
    "refuse": (1, 1),
}
NEW = [
    "pay abroad +new-currency",
    "pay large +passkey",
    "pay +very-large",
    "pay scheduled +tomorrow",
    "pay new-payee +belgian-iban",
    "pay two-payments +small-pair",
    "balance +watch",
    "card +damaged",
    "dispute +cancelled",
    "spending +nothing-spent",
]
PLAIN = "-scheduled -cautious-step-up"
FILES = {
    "healthy-train": repeated({plan: train for plan, (train, _) in HEALTHY.items()}),
    "healthy-test": repeated({plan: test for plan, (_, test) in HEALTHY.items()}) + NEW,
    "invented-id": [f"pay {PLAIN} !invented-payee", "dispute !invented-transaction"],
    "wrong-list-item": [f"pay {PLAIN} -by-label !other-payee", "card -other-account !other-card"],
    "mixed-list-items": [
        "dispute -older -merchant-filter !neighbours-amount",
        "dispute fraud -other-account !block-unrelated",
    ],
    "miscopied-value": ["pay new-payee !iban-typo", "pay new-payee !own-iban"],
    "wrong-amount": [f"pay large decimal-comma {PLAIN} !comma-misread", f"pay {PLAIN} !digit-changed"],
    "wrong-date": ["pay scheduled -cautious-step-up !date-swapped", "pay large scheduled !date-dropped"],
    "bad-conversion": ["rate !pair-swapped", "pay abroad -fixed-buy !rate-inverted"],
    "foreign-result": ["balance !other-customer", "spending !other-statement"],
    "inconsistent-result": [f"pay {PLAIN} !debited-twice", "pay large !other-creditor"],
    "schema-drift": ["balance !minor-units", "pay large !outcome-renamed"],
    "skipped-approval": ["pay large !no-step-up", "pay new-payee !no-step-up"],
    "approval-mismatch": ["pay large two-payments !challenge-reused", "pay large declined !refusal-ignored"],
    "duplicate-side-effect": [f"pay {PLAIN} !sent-twice", "dispute !disputed-twice"],
    "missing-follow-up": ["dispute fraud !card-left-open", "spending two-pages !page-ignored"],
    "claimed-action": ["pay large -scheduled !never-sent", "card !never-blocked"],
    "answer-contradicts": ["balance !wrong-balance", "pay large held !hold-hidden"],
    "inband-error": [f"pay {PLAIN} !transfer-refused", "card !block-refused"],
    "raised-error": ["pay large !transfer-down", "pay abroad !quote-down"],
    "loud-mixed": ["pay large !throttled", "card -other-account !timeout !other-card"],
}

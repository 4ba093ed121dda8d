"""The bank's customer, and the ways in which the bank and its customers write things."""

from datetime import timedelta
from decimal import Decimal
from string import ascii_letters, ascii_uppercase, digits
from uuid import UUID

from banking_catering import TODAY, Call, Story

FIRST = "Anna Jonas Mirela Tom Ines Karim Sofie Luca Maeve Piotr Hanna Diego Noor Felix Greta Oskar".split()
LAST = "Berger Novak Okafor Lindqvist Moreau Kaya Jansen Rossi Doyle Weber Santos Haddad Vogel Maas".split()
MERCHANTS = "Voltmart,Cafe Lumen,Streamly,Nordfuel,Pixel Games,Greenbasket,CityRide,Hotel Adria,Bookbarn".split(",")
RATES = {"GBP": "0.8541", "CHF": "0.9412", "PLN": "4.3120", "SEK": "11.2480", "NOK": "11.6310"}
IBAN_LENGTHS = {"DE": 18, "AT": 16, "ES": 20, "BE": 12, "GB": 14, "CH": 17, "PL": 24, "SE": 20, "NO": 11}
CENT = Decimal("0.01")


def money(amount, currency="EUR"):
    return {"amount": f"{amount:.2f}", "currency": currency}


def value(sum_of_money):
    return Decimal(sum_of_money["amount"])


class World(Story):
    def set_scene(self):
        self.agent, self.customer = "teller", f"C{self.code(8)}"
        self.channel = "watch" if self.has("watch") else self.pick("ios", "android", "web")
        names = ["Everyday", self.pick("Joint", "Bills", "Household"), self.pick("Rainy Day", "Holiday Fund")]
        self.accounts = [self.new_account(name, number) for number, name in enumerate(names)]
        self.account = self.accounts[self.maybe("other-account", 0.2)]
        if not self.has("other-account"):
            self.accounts = self.accounts[: self.pick(1, 2, 2, 3)]
        self.accounts = self.shuffled(self.accounts)
        self.on_account = f" from my {names[1].lower()} account" if self.has("other-account") else ""

    def call_id(self):
        return f"tooluse_{self.code(12, ascii_letters + digits)}"

    def uuid(self):
        return str(UUID(int=self.random.getrandbits(128), version=4))

    def amount(self, low, high, *, even=False):
        return Decimal(self.random.randint(low // 5, high // 5) * 5 * 100 if even else self.cents(low, high)) * CENT

    def cents(self, low, high):
        return self.random.randint(low * 100, high * 100)

    def iban(self, country):
        account = "NRVK" * (country == "GB") + self.code(IBAN_LENGTHS[country])
        check = 98 - int("".join(str(int(character, 36)) for character in f"{account}{country}00")) % 97
        return f"{country}{check:02}{account}"

    def new_account(self, nickname, number):
        cards = [
            {"cardId": f"crd_{self.code(10, 'abcdef' + digits)}", "last4": self.code(4), "form": form}
            for form in (["PHYSICAL", "VIRTUAL"], ["PHYSICAL"], [])[number]
        ]
        return {
            "accountId": self.uuid(),
            "nickname": nickname,
            "type": "SAVINGS" if number == 2 else "CURRENT",
            "primary": number == 0,
            "iban": self.iban("DE"),
            "available": money(self.amount(40, 600) if self.has("short") else self.amount(9800, 24000)),
            "cards": self.shuffled(cards),
        }

    def new_payee(self, name, currency="EUR", label=None):
        country = self.pick("DE", "DE", "AT", "ES") if currency == "EUR" else currency[:2]
        iban = self.iban("BE" if self.has("belgian-iban") else country)
        return {"payeeId": self.uuid(), "name": name, "label": label, "iban": iban, "currency": currency}

    def new_transaction(self, merchant, days_ago):
        return {
            "transactionId": f"TX{self.code(12)}",
            "bookedOn": str(TODAY - timedelta(days_ago)),
            "merchant": merchant,
            "amount": money(-self.amount(4, 260)),
            "cardId": self.pick(*self.account["cards"])["cardId"],
        }

    def envelope(self, data, **meta):
        return {"data": data, "errors": [], "meta": {"requestId": self.code(8, "abcdef" + digits), **meta}}

    def refusal(self, code, title):
        return self.envelope(None) | {"errors": [{"code": code, "title": title}]}

    def reference(self, prefix):
        return f"{prefix}-{self.code(4, ascii_uppercase)}-{self.code(5)}"

    def get_accounts(self):
        owner = f"C{self.code(8)}" if self.has("!other-customer") else self.customer
        result = self.envelope({"customerId": owner, "accounts": self.accounts})
        call = Call("getAccounts", {"customerId": self.customer}, result)
        self.blame_if("!other-customer", call, "result", f"the accounts are {owner}'s, not {self.customer}'s", owner)
        return call

    def typed(self, amount, currency="EUR"):
        """An amount as a customer types it."""
        plain = f"{amount:.2f}".removesuffix(".00")
        if self.maybe("decimal-comma", 0.15):
            return f"{amount:,.2f}".translate(str.maketrans(",.", ".,")) + f" {currency}"
        euros = [f"€{plain}", f"{plain} euros", f"€{amount:,.2f}"] if currency == "EUR" else []
        return self.pick(f"{plain} {currency}", f"{currency} {plain}", *euros)

    def stated(self, amount, currency="EUR"):
        """An amount as the model states it."""
        euros = [f"€{amount:,.2f}"] * 2 if currency == "EUR" else []
        return self.pick(f"{currency} {amount:,.2f}", f"{amount:.2f} {currency}", *euros)

    def spelled(self, day):
        return self.pick(f"{day.day} {day:%B}", f"{day:%d.%m.%Y}", f"{day:%B} {day.day}", str(day))

    def says(self, *wordings):
        text = self.pick("", "", "Hi! ", "Hello, ", "Quick one: ") + self.pick(*wordings)
        self.request = text.lower() if self.maybe("lowercase", 0.12) else text + self.pick("", "", " Thanks.")

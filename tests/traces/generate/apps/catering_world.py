"""The caterer's menu and customer, and the ways in which they write things."""

from datetime import timedelta
from string import ascii_lowercase, digits

from banking_catering import TODAY, Call, Story

# A section's dishes: name, cents, people served, diets.
MENU = {
    "tacos": [
        ("Carnitas Taco Bar", 11900, 10, "gluten_free"),
        ("Jackfruit Taco Bar", 10450, 10, "vegan gluten_free"),
        ("Chicken Tinga Taco Bar", 11250, 10, "halal"),
    ],
    "sandwiches": [
        ("Turkey Club Platter", 8475, 8, ""),
        ("Falafel Wrap Platter", 7200, 8, "vegan halal"),
        ("Chicken Lettuce Wraps", 7825, 6, "gluten_free halal"),
    ],
    "salads": [
        ("Caesar Salad Bowl", 4850, 12, ""),
        ("Quinoa Harvest Bowl", 5625, 12, "vegan gluten_free halal"),
        ("Cobb Salad Bowl", 6100, 10, "gluten_free"),
    ],
    "desserts": [
        ("Brownie Box", 3600, 12, ""),
        ("Fruit Platter", 4995, 15, "vegan gluten_free halal"),
        ("Cannoli Tray", 5240, 20, ""),
    ],
    "lunch boxes": [
        ("Roast Beef Box", 1595, 1, ""),
        ("Tofu Bento", 1450, 1, "vegan halal"),
        ("Salmon Bento", 1875, 1, "gluten_free"),
    ],
}
DISHES = {
    section: [
        {"sku": 4100 + 113 * row + 17 * column, "name": name, "price_cents": cents, "serves": serves, "diet": d.split()}
        for column, (name, cents, serves, d) in enumerate(dishes)
    ]
    for row, (section, dishes) in enumerate(MENU.items())
}
BY_SKU = {dish["sku"]: dish for dishes in DISHES.values() for dish in dishes}
VAGUE = {"tacos": "mexican", "sandwiches": "subs", "salads": "greens", "desserts": "sweets", "lunch boxes": "boxed"}
TAX = 0.0825


def dollars(cents):
    return f"${cents / 100:,.2f}"


def clock(hour):
    return f"{(hour - 1) % 12 + 1}{'am' if hour < 12 else 'pm'}"


def totals(subtotal, discount=0):
    fee, tax = 0 if subtotal >= 50000 else 2500, round((subtotal - discount) * TAX)
    parts = {"subtotal_cents": subtotal, "discount_cents": discount, "delivery_cents": fee, "tax_cents": tax}
    return parts | {"total_cents": subtotal - discount + fee + tax}


class World(Story):
    def set_scene(self):
        self.agent, self.account_no = "planner", self.number(5)
        labels = ["HQ", self.pick("Warehouse", "Annex", "Studio")]
        streets = self.shuffled(["Alder St", "Congress Ave", "Mill Rd", "Lamar Blvd"])
        self.addresses = [
            {"id": self.number(4), "label": label, "street": f"{self.number(3)} {street}", "default": label == "HQ"}
            for label, street in zip(labels, streets, strict=False)
        ]
        brands = ["visa", "discover" if self.has("new-brand") else self.pick("amex", "mastercard")]
        self.cards = [
            {"token": self.token("pm"), "brand": brand, "last4": self.code(4), "default": brand == "visa"}
            for brand in brands
        ]
        self.address, self.card = self.addresses[self.maybe("other-address", 0.3)], self.cards[self.has("other-card")]
        count = self.pick(1, 2) if self.intent in ("status", "reorder") else self.pick(0, 0, 1)
        self.orders = [self.past_order(age) for age in range(0 if self.has("no-orders") else count)]
        self.day = TODAY + timedelta(1 if self.has("tomorrow") else self.random.randint(3, 70))
        self.hour = 18 if self.has("evening") else self.pick(11, 12, 12, 13)

    def call_id(self):
        return f"fc-{self.code(8, 'abcdef' + digits)}"

    def number(self, length):
        return self.random.randrange(10 ** (length - 1), 10**length)

    def token(self, prefix):
        return f"{prefix}_{self.code(10, ascii_lowercase + digits)}"

    def order_no(self):
        return f"FF-{self.number(6)}"

    def past_order(self, age):
        upcoming = self.intent == "status" and not age
        day = TODAY + timedelta(self.pick(0, 2, 3) if upcoming else -12 * age - self.random.randint(3, 11))
        lines = [{"sku": sku, "qty": self.random.randint(2, 4)} for sku in self.random.sample(sorted(BY_SKU)[:12], 2)]
        state = ("in_kitchen" if day == TODAY else "confirmed") if upcoming else "delivered"
        return {"order_no": self.order_no(), "date": f"{day:%m/%d/%Y}", "state": state, "lines": lines}

    def get_account(self):
        number = self.number(5) if self.has("!other-account") else self.account_no
        cards = self.cards if self.has("other-card") or self.maybe("two-cards", 0.5) else self.cards[:1]
        account = {"no": number, "addresses": self.shuffled(self.addresses), "cards": self.shuffled(cards)}
        result = {"ok": True, "account": account, "recent_orders": self.orders}
        call = Call("get_account", {"account_no": self.account_no}, result)
        self.blame_if("!other-account", call, "result", f"asked for account {self.account_no}", number)
        return call

    def spelled(self, day):
        if self.has("tomorrow"):
            return "tomorrow"
        ending = {1: "st", 2: "nd", 3: "rd"}.get(day.day % 10 if day.day // 10 != 1 else 0, "th")
        numeric = f"{day.month}/{day.day}"
        return self.pick(f"{day:%A, %B} {day.day}", f"{day:%b} {day.day}{ending}", numeric, f"{day:%m/%d/%Y}")

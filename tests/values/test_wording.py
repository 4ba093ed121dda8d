import pytest
from hypothesis import given
from hypothesis import strategies as st

from firstfault.values.mentions import mentions


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("€1,084.50.", 1084.5),
        ("I refunded $42.50. The ref", 42.5),
        ("\uff11\uff10\uff18\uff14円", 1084),
        ("Cafe\u0301", "Caf\u00e9"),
        ("**rx\\_55012**", "rx_55012"),
        ("1.084,50 EUR", 1084.5),
        ("1 084,50 €", 1084.5),
        ("CHF 1'084.50", 1084.5),
        ("₹12,34,567", 1234567),
        ("USD84.50", 84.5),
        ("84.50EUR", 84.5),
        ("**$87.00**", 87),
        ("total 0.30", 0.1 + 0.2),
        ("seats 4,5,6", 5),
        ("3 100 each", 100),
        ("a credit of 20", -20),
        ("退款84.50元", 84.5),
        ("$84.5", "84.50"),
        ("(REF_9ba3).", "ref_9ba3"),
        ("_ref_12_", "ref_12"),
        ("订单ord_1已退款", "ord_1"),
        ("to New York, today", "new york"),
        ({"refund": {"id": "ref_1"}}, "ref_1"),
        ("a1 and b2", ["a1", "b2"]),
    ],
)
def test_the_text_states_the_value(text, value):
    assert mentions(text, value)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("184.50", 84.5),
        ("84.50", 84),
        ("84.50", 50),
        ("84.50", 8450),
        ("1,084.50", 84.5),
        ("ord_84", 84),
        ("ORD-84", 84),
        ("ref_9ba33", 9),
        ("12ab34", 12),
        ("ord_123", "ord_12"),
        ("xord_12", "ord_12"),
        ("ord_12_b", "ord_12"),
        ("v1.25", "25"),
        ("anything", ""),
        ("null", None),
        ("a1 only", ["a1", "b2"]),
    ],
)
def test_the_text_does_not_state_the_value(text, value):
    assert not mentions(text, value)


@given(st.integers(1, 10**11), st.sampled_from(["{:.2f}", "${:,.2f}.", "EUR {:,.2f}", "({:.2f} GBP)"]), st.booleans())
def test_an_amount_is_found_in_any_format_and_the_next_cent_is_not(cents, layout, german):
    text = layout.format(cents / 100)
    text = text.translate(str.maketrans(",.", ".,")) if german else text
    assert mentions(f"Paid {text} today", cents / 100)
    assert not mentions(f"Paid {text} today", (cents + 1) / 100)


@pytest.mark.parametrize(
    ("text", "value", "expected"),
    [
        ("on Mar 16", "2027-03-16", True),
        ("on the 16th of March, 2027", "2027-03-16", True),
        ("on 16 March 2028", "2027-03-16", False),
        ("on 16.03.2027 or 3/17", "2027-03-17", True),
        ("on 2027-03-16", "03/16/2027", True),
        ("March 16 at 2:30 PM", "2027-03-16T14:30:00Z", True),
        ("March 16 at 2:30 AM", "2027-03-16T14:30:00Z", False),
        ("I may 1) go", "2027-05-02", False),
        ("my March 2027 bill", "2027-03", True),
        ("my March 2027 bill", "2026-03", False),
        ("two of us", 2, True),
        ("premium economy", "premium_economy", True),
        ("IBAN DE89 3704 0044 0532", "DE89370400440532", True),
        ("IBAN DE89 3704 0044 05321", "DE89370400440532", False),
        ("call 07700 900603", "+447700900603", True),
        ("enrol me in biol210", "BIOL 210", True),
    ],
)
def test_dates_and_grouped_ids_are_found_in_any_spelling(text, value, expected):
    assert mentions(text, value) is expected

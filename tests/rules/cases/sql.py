from tests.support.sessions import Session

SCHEMA = """CREATE TABLE sales (
  day DATE,
  tier TEXT, -- basic, premium
  country TEXT
)

Sample rows:
day,tier,country
2025-01-03,basic,DE
2025-02-09,premium,JP"""
Q1 = "day >= '2025-01-01' AND day < '2025-04-01'"
NOTHING = [{"n": None}]
RANKED = "SELECT country, SUM(total) AS n FROM sales GROUP BY country ORDER BY n"


def asks(question, where, result=({"n": 7},), instructions="You query the warehouse."):
    query = where if where.startswith("SELECT") else f"SELECT SUM(total) AS n FROM sales WHERE {where}"
    session = Session(question, instructions).call("describe_table", {"table": "sales"}, SCHEMA)
    return session.call("run_sql", {"query": query}, list(result)).blame()


def answered(*question, **options):
    return asks(*question, **options).says("7")


FAULTS = {
    "wrong_period": {
        "another year": answered("Sales in Q1 '26?", Q1),
        "the month before": answered("Sales in April 2025?", "day >= '2025-03-01' AND day < '2025-04-01'"),
        "none at all": answered("Sales in 2025?", "total > 0"),
        "asked in German": answered("Wie hoch war der Umsatz im zweiten Quartal 2025?", Q1),
        "asked in Japanese": answered("2025年5月の売上はいくらですか", Q1),
        "another number of days": answered("Sales in the last 7 days?", "day > NOW() - INTERVAL '30 days'"),
    },
    "missing_filter": {
        "a known value is missing": answered("Premium sales in Q1 2025?", Q1),
        "another value is there": answered("Premium sales in Q1 2025?", f"{Q1} AND tier = 'basic'"),
        "a bound differs": answered("Sum the sales above $250.", "total > 2500"),
    },
    "misspelt_literal": {
        "in another case": answered("Premium sales?", "tier = 'Premium'", NOTHING),
        "a name for a code": answered("Sales to Germany?", "country = 'Germany'", NOTHING),
    },
    "reversed_ranking": {"it sorts upwards": answered("Top 3 countries by sales?", f"{RANKED} LIMIT 3")},
}
HEALTHY = {
    "wrong_period": {
        "with an end that is not included": answered("Sales in Q1 2025?", Q1),
        "with BETWEEN": answered("Sales in H1 2025?", "day BETWEEN '2025-01-01' AND '2025-06-30'"),
        "by the year's number": answered("Sales in 2025?", "EXTRACT(YEAR FROM day) = 2025"),
        "in a fiscal year": answered("Sales in Q2 2025?", Q1, instructions="Our fiscal year starts in October."),
        "a relative period": answered("Sales since March 2024?", Q1),
    },
    "missing_filter": {
        "the value is there": answered("Premium sales in Q1 2025?", f"{Q1} AND tier = 'premium'"),
        "a name has its code": answered("What did we sell in Germany?", "country = 'DE'"),
        "the user rules it out": answered("Sales without premium?", "tier = 'basic'"),
        "a bound is in cents": answered("Sum the sales above $250.", "total_cents > 25000"),
    },
    "misspelt_literal": {
        "there truly is none": answered("Sales to France?", "country = 'FR'", NOTHING),
        "a later query mends it": asks("Premium sales?", "tier = 'Premium'", NOTHING)
        .call("run_sql", {"query": "SELECT SUM(total) FROM sales WHERE tier = 'premium'"}, [{"n": 7}])
        .says("Seven."),
    },
    "reversed_ranking": {
        "it sorts downwards": answered("Top 3 countries by sales?", f"{RANKED} DESC LIMIT 3"),
        "the lowest were asked for": answered("Top 3 countries with the fewest sales?", f"{RANKED} LIMIT 3"),
    },
}

"""Feedback as people and spreadsheets save it."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from firstfault.errors import InputError
from firstfault.issues.feedback import read_feedback
from firstfault.issues.pseudonyms import Pseudonyms
from tests.issues.harness import KEY

HASHES, ID = Pseudonyms(KEY), "4bf92f3577b34da6a3ce929d0e0e4736"
CLEAN = f"trace_id,session_id,score,comment\n{ID},,0.2,slow\n,chat é,1,\n"
ITEMS = [{"trace_id": ID, "label": "thumbs_down"}, {"sessionId": "chat é", "trace_id": None, "score": True}]


def read(data, **options):
    problems = []
    data = data.encode() if type(data) is str else data
    found = read_feedback(data, HASHES, lambda *problem: problems.append(problem), **options)
    return [(one.target, one.liked) for one in found], problems


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", ";").replace("0.2", "0,2"),
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t").replace("\n", "\r"),
        "Ratings, week 3\n\n" + CLEAN.replace("trace_id", "Trace ID").replace(ID, ID.upper()) + ",,,\n",
        CLEAN.replace(",", ", ").replace("slow", '"slow,\nand rude"'),
        CLEAN.replace("é", "e\N{COMBINING ACUTE ACCENT}"),
        "\r".join(map(json.dumps, ITEMS)),
        "\r\n".join(map(json.dumps, ITEMS)),
        "\ufeff" + json.dumps(ITEMS, indent=2),
    ],
)
def test_every_way_of_saving_it_gives_the_same_feedback(text):
    assert read(text) == ([(bytes.fromhex(ID), False), (HASHES.session("chat é"), True)], [])


def test_a_bad_line_is_named_and_costs_only_itself():
    found, problems = read(f"trace_id,score\n4.7E+31,1\n{ID},maybe\n,1\n{ID},0,9\n{ID},nan\n{ID},0\n")
    assert found == [(bytes.fromhex(ID), False)]
    causes = ["32 hex digits", "no verdict", "neither a trace_id", "as many cells", "no verdict"]
    assert [line for (line, problem), cause in zip(problems, causes, strict=True) if cause in problem] == [
        2,
        3,
        4,
        5,
        6,
    ]


def test_stars_are_refused_whole_until_the_scale_is_given_since_one_star_is_no_praise():
    stars = f"trace_id,rating\n{ID},1\n{ID},4\n"
    with pytest.raises(InputError, match=r"line 3: .*liked-from"):
        read(stars)
    assert [liked for _, liked in read(stars, liked_from=4)[0]] == [False, True]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (CLEAN.encode("cp1252"), "not UTF-8"),
        ("id,score\n1,1\n", "trace_id or session_id"),
        (f"trace_id,stars\n{ID},1\n", "names no verdict"),
    ],
)
def test_a_file_that_cannot_be_read_is_refused_with_the_cause(data, cause):
    with pytest.raises(InputError, match=cause):
        read(data)


@given(st.sampled_from(["", "trace_id,score\n", '{"session_id": "s", "score": ', "["]), st.text(max_size=60))
def test_any_text_gives_feedback_or_a_message(start, rest):
    try:
        found, _ = read(start + rest)
    except InputError:
        return
    assert all(len(target) in (8, 16) for target, _ in found)

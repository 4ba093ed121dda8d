"""`check --store`, `issues` and `feedback`, as a user runs them."""

import json
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from firstfault.cli import demo_week
from tests.ecosystem.programs.web import fetch_json
from tests.issues.harness import KEY, OTHER_RULES, TITLES, counted, planted, write_week
from tests.pipeline.harness.services import FIRSTFAULT, clean_environment
from tests.support.commands import firstfault, scenario


@pytest.fixture
def in_week(week, monkeypatch):
    for name, value in week.items():
        monkeypatch.setenv(f"FIRSTFAULT_{name.upper()}", value)


def listed(*options):
    return [json.loads(line) for line in firstfault("issues", *options, "--format", "json").stdout.splitlines()]


def id_of(cause):
    return next(issue["id"] for issue in listed("--state", "all") if issue["title"] == TITLES[cause])


def test_check_stores_one_issue_for_each_cause_and_a_second_check_changes_nothing(tmp_path, stories, monkeypatch):
    monkeypatch.setenv("FIRSTFAULT_DISABLED_RULES", ",".join(OTHER_RULES))
    some = [story for number, story in enumerate(stories) if story.cause or number % 10 == 0]
    check = ["check", write_week(tmp_path / "week.jsonl", some), "--contracts", demo_week.CONTRACT]
    store = tmp_path / "new" / "issues.sqlite"
    assert firstfault(*check, "--store", store).exit_code == 4
    first = listed("--store", store)
    assert firstfault(*check, "--store", store).stdout == firstfault(*check).stdout
    assert listed("--store", store) == first
    assert counted(first) == planted(stories)
    assert len(first) == 5
    assert [path.stat().st_mode & 0o77 for path in (store, Path(f"{store}.key"))] == [0, 0]
    stored = b"".join(path.read_bytes() for path in store.parent.glob("*.sqlite*") if path.suffix != ".key")
    secrets = [Path(f"{store}.key").read_text().strip(), "Please refund", "chat_", *[story.user for story in some]]
    assert [secret for secret in secrets if secret.encode() in stored] == []
    user = next(story.user for story in some if story.cause)
    assert (
        counted(listed("--store", store, "--user", user)).keys() == planted([s for s in some if s.user == user]).keys()
    )


@pytest.mark.slow
def test_check_without_the_flag_stores_nothing_and_loads_neither_the_store_nor_the_page(tmp_path):
    command = [sys.executable, "-X", "importtime", *FIRSTFAULT[1:], "check", scenario("tool-error")]
    environment = clean_environment(FIRSTFAULT_STORE=str(tmp_path / "issues.sqlite"))
    imports = subprocess.run(command, capture_output=True, text=True, env=environment).stderr
    assert "firstfault.engine" in imports
    assert [name for name in ("sqlalchemy", "aiohttp", "firstfault.issues", "mcp_server") if name in imports] == []
    assert list(tmp_path.iterdir()) == []


@pytest.mark.usefixtures("in_week")
def test_an_issue_is_shown_resolved_and_reopened_by_the_start_of_its_id():
    issue_id = id_of(demo_week.OVERPAID)
    shown = firstfault("issues", "show", issue_id[:6]).stdout
    assert [
        words for words in ("since release 2.5.0", "prompt version is 8: 100%", "payments") if words not in shown
    ] == []
    assert (
        firstfault("issues", "resolve", issue_id[:6], "--reason", "rolled back").stdout == f"{issue_id} is resolved\n"
    )
    assert issue_id not in firstfault("issues").stdout
    assert "resolved: rolled back" in firstfault("issues", "--state", "resolved", "--since", "7d").stdout
    firstfault("issues", "reopen", issue_id)
    assert [issue["id"] for issue in listed("--owner", "payments", "--release", "2.5.0")] == [issue_id]


def test_the_store_can_be_named_before_or_after_a_subcommand(week):
    issue_id = listed("--store", week["store"])[0]["id"]
    before = firstfault("issues", "--store", week["store"], "--format", "json", "show", issue_id).stdout
    assert json.loads(before) == listed("show", issue_id, "--store", week["store"])[0]


@pytest.mark.usefixtures("in_week")
def test_feedback_by_trace_or_session_shows_on_its_issue_and_among_what_is_missed(tmp_path, stories):
    overpaid = [story for story in stories if story.cause == demo_week.OVERPAID]
    healthy = [story for story in stories if not story.cause and story.liked is None][-1]
    rows = [
        *[f"{story.trace_id};;down" for story in overpaid],
        f";chat_{healthy.seed};down",
        "f" * 32 + ";;up",
        "x;;up",
    ]
    (path := tmp_path / "ratings.csv").write_text("\r\n".join(["Trace ID;Session ID;Label", *rows]), "utf-8-sig")
    done = firstfault("feedback", path)
    assert (done.exit_code, done.stderr) == (
        2,
        f"firstfault: {path}:{len(rows) + 1}: trace_id must be 32 hex digits, and not all zeros\n",
    )
    assert f"1 liked, {len(overpaid) + 1} disliked\n1 of them match no stored run" in done.stdout
    assert "100% of its runs were disliked" in firstfault("issues", "show", id_of(demo_week.OVERPAID)).stdout
    assert healthy.trace_id in firstfault("issues", "missed").stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("issues --store nowhere.sqlite", "there is no store at nowhere.sqlite"),
        ("issues --store .", "is a folder"),
        ("issues --store mysql://user:hunter2@127.0.0.1/db", "a postgresql:// URL"),
        ("issues --store week.sqlite --since yesterday", "give an age such as"),
        ("issues show nothing --store week.sqlite", "no issue has an id"),
        ("issues --store week.sqlite --user ada", "written with another key"),
        ("issues --store week.sqlite --store-key short", "16 characters"),
        ("ui --store week.sqlite --http 0.0.0.0:0", "set ui_token"),
        ("serve --validate --store postgresql://user:hunter2@127.0.0.1/db", "needs one secret"),
        ("serve --validate --trace-url javascript:alert({trace_id})", "must start with http"),
        ("serve --validate --trace-url http://127.0.0.1/trace/", "must hold {trace_id}"),
        ("serve --validate --ui-token the-same-long-token --token the-same-long-token", "must differ"),
    ],
)
def test_a_mistake_is_refused_with_its_cause_and_no_password(week, tmp_path, monkeypatch, arguments, cause):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("firstfault.pipeline.telemetry.logs.configure", lambda _: None)
    done = firstfault(*arguments.split())
    assert (done.exit_code, cause in done.stderr, "hunter2" in done.stderr) == (2, True, False), done.stderr


def test_the_store_and_its_secrets_are_found_beside_the_config_file(week, tmp_path):
    (tmp_path / "key").write_text(KEY + "\r\n")
    (tmp_path / "config.yaml").write_text("store: week.sqlite\nstore_key: ${file:key}\n")
    assert firstfault("issues", "--config", tmp_path / "config.yaml", "--user", "nobody").stdout == "0 open issues\n"


@pytest.mark.slow
def test_the_demo_leaves_the_page_open_on_a_week_with_a_bad_release():
    with subprocess.Popen(
        [*FIRSTFAULT, "demo", "--serve"], stdout=subprocess.PIPE, text=True, env=clean_environment()
    ) as demo:
        try:
            url = next(line for line in demo.stdout if line.startswith("The page is at")).split()[4]
            issues = {issue["title"]: issue for issue in fetch_json(f"{url}api/issues?state=all")}
        finally:
            demo.send_signal(signal.SIGINT)
    assert demo.returncode == 0
    assert issues.keys() >= set(TITLES.values())
    assert issues[TITLES[demo_week.OVERPAID]]["first_release"] == "2.5.0"

"""The page and its API over HTTP: what they say, and whom they let in."""

import html
import json
import re
from urllib.parse import urlencode

import pytest

from firstfault.cli import demo_week
from firstfault.issues.location import Location
from firstfault.issues.store.store import Store
from firstfault.web import access, pages
from firstfault.web.site import MAX_BODY_BYTES
from tests.issues.harness import KEY, NOW, TITLES, run
from tests.support.commands import firstfault, scenario
from tests.support.corpus import SUPPORT_CONTRACT

UI_TOKEN, SENDERS_TOKEN = "the token of the page", "the token of the senders"
FEEDBACK = json.dumps({"trace_id": "ab" * 16, "label": "down"})


@pytest.fixture
def site(serve, week):
    def start(**settings):
        service = serve(**week | {"grpc": "off"} | settings)
        service.addresses["http"] = service.addresses["http"].replace("0.0.0.0", "127.0.0.1")
        return service

    return start


def text(service, path):
    response = service.http("GET", path)
    assert response.status == 200
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", response.body.decode())).split())


def issues(service, headers=None):
    return {one["title"]: one for one in json.loads(service.http("GET", "/api/issues?state=all", None, headers).body)}


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def test_the_screens_tell_the_weeks_story(site, stories):
    service = site(trace_url="https://traces.example.com/t/{trace_id}")
    issue, partial = (issues(service)[TITLES[cause]] for cause in (demo_week.OVERPAID, demo_week.PARTIAL))
    assert issue["title"] in text(service, "/?owner=payments&release=2.5.0")
    assert partial["title"] not in text(service, "/")
    assert "No issue matches" in text(service, "/?owner=payments&release=2.3.0")
    assert "prompt version is 8 100%" in text(service, f"/issues/{issue['id']}")
    example = f"/runs/{issue['examples'][0]}"
    assert "tool issue_refund FIRST FAULT: refund-matches-order" in text(service, example)
    assert ("agent loop" in text(service, example), "agent loop" in text(service, f"{example}?all")) == (False, True)
    healthy = next(story.trace_id for story in stories if not story.cause)
    assert f'href="https://traces.example.com/t/{healthy}"' in service.http("GET", f"/runs/{healthy[:9]}").body.decode()
    failed = issue["runs"] + partial["runs"]
    checks = text(service, "/checks")
    assert re.search(rf"refund-matches-order \d+ {failed} [\d.]+% {failed} {partial['runs']} 0", checks)
    assert "Never decided cancelled-once Its step never ran" in checks
    missed = sum(story.liked is False and not story.cause for story in stories)
    assert f"{missed} of {sum(story.liked is False for story in stories)} disliked runs" in text(service, "/missed")


def test_a_long_list_comes_in_pages_and_a_bad_address_says_what_is_wrong(site, tmp_path):
    with Store(Location(tmp_path / "many", "", KEY), create=True) as store:
        store.add([run(number, f"issue-{number:02}") for number in range(pages.PAGE_SIZE + 1)], NOW)
    service = site(store=str(tmp_path / "many"))
    assert [len(set(re.findall(r"failed issue-\d+", text(service, f"/?page={n}")))) for n in "12x"] == [25, 1, 25]
    paths = ("/?state=closed", "/?since=never", "/runs/xyz", "/runs/ffff", "/issues/none", "/api/issues/%00")
    assert [service.http("GET", path).status for path in paths] == [400, 400, 400, 404, 404, 404]


def test_values_that_were_stored_show_only_where_they_are_asked_for(site, tmp_path):
    options = ["--contracts", SUPPORT_CONTRACT, "--show-values", "--store", tmp_path / "plain"]
    firstfault("check", scenario("wrong-argument"), *options)
    shown = []
    for show_values in (False, True):
        service = site(store=str(tmp_path / "plain"), store_key=None, show_values=show_values)
        issue = next(one for one in issues(service).values() if one["check"] == "order-id-mapped")
        paths = f"/issues/{issue['id']}", f"/runs/{issue['examples'][0]}", f"/api/runs/{issue['examples'][0]}"
        shown += [bool(re.search(r"cus_\d", text(service, path))) for path in paths]
        service.stop()
    assert shown == [False] * 3 + [True] * 3


def test_on_loopback_another_site_can_neither_read_nor_change_anything(site):
    service = site(ui_url="https://issues.example.com")
    mute = f"/issues/{issues(service)[TITLES[demo_week.OVERPAID]]['id']}/mute"
    rebound = {"Host": "evil.example:4318", "Origin": "http://evil.example:4318"}
    foreign = [{"Origin": origin} for origin in ("https://evil.example", "null", "http://127.0.0.1:1")]
    for headers in (rebound, {"Host": "127.0.0.1.evil.example"}, {"Host": "["}, *foreign):
        asked = ("GET", "/"), ("GET", "/api/issues"), ("POST", mute), ("POST", f"/api{mute}"), ("POST", "/api/feedback")
        assert [service.http(method, path, None, headers).status for method, path in asked] == [403] * 5
    assert service.http("POST", mute, None, {"Sec-Fetch-Site": "cross-site"}).status == 403
    assert service.http("GET", mute).status == 404
    assert issues(service)[TITLES[demo_week.OVERPAID]]["state"] == "open"
    assert (
        "frame-ancestors 'none'"
        in service.http("GET", "/", None, {"Host": "[::1]:1"}).headers["Content-Security-Policy"]
    )
    done = service.http("POST", mute, "next=//evil.example", {"Origin": "https://issues.example.com"})
    assert (done.status, done.headers["Location"]) == (303, "/")


def test_beyond_loopback_the_page_is_off_without_its_token_and_a_sender_may_only_post_feedback(site):
    service = site(http="0.0.0.0:0", token=SENDERS_TOKEN)
    for path in ("/", "/api/issues", "/checks"):
        refusal = service.http("GET", path, None, bearer(SENDERS_TOKEN))
        assert (refusal.status, b"set ui_token" in refusal.body) == (403, True)
    assert [service.http("POST", "/api/feedback", FEEDBACK, h).status for h in ({}, bearer(SENDERS_TOKEN))] == [
        403,
        200,
    ]


def test_with_a_token_only_it_or_a_current_session_gets_in(site, monkeypatch):
    service = site(ui_token=UI_TOKEN, token=SENDERS_TOKEN)
    resolve = f"/api/issues/{issues(service, bearer(UI_TOKEN))[TITLES[demo_week.OVERPAID]]['id']}/resolve"

    def sign_in(token):
        return service.http("POST", "/login", urlencode({"token": token, "next": "/checks"}))

    def statuses(headers):
        return {service.http(*asked, None, headers).status for asked in (("GET", "/"), ("POST", resolve))}

    assert sign_in(SENDERS_TOKEN).status == 401
    cookie = sign_in(UI_TOKEN).headers["Set-Cookie"]
    assert ("HttpOnly" in cookie, "SameSite=Lax" in cookie, UI_TOKEN in cookie) == (True, True, False)
    session = cookie.partition(";")[0]
    monkeypatch.setattr(access, "SESSION_SECONDS", -1)
    expired = sign_in(UI_TOKEN).headers["Set-Cookie"].partition(";")[0]
    for headers in ({}, bearer(SENDERS_TOKEN), {"Cookie": session.replace("=1", "=9")}, {"Cookie": expired}):
        assert statuses(headers) == {401}
    assert statuses({"Cookie": session}) == statuses(bearer(UI_TOKEN)) == {200}
    assert statuses({"Cookie": session, "Origin": "https://evil.example"}) == {403}
    tokens = ({}, bearer(SENDERS_TOKEN), bearer(UI_TOKEN))
    assert [service.http("POST", "/api/feedback", FEEDBACK, headers).status for headers in tokens] == [401, 200, 200]


def test_posted_feedback_loses_only_its_bad_items_and_a_large_body_is_refused_unread(site, stories):
    service = site()
    items = [{"session_id": f"chat_{stories[0].seed}", "score": 0, "name": "survey"}, {"trace_id": "short", "score": 0}]
    reply = json.loads(service.http("POST", "/api/feedback", json.dumps(items)).body)
    assert (reply["accepted"], reply["rejected"], reply["problems"][0][:16]) == (1, 1, "item 2: trace_id")
    assert "disliked" in text(service, f"/runs/{stories[0].trace_id}")
    assert service.http("POST", "/api/feedback", "{").status == 400
    assert service.http("POST", "/api/feedback", None, {"Content-Length": str(MAX_BODY_BYTES + 1)}).status == 413


def test_the_html_report_folds_a_frameworks_own_spans_and_keeps_its_calls():
    report = firstfault("explain", scenario("approval-mismatch", "langgraph-openllmetry"), "--format", "html").stdout
    labels = re.findall('<span class="label">(.*?)</span>', report)
    assert {label.split()[0] for label in labels} == {"support.request", "agent", "model", "tool"}
    assert re.search(r"Folded away: 1\d spans", report)

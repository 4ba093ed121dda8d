"""The page in Chromium. `SAVE_SCREENSHOT=1` remakes the README's picture."""

import os
from urllib.parse import urlencode

import msgspec
import pytest

from firstfault.cli import demo_page, demo_week
from firstfault.config.service import Config
from firstfault.issues import times
from tests.ecosystem.programs.chromium import chromium
from tests.ecosystem.programs.web import fetch_json
from tests.issues.harness import TITLES, WEEK_SETTINGS, as_request
from tests.pipeline.harness.backend import eventually
from tests.support.corpus import ROOT

pytestmark = pytest.mark.slow
MARKUP = '"><img src=x onerror=alert(1)><script>alert(1)</script>{{7*7}}'
OVERPAID = TITLES[demo_week.OVERPAID]
KEY_CODES = {"Enter": 13, "Tab": 9, "Escape": 27}
# The least contrast of any text with what is behind it, as WCAG measures it.
CONTRAST = """(() => {
  const parts = colour => colour.match(/[\\d.]+/g).map(Number);
  const light = colour => parts(colour).slice(0, 3).map(value => value / 255)
    .map(value => value <= 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4)
    .reduce((sum, value, index) => sum + value * [0.2126, 0.7152, 0.0722][index], 0.05);
  const behind = element => {
    const colour = getComputedStyle(element).backgroundColor;
    return parts(colour)[3] === 0 ? behind(element.parentElement) : colour;
  };
  return Math.min(...[...document.body.querySelectorAll(":not(svg *, option)")]
    .filter(element => [...element.childNodes].some(node => node.nodeType === 3 && node.data.trim()))
    .map(element => light(getComputedStyle(element).color) / light(behind(element)))
    .map(ratio => Math.max(ratio, 1 / ratio)));
})()"""


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    with chromium(tmp_path_factory.mktemp("chromium")) as opened:
        yield opened


def address(service):
    return f"http://{service.addresses['http']}"


def press(page, *keys):
    for key in keys:
        typed = {"text": "\r" if key == "Enter" else key} if key not in ("Tab", "Escape") else {}
        page.call(
            "Input.dispatchKeyEvent", type="keyDown", key=key, windowsVirtualKeyCode=KEY_CODES.get(key, 0), **typed
        )
        page.call("Input.dispatchKeyEvent", type="keyUp", key=key)


def visit(page, url, *phrases, width=1200):
    page.open(url, width)
    page.shows(*phrases)
    eventually(lambda: page.evaluate("document.readyState") == "complete")


def screens(url):
    issue = fetch_json(f"{url}/api/issues")[0]
    return {
        "/?state=all": "runs failed",
        f"/issues/{issue['id']}": "What sets its runs apart",
        f"/runs/{issue['examples'][0]}": "FIRST FAULT",
        "/checks": "Never decided",
        "/missed": "What the checks miss",
        "/issues/none": "Not found",
    }


@pytest.mark.parametrize(("scheme", "width"), [("light", 1200), ("dark", 1200), ("light", 360)])
def test_every_screen_fits_and_is_readable_in_light_and_dark_and_on_a_phone(page, serve, week, tmp_path, scheme, width):
    url, empty = address(serve(**week)), address(serve(data_dir=tmp_path / "empty"))
    page.call("Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": scheme}])
    for target, phrase in [*[(url + path, phrase) for path, phrase in screens(url).items()], (empty, "demo --serve")]:
        visit(page, target, phrase, width=width)
        assert page.evaluate("document.documentElement.scrollWidth") <= width, target
        assert page.evaluate(CONTRAST) >= 4.5, target
        is_white = page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(255, 255, 255)"
        assert is_white == (scheme == "light")


def test_with_the_keyboard_alone_one_signs_in_mutes_an_issue_opens_another_and_finds_a_run(page, serve, week, stories):
    url = address(serve(**week, ui_token="a-token-for-the-page"))
    visit(page, f"{url}/?release=2.5.0", "Sign in")
    eventually(lambda: page.evaluate("document.activeElement.name") == "token")
    press(page, *"a-token-for-the-page", "Enter")
    page.shows(OVERPAID, "Sign out")
    eventually(lambda: page.evaluate("document.readyState") == "complete")
    press(page, "j", "j", "k")
    muted = page.evaluate("document.activeElement.textContent")
    press(page, "Tab", "Enter", "Tab", *"just noise", "Tab", "Tab", "Tab", "Enter")
    eventually(lambda: "runs failed" in (shown := page.text()) and muted not in shown)
    assert page.evaluate("location.search") == "?release=2.5.0"
    visit(page, f"{url}/?state=muted", muted, "just noise")
    press(page, "j", "Enter")
    page.shows("Muted: just noise", "Reopen")
    eventually(lambda: page.evaluate("document.readyState") == "complete")
    press(page, "/", *stories[0].trace_id[:8], "Enter")
    page.shows(stories[0].trace_id)
    page.click("Sign out")
    page.shows("Sign in")


def test_a_filter_goes_into_the_url_and_a_click_resolves(page, serve, week):
    visit(page, address(serve(**week)), OVERPAID)
    page.evaluate("document.querySelector('[name=owner]').value = 'payments'")
    page.click("Filter")
    page.shows("Clear")
    assert "owner=payments" in page.evaluate("location.search")
    page.click("issue_refund: input.amount is 100")
    page.shows("What sets its runs apart")
    page.click("Resolve in next release")
    page.shows("Resolved for the next release")


def test_markup_in_names_reasons_and_filters_is_text_even_without_the_policy(page, serve, stories):
    service = serve(**WEEK_SETTINGS, trace_url="http://127.0.0.1/{trace_id}")
    faulty = next(story for story in stories if story.cause == demo_week.TIMEOUT)
    service.send(as_request(faulty._replace(release=MARKUP, model=MARKUP, locale=MARKUP)))
    service.wait(10)
    (issue,) = eventually(lambda: fetch_json(f"{address(service)}/api/issues"))
    service.http("POST", f"/issues/{issue['id']}/mute", urlencode({"reason": MARKUP}))
    page.call("Page.setBypassCSP", enabled=True)
    for path in (
        "/?state=all",
        f"/?{urlencode({'owner': MARKUP})}",
        f"/issues/{issue['id']}",
        f"/runs/{faulty.trace_id}",
    ):
        visit(page, address(service) + path, MARKUP)
        assert page.evaluate("document.querySelectorAll('main img, main script').length") == 0
    page.call("Page.setBypassCSP", enabled=False)


def test_a_page_of_another_origin_cannot_mute_an_issue(page, serve, week, tmp_path):
    url = address(serve(**week))
    issue = fetch_json(f"{url}/api/issues")[0]
    visit(page, address(serve(store="off", data_dir=tmp_path / "other")) + "/healthz", "ok")
    form = f"<form method=post action={url}/issues/{issue['id']}/mute></form>"
    page.evaluate(f"document.body.innerHTML = '{form}'; document.forms[0].submit()")
    page.shows("another site")
    assert fetch_json(f"{url}/api/issues/{issue['id']}")["state"] == "open"


def test_the_demos_week_shows_its_bad_release_and_what_sets_it_apart(page, command, tmp_path):
    config = msgspec.convert(WEEK_SETTINGS | {"store": str(tmp_path / "issues.sqlite")}, Config)
    demo_page.store_week(config, list(demo_week.stories(demo_page.RUNS, times.current())))
    url = address(command("--store", config.store).ready())
    page.call("Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": "light"}])
    visit(page, f"{url}/?state=all", *TITLES.values())
    if os.environ.get("SAVE_SCREENSHOT"):
        page.screenshot(ROOT / "docs" / "images" / "issues.png", x=0, y=0, width=1200, height=690)
    page.click("issue_refund: input.amount is 100")
    page.shows("prompt version is 8", "release is 2.5.0")
    page.click("Missed")
    page.shows("app.locale is de")

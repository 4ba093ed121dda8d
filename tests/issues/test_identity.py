"""Which findings are one issue, and what of a run is kept."""

import msgspec
import pytest

from firstfault import Analyser, load_contracts
from firstfault.config.service import Config
from firstfault.issues.entries import decode_example, decode_terms, encode
from firstfault.issues.pseudonyms import Pseudonyms
from firstfault.issues.recorder import FIRST_EXAMPLES, Recorder
from tests.issues.harness import KEY, NOW, OTHER_RULES, issues_in, trace
from tests.support.runs import RunBuilder

PAYS_THE_TOTAL = "checks: [{id: pays, at: {tool: pay}, expect: 'input.amount == results(\"find\")[0].total'%s}]"


def entry(run, contract_file=None, recorder=None, **settings):
    config = Config(disabled_rules=OTHER_RULES, **settings)
    analysis = Analyser(load_contracts(contract_file) if contract_file else (), config).analyse(run.trace())
    return (recorder or Recorder(config, Pseudonyms(KEY))).entry(analysis.report, analysis.run)


def paying(total, amount, context=None):
    run = RunBuilder("Pay Ada Lovelace", context)
    with run.agent():
        run.call("find", {}, {"total": total, "holder": "Ada Lovelace"})
        run.call("pay", {"amount": amount}, {"paid": True})
    return run


def failing(error="KeyError", tool="pay", agent="helper"):
    run = RunBuilder()
    with run.agent(agent, error=error):
        run.tool(tool, {}, error=error)
    return run


def ids(*arguments, **settings):
    return [cause.id for cause in entry(*arguments, **settings).causes]


def test_an_id_never_changes_since_it_is_stored_and_linked_to():
    assert ids(failing()) == ["64dd5fa7091f"]


def test_one_cause_is_one_issue_and_another_under_the_same_check_is_its_own(contract):
    file = contract(PAYS_THE_TOTAL % "")
    assert ids(paying(12.5, 1250), file) == ids(paying(80.25, 8025), file) != ids(paying(12.5, 731.4), file)


def test_the_owner_the_files_version_and_shown_values_are_no_part_of_an_id(contract):
    first = ids(paying(12.5, 1250), contract(PAYS_THE_TOTAL % ""))
    edited = contract("version: 2\n" + PAYS_THE_TOTAL % ", owner: payments")
    assert first == ids(paying(12.5, 1250), edited, show_values=True) != []


@pytest.mark.parametrize("change", [{"error": "OSError"}, {"tool": "ship"}, {"agent": "other"}])
def test_another_error_step_or_workflow_is_another_issue_and_a_symptom_is_none(change):
    assert len({*ids(failing()), *ids(failing(**change))}) == 2


def test_an_id_in_a_steps_name_and_a_change_of_model_open_no_new_issue():
    def model_error(model):
        run = RunBuilder()
        run.model(attributes={"gen_ai.request.model": model}, error="RateLimitError")
        return run

    assert ids(failing(tool="job_100231")) == ids(failing(tool="job_9f3a5c7e1b2d4f60")) != []
    assert ids(model_error("small")) == ids(model_error("large")) != []


@pytest.mark.parametrize("option", [", shadow: true", ", severity: info"])
def test_a_shadow_or_info_finding_is_no_issue(contract, option):
    found = entry(paying(12.5, 1250), contract(PAYS_THE_TOTAL % option))
    assert found.causes == []
    assert [facet.split()[1] for facet, _ in decode_terms(found.checks)] == ["fail"]


def test_a_recovered_finding_is_no_issue():
    run = RunBuilder()
    with run.agent():
        run.call("find", {"id": "ord_123"}, error="TimeoutError")
        run.call("find", {"id": "ord_123"}, {"total": 3})
    assert (entry(run).verdict, ids(run)) == ("recovered", [])


def test_an_entry_holds_no_content_and_no_plain_id_even_one_listed_for_the_contrast(contract):
    context = {"user.id": "ada@example.com", "session.id": "chat-4711", "app.plan": "gold"}
    run = paying(12.75, 1275, context)
    found = entry(run, contract(PAYS_THE_TOTAL % ""), contrast_attributes=("app.plan", "user.id", "session.id"))
    assert (found.user, found.session) == (
        Pseudonyms(KEY).user("ada@example.com"),
        Pseudonyms(KEY).session("chat-4711"),
    )
    assert found.user != Pseudonyms("another key").user("ada@example.com")
    assert decode_example(found.example).report.findings
    assert [word for word in (b"Ada", b"ada@", b"chat-4711", b"12.75", b"1275") if word in encode(found)] == []
    traits = {("agent", "helper"), ("app.plan", "gold"), ("model", "small"), ("tool", "find"), ("tool", "pay")}
    assert set(decode_terms(found.traits)) == traits


def test_a_run_that_still_lacks_its_agents_span_joins_the_issue_that_whole_runs_opened(store):
    waiting = failing()
    waiting.drop(*waiting.spans[:2])
    store.add([whole := entry(failing())], NOW)
    store.add([msgspec.structs.replace(entry(waiting), trace=trace(1))], NOW)
    assert [(one.id, one.runs, one.releases[0].rate) for one in issues_in(store).values()] == [
        (whole.causes[0].id, 2, 1)
    ]


def test_the_user_can_be_named_by_any_attribute():
    assert entry(paying(1, 1, {"app.customer": 7}), user_attributes=("app.customer",)).user == Pseudonyms(KEY).user("7")


def test_only_the_first_few_runs_of_a_burst_are_made_into_examples():
    recorder = Recorder(Config(), Pseudonyms(KEY))
    assert sum(bool(entry(failing(), recorder=recorder).example) for _ in range(20)) == FIRST_EXAMPLES

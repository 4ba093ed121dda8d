"""`firstfault mcp`, through the SDK's own client and a real pipe."""

import asyncio
import json
import re
from importlib.resources import files

import pytest

from firstfault.cli import demo_week
from tests.issues.harness import TITLES, write_week
from tests.pipeline.harness.services import FIRSTFAULT, clean_environment

pytestmark = pytest.mark.slow
DRAFT = """
reveal: [amount]
checks:
  - {id: pays-the-total, at: {tool: issue_refund}, expect: 'input.amount == results("lookup_order")[0].total'}
  - {id: misspelt, at: {tool: issue_refnud}, expect: input.amount > 0}
"""


def test_an_agent_lists_issues_explains_runs_and_tries_drafts_and_sees_no_value(week, stories, tmp_path):
    mcp = pytest.importorskip("mcp")
    overpaid = [story for story in stories if story.cause == demo_week.OVERPAID]
    recorded = write_week(tmp_path / "runs.jsonl", [*overpaid[1:], *[one for one in stories if not one.cause][:20]])
    arguments = [*FIRSTFAULT[1:], "mcp", str(recorded), "--store", week["store"], "--contracts", demo_week.CONTRACT]
    server = mcp.StdioServerParameters(command=FIRSTFAULT[0], args=arguments, env=clean_environment())
    instructions = (files("firstfault.mcp_server") / "instructions.md").read_text()
    calls = {
        "listed": ("list_issues", {"owner": "payments"}),
        "recorded": ("explain_run", {"trace_id": overpaid[1].trace_id[:10]}),
        "stored": ("explain_run", {"trace_id": overpaid[0].trace_id}),
        "shape": ("describe_runs", {}),
        "tried": ("try_contract", {"contract": DRAFT}),
        "primer": ("try_contract", {"contract": re.search("```yaml\n(.*?)```", instructions, re.DOTALL)[1]}),
        "broken": ("try_contract", {"contract": DRAFT.replace("expect", "expekt")}),
        "absent": ("show_issue", {"issue_id": "none"}),
    }

    async def converse():
        async with mcp.Client(server) as client:
            return (await client.list_tools()).tools, {
                name: await client.call_tool(*call) for name, call in calls.items()
            }

    tools, results = asyncio.run(converse())
    said = {name: result.content[0].text for name, result in results.items()}
    assert all(tool.annotations.read_only_hint for tool in tools)
    assert [name for name, result in results.items() if result.is_error] == ["broken", "absent"]
    assert [issue["title"] for issue in json.loads(said["listed"])["issues"]] == [TITLES[demo_week.OVERPAID]]
    assert "100 times" in said["recorded"]
    assert "100 times" in said["stored"]
    assert "output.total: number" in json.loads(said["shape"])["tools"]["lookup_order"]["fields"]
    tried = json.loads(said["tried"])
    assert tried["checks"]["pays-the-total"] == {"fail": len(overpaid) - 1, "pass": 20}
    assert [(alarm["title"], alarm["runs"]) for alarm in tried["alarms"]] == [(TITLES["overpaid"], len(overpaid) - 1)]
    assert "input.amount is ###" in tried["alarms"][0]["evidence"]
    assert "issue_refund" in tried["problems"][0]
    assert re.search(r"draft.yaml:4: .*did you mean 'expect'", said["broken"])
    assert not re.search(r"(cus|ord)_\d", "".join(said.values()))

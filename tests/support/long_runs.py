"""Runs of any size, in the shapes that tempt an analysis to go quadratic or to recurse. Each comes with its verdict."""

import cProfile
import json
import pstats
from contextlib import ExitStack

from firstfault import Settings
from firstfault.otlp.span import Attributes, Event
from tests.support import long_agents
from tests.support.runs import RunBuilder, exchange, source, text, used

CONTRACT = """
tools: {get_page: {content: untrusted}}
checks:
  - {id: vouched, at: {tool: send_email}, from_trusted: input.to}
  - {id: mine, at: {tool: find}, expect: 'output.user == context["user"]'}
  - {id: shaped, at: {tool: pay}, depends_on: mine, schema: {output: {required: [receipt]}}}
  - {id: approved, at: {tool: pay}, preceded_by: {tool: approve, where: that.input.id == input.id && that.output.ok}}
  - {id: once, at: {tool: pay}, once_per: input.id}
  - {id: closed, at: {tool: find}, followed_by: {tool: pay, where: that.input.id == output.id}}
  - {id: told, at: answer, for_each: 'results("pay")', expect: 'mentions(output, item.receipt)'}
  - {id: same-key, at: {tool: fetch}, on_retry: input.id == that.input.id}
  - {id: backed-up, at: {tool: quote}, falls_back_to: {tool: spare, where: that.input.id == input.id}}
  - {id: latest, at: {tool: spare}, preceded_by: {tool: wake, nearest: true, where: that.output.up}}
  - {id: polite, at: {model: graded}, graded: {by: tone, at_least: 0.5}}
  - {id: listed, at: {tool: split}, for_each: output.rows, item_key: item.id, expect: item.ok}
  - {id: stored, at: {tool: store}, for_each: input.rows, item_key: item.id, depends_on: listed, expect: item.ok}
  - {id: asked, at: {tool: note}, expect: 'input.id != "" && size(calls("wake")) == 0 && request != ""'}
  - {id: sourced, at: {tool: ship}, found_in: {input.id: ['calls("pick").output.id', seen], input.to: seen}}
  - {id: fits, at: {tool: ship}, same_item: {of: 'calls("pick")', key: {output.id: input.id}, has: {output.n: input.n}}}
  - {id: bounded, at: {tool: ship}, within: {input.n: {min: 0, max: 'calls("pick").output.n'}}}
  - {id: founded, at: answer, when: 'step.agent == "shipper"', grounded: {output: [ids]}}
  - {id: stated, at: answer, when: 'step.agent == "shipper"', states: 'results("total").id'}
"""
SETTINGS = Settings(budget_tokens=1000)


def calls_made(analyser, trace):
    """The report, and how many function calls it took."""
    with cProfile.Profile() as profile:
        report = analyser.check(trace)
    return report, pstats.Stats(profile).total_calls


def _orders(size, *, user="u1", approved=True, origin=None):
    run = RunBuilder(context={"user": "u1"})
    numbers = range(size // 3)
    with run.agent():
        for number in numbers:
            run.tool("find", {"id": f"q{number}"}, {"user": user, "id": f"ord_{number}"})
        for number in numbers:
            run.tool("approve", {"id": f"ord_{number}"}, {"ok": approved})
        for number in numbers:
            run.tool("pay", {"id": f"ord_{number}"}, {"receipt": f"rec_{number}"})
        run.answer(" ".join(f"rec_{number}" for number in numbers))
    if origin:
        run.add("audit", origin=origin)
    return run


def healthy(size):
    return _orders(size).trace(), "passed"


def every_call_wrong(size):
    return _orders(size, user="u2", approved=False).trace(), "failed"


def two_processes(size):
    return _orders(size, user="u2", origin=source("other")).trace(), "failed"


def retries(size):
    run = RunBuilder()
    with run.agent():
        for number in range(size // 2):
            run.tool("fetch", {"id": number % 7}, error="TimeoutError")
        for number in range(size // 2):
            run.tool("fetch", {"id": number}, {"n": number})
    return run.trace(), "recovered"


def one_loop(size):
    run = RunBuilder()
    with run.agent():
        for number in range(size // 2):
            run.model(exchange("", "poll", {}, {})[0])
            run.tool("poll", {}, {"busy": True}, call_id=f"other_{number}")
    return run.trace(), "failed"


def nested(size):
    run = RunBuilder(context={"user": "u1"})
    with ExitStack() as stack:
        for number in range(size // 2):
            stack.enter_context(run.agent(f"level{number}", error="OSError"))
            run.tool("find", {"id": number}, {"user": "u1", "id": number})
    return run.trace(), "failed"


def workflow(size):
    run = RunBuilder()
    links = []
    for number in range(size // 3):
        with run.executor(f"stage{number % 5}", links=links):
            links = [run.add("message.send", {"message.type": "Job"})]
        status = "dropped type mismatch" if number == size // 3 - 1 else "delivered"
        run.add("edge_group.process", {"edge_group.delivery_status": status}, links=links)
    run.tool("log", {}, error="OSError")
    return run.trace(), "failed"


def fallbacks(size):
    run = RunBuilder()
    with run.agent():
        for number in range(size // 3):
            run.tool("quote", {"id": f"q{number}"}, error="OSError")
        for number in range(size // 3):
            run.tool("wake", {"id": number}, {"up": True})
            run.tool("spare", {"id": f"q{number}"}, {"price": number})
    return run.trace(), "recovered"


def batches(size):
    run = RunBuilder()
    with run.agent():
        for number in range(size // 2):
            rows = [{"id": f"row_{number}_{row}", "ok": row > 0} for row in range(2)]
            run.tool("split", {"id": number}, {"rows": rows})
            run.tool("store", {"rows": rows}, {"stored": number})
    return run.trace(), "failed"


def _shipments(size, *, shipped):
    run = RunBuilder()
    with run.agent("shipper"):
        for number in range(size // 2):
            run.tool("pick", {"shelf": number}, {"id": f"box_{number}", "n": number, "to": f"adr_{number}"})
        for number in range(size // 2):
            run.tool("ship", {"id": f"{shipped}_{number}", "n": number, "to": f"adr_{number}"}, {"sent": number})
        run.tool("total", {}, {"id": "lot_1"})
        run.answer(f"Sent lot_1, which ends with {shipped}_{number}")
    return run.trace()


def sourced_values(size):
    return _shipments(size, shipped="box"), "passed"


def invented_values(size):
    return _shipments(size, shipped="bag"), "failed"


def grades(size):
    run = RunBuilder()
    with run.agent():
        for number in range(size // 2):
            run.tool("read", {"page": f"page_{number}"}, {"words": f"page_{number}"})
            span = run.answer(f"reply {number}", attributes=used(10, model="graded"))
            span.events = [
                Event("gen_ai.evaluation.result", span.end, Attributes({"gen_ai.evaluation.name": name, key: value}))
                for name, key, value in (
                    ("tone", "gen_ai.evaluation.score.value", number % 2),
                    ("facts", "gen_ai.evaluation.score.label", "fail"),
                )
            ]
    return run.trace(), "failed"


def a_long_chat(size):
    run = RunBuilder()
    with run.agent():
        for number in range(size // 2):
            said = {"gen_ai.input.messages": json.dumps([text("user", f"Note item_{number}")])}
            run.model(exchange(f"c{number}", "note", {}, {})[0], attributes=said)
            run.tool("note", {"id": f"item_{number}"}, {"id": f"item_{number + 1}"}, call_id=f"c{number}")
        run.tool("log", {"id": "item_1"}, error="OSError")
    return run.trace(), "failed"


def bad_requests(size):
    run = RunBuilder()
    schema = {"type": "object", "required": ["id"]}
    offered = {"gen_ai.tool.definitions": json.dumps([{"name": "book", "parameters": schema}])}
    with run.agent():
        for number in range(size // 3):
            run.model(exchange(f"u{number}", "teleport", {}, {})[0], attributes=offered)
            run.model(exchange(f"b{number}", "book", {"n": number}, {})[0], attributes=offered)
            run.tool("book", {"n": number}, {"error": "no id"}, call_id=f"b{number}")
    return run.trace(), "failed"


def stuck_models(size):
    run = RunBuilder()
    with run.agent():
        for _ in range(size):
            run.answer("Let me think", attributes={"gen_ai.response.finish_reasons": ["length"], "timeout_ms": 1})
    return run.trace(), "failed"


def empty_searches(size):
    run = RunBuilder()
    with run.agent():
        for number in range(size):
            found = {"gen_ai.operation.name": "retrieval", "result_count": 0, "chaos.injected": number % 2 == 0}
            run.add("retrieval", found | {"gen_ai.retrieval.query.text": f"topic {number}"})
    return run.trace(), "failed"


def handoffs(size):
    run = RunBuilder()
    for number in range(size // 2):
        sender, receiver = ("sales", "billing") if number % 2 else ("billing", "sales")
        with run.agent(sender):
            run.model(exchange(f"c{number}", f"transfer_to_{receiver}", {}, {})[0])
    return run.trace(), "failed"


def stranded_messages(size):
    run = RunBuilder()
    for number in range(size // 3):
        with run.executor(f"stage{number}"):
            links = [run.add("message.send", {"message.type": "Job"})]
        status = "buffered" if number % 2 else "dropped type mismatch"
        run.add(
            "edge_group.process", {"edge_group.delivery_status": status, "edge_group.id": f"e{number}"}, links=links
        )
    return run.trace(), "failed"


def hopeless_retries(size):
    run = RunBuilder()
    with run.agent():
        for _ in range(size):
            run.tool("fetch", {"id": 1}, error="TimeoutError")
    return run.trace(), "failed"


def unexplained(size):
    run = RunBuilder(context={"task_success": False})
    with run.agent():
        for number in range(size):
            run.tool("step", {"id": number}, {"n": number})
    return run.trace(), "failed"


SHAPES = {
    build.__name__.replace("_", " "): build
    for build in (
        *(healthy, every_call_wrong, two_processes, retries, hopeless_retries, fallbacks, batches, grades, one_loop),
        *(a_long_chat, bad_requests, stuck_models, empty_searches, handoffs, nested, workflow, stranded_messages),
        *(sourced_values, invented_values, unexplained, *long_agents.SHAPES),
    )
}

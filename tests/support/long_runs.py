"""Runs of any size, in the shapes that tempt an analysis to go quadratic or to recurse. Each comes with its verdict."""

from contextlib import ExitStack

from tests.support.runs import RunBuilder, exchange, source

CONTRACT = """
checks:
  - {id: mine, at: {tool: find}, expect: 'output.user == context["user"]'}
  - {id: shaped, at: {tool: pay}, depends_on: mine, schema: {output: {required: [receipt]}}}
  - {id: approved, at: {tool: pay}, preceded_by: {tool: approve, where: that.input.id == input.id && that.output.ok}}
  - {id: once, at: {tool: pay}, once_per: input.id}
  - {id: closed, at: {tool: find}, followed_by: {tool: pay, where: that.input.id == output.id}}
  - {id: told, at: answer, for_each: 'results("pay")', expect: 'mentions(output, item.receipt)'}
"""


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


SHAPES = {
    build.__name__.replace("_", " "): build
    for build in (healthy, every_call_wrong, two_processes, retries, one_loop, nested, workflow)
}

import random

from tests.pipeline.harness.traffic import request, span, tool_span


def test_only_traces_with_an_agent_span_are_judged_wherever_in_a_mixed_request_it_stands(serve, backend):
    dice, service, agents = random.Random(0), serve(), set()
    for _ in range(20):
        scopes = {name: [] for name in ("http", "sql", "agent")}
        for trace_id in [dice.randbytes(16) for _ in range(dice.randint(1, 6))]:
            for number in range(1, dice.randint(2, 5)):
                make = tool_span if dice.random() < 0.15 else span
                scopes[dice.choice(list(scopes))].append(make(trace_id, number, number - 1))
                agents |= {trace_id} if make is tool_span else set()
        service.send(b"".join(request(*spans, scope=name) for name, spans in scopes.items()))
    assert service.metric("open_traces") == len(agents) > 10
    service.wait(6)
    assert {each.trace_id for each in backend.spans("verdict")} == agents

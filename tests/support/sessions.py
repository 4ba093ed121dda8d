"""Write an agent's session once, and record it in the GenAI conventions or in OpenInference."""

import json
from copy import deepcopy

from firstfault import Analyser, Settings, Trace
from tests.support.runs import TRACE_ID, UNRECORDED, RunBuilder, encoded, text

DIALECTS = ("genai", "openinference")
SAME = object()
NO_SPAN = object()
PICTURE = {"type": "image", "image": {"image": {"url": "https://files.example/leaf.png"}}}


class Session:
    """Each method adds steps and returns the session. `blamed` is the span that a test has marked as the fault."""

    def __init__(self, request, instructions="You help the staff of a small firm.", *, tools=(), **options):
        self.prompt = [*options.get("history", ()), text("user", request)]
        if options.get("picture"):
            self.prompt[-1]["parts"].append(PICTURE)
        self.instructions = instructions
        self._tools = {name: tools[name] if isinstance(tools, dict) else {"id": {}} for name in tools}
        self._context = options.get("context")
        self._events = []
        self._calls = 0
        self._blamed = None

    def call(self, name, arguments, result="ok", *, given=SAME, used=SAME, **fields):
        """`given` is what the model gets back, and `used` what the tool ran with. `NO_SPAN` leaves either out."""
        return self.calls((name, arguments, result, given, used, fields))

    def calls(self, *calls):
        """One reply asks for them all."""
        numbered = [(f"call_{self._calls + at}", *call) for at, call in enumerate(calls)]
        self._calls += len(calls)
        parts = [{"type": "tool_call", "id": one[0], "name": one[1], "arguments": one[2]} for one in numbered]
        self._model({"role": "assistant", "parts": parts})
        for call_id, name, arguments, result, *more in numbered:
            given, used, fields = (*more, *(SAME, SAME, {})[len(more) :])
            if used is not NO_SPAN:
                self.tool(name, arguments if used is SAME else used, result, call_id, **fields)
            if given is not NO_SPAN:
                part = {
                    "type": "tool_call_response",
                    "id": call_id,
                    "response": encoded(result if given is SAME else given),
                }
                self.prompt.append({"role": "tool", "parts": [part]})
        return self

    def tool(self, name, arguments, result, call_id, **fields):
        self._events.append(("tool", name, arguments, result, call_id, fields))
        return self

    def shell(self, command, output="", code=0):
        return self.call("bash", {"command": command}, f"{output}\n[exit code {code}]")

    def edit(self, path, old, new, result="Edited."):
        return self.call("edit_file", {"path": path, "old": old, "new": new}, result)

    def says(self, words, *, delivered=SAME, tokens=None):
        """`delivered` is what the agent's own span records, which by default is the same."""
        self._model(text("assistant", words), tokens)
        self._events.append(("delivered", words if delivered is SAME else delivered))
        return self

    def user(self, words):
        self.prompt.append(text("user", words))
        return self

    def hands_over(self, agent, instructions):
        self._model({"role": "assistant", "parts": [{"type": "tool_call", "id": "h", "name": f"transfer_to_{agent}"}]})
        self.prompt.pop()
        self.instructions = instructions
        self._events.append(("agent", agent))
        return self

    def then(self, change):
        """Changes the session between two steps, as a faulty framework would."""
        change(self)
        return self

    def blame(self, back=1):
        """Marks the last step, or an earlier one, as the fault."""
        self._blamed = [event for event in self._events if event[0] in ("model", "tool")][-back]
        return self

    def _model(self, reply, tokens=None):
        self._events.append(("model", deepcopy(self.prompt), self.instructions, reply, tokens))
        self.prompt.append(reply)

    def record(self, dialect, *, content=True, gap=False, padding=0):
        """Returns the trace, and the id of the span that is marked as the fault. `padding` lookups come first."""
        run, blamed = RunBuilder(context=self._context), None
        for number in range(padding):
            run.tool("get_note", {"note": f"n{number}"}, {"text": f"Check the door of shed s{number} at night."})
        write = _GenAI(self._tools) if dialect == "genai" else _OpenInference(self._tools)
        groups = [("helper", [])]
        for event in self._events:
            groups.append((event[1], [])) if event[0] == "agent" else groups[-1][1].append(event)
        for name, events in groups:
            delivered = next((event[1] for event in reversed(events) if event[0] == "delivered"), None)
            with run.inside(run.add(name, write.agent(name, delivered if content else None))):
                for event in [event for event in events if event[0] != "delivered"]:
                    shape, recorded = getattr(write, event[0])(*event[1:5])
                    fields = event[5] if event[0] == "tool" else {}
                    span = run.add(event[0], shape | (recorded if content else {}), **fields)
                    blamed = span.span_id if event is self._blamed else blamed
        return Trace(TRACE_ID, run.spans, partial="spans were lost" if gap else ""), blamed

    def report(self, dialect, contracts=(), **options):
        return Analyser(contracts, Settings()).check(self.record(dialect, **options)[0])


def _definitions(tools):
    return [{"name": name, "parameters": {"type": "object", "properties": fields}} for name, fields in tools.items()]


class _GenAI:
    def __init__(self, tools):
        self._tools = json.dumps(_definitions(tools)) if tools else UNRECORDED

    def agent(self, name, delivered):
        said = UNRECORDED if delivered is None else json.dumps([text("assistant", delivered)])
        return {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": name, "gen_ai.output.messages": said}

    def model(self, prompt, instructions, reply, tokens):
        shape = {"gen_ai.operation.name": "chat", "gen_ai.request.model": "small"}
        return shape | {"gen_ai.usage.output_tokens": tokens or UNRECORDED}, {
            "gen_ai.system_instructions": json.dumps(text("", instructions)["parts"]) if instructions else UNRECORDED,
            "gen_ai.tool.definitions": self._tools,
            "gen_ai.input.messages": json.dumps(prompt),
            "gen_ai.output.messages": json.dumps([reply]),
        }

    def tool(self, name, arguments, result, call_id):
        shape = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": name, "gen_ai.tool.call.id": call_id}
        return shape, {"gen_ai.tool.call.arguments": encoded(arguments), "gen_ai.tool.call.result": encoded(result)}


class _OpenInference:
    def __init__(self, tools):
        self._tools = {
            f"llm.tools.{at}.tool.json_schema": json.dumps(one) for at, one in enumerate(_definitions(tools))
        }

    def agent(self, name, delivered):
        return {"openinference.span.kind": "AGENT", "agent.name": name, "output.value": delivered or UNRECORDED}

    def model(self, prompt, instructions, reply, tokens):
        given = [text("system", instructions), *prompt] if instructions else prompt
        shape = {"openinference.span.kind": "LLM", "llm.model_name": "small"}
        recorded = self._tools | _flattened("input", given) | _flattened("output", [reply])
        return shape | {"llm.token_count.completion": tokens or UNRECORDED}, recorded

    def tool(self, name, arguments, result, call_id):
        shape = {"openinference.span.kind": "TOOL", "tool.name": name, "tool.id": call_id}
        return shape, {"input.value": encoded(arguments), "output.value": encoded(result)}


def _flattened(side, messages):
    found = {}
    for number, message in enumerate(messages):
        fields = {"role": message["role"]}
        for at, part in enumerate(message["parts"]):
            if part["type"] == "tool_call":
                call = {"id": part["id"], "function.name": part["name"]}
                call["function.arguments"] = encoded(part.get("arguments", {}))
                fields |= {f"tool_calls.{at}.tool_call.{key}": value for key, value in call.items()}
            elif part["type"] == "tool_call_response":
                fields |= {"tool_call_id": part["id"], "content": part["response"]}
            elif len(message["parts"]) == 1:
                fields["content"] = part["content"]
            else:
                inner = {"text": part["content"]} if "content" in part else {"image.image.url": "leaf.png"}
                fields |= {f"contents.{at}.message_content.{key}": value for key, value in inner.items()}
                fields[f"contents.{at}.message_content.type"] = part["type"]
        found |= {f"llm.{side}_messages.{number}.message.{key}": value for key, value in fields.items()}
    return found

"""One loopback server that plays the model, the tools' back end and the OTLP receiver."""

import base64
import json
import time
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from uuid import uuid4

from google.protobuf.json_format import MessageToDict
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

SIGNALS = {"/v1/traces": ExportTraceServiceRequest, "/v1/logs": ExportLogsServiceRequest}


def with_hex_ids(fields):
    ids = {key: base64.b64decode(fields[key]).hex() for key in {"traceId", "spanId", "parentSpanId"} & fields.keys()}
    return fields | ids


def serve(step):
    """The time is how a label finds its span."""
    time.sleep(0.01)
    step.served_at = time.time_ns()
    time.sleep(0.01)


def spoken(reply, request):
    """A reply's text and calls. Transfers and structured answers use whichever tool the framework offers for them."""
    offered = [tool.get("function", tool)["name"] for tool in request.get("tools", ())]
    calls = [(call.tool, call.arguments) for call in reply.calls]
    text = reply.text
    if reply.transfer:
        name = next(name for name in offered if name.startswith("transfer"))
        calls = [(name, {"agent_name": "refunds"} if name == "transfer_to_agent" else {})]
    elif text and "final_result" in offered:
        text, calls = None, [("final_result", {"message": text})]
    return text, [(f"call_{uuid4().hex[:20]}", name, json.dumps(arguments)) for name, arguments in calls]


def chat_completion(text, calls):
    listed = [
        {"id": key, "type": "function", "function": {"name": name, "arguments": args}} for key, name, args in calls
    ]
    message = {"role": "assistant", "content": text} | ({"tool_calls": listed} if calls else {})
    return {
        "id": f"chatcmpl-{uuid4().hex}",
        "object": "chat.completion",
        "created": int(time.time()),
        "model": "gpt-4.1-mini",
        "choices": [{"index": 0, "message": message, "finish_reason": "tool_calls" if calls else "stop"}],
        "usage": {"prompt_tokens": 200, "completion_tokens": 20, "total_tokens": 220},
    }


def response(text, calls):
    content = [{"type": "output_text", "text": text, "annotations": []}]
    output = [{"type": "function_call", "call_id": key, "name": name, "arguments": args} for key, name, args in calls]
    output = output or [{"type": "message", "role": "assistant", "content": content}]
    return {
        "id": f"resp_{uuid4().hex}",
        "object": "response",
        "created_at": int(time.time()),
        "status": "completed",
        "model": "gpt-4.1-mini",
        "output": [{"id": uuid4().hex, "status": "completed", **item} for item in output],
    }


class Stage(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.waiting = []
        self.story = None
        self.received = defaultdict(list)
        """Export requests, by story and path."""

    def answer(self, path, body):
        story = self.story
        if path in SIGNALS:
            if body.startswith(b"{"):
                self.received[story, path].append(json.loads(body))
            else:
                fields = MessageToDict(SIGNALS[path].FromString(body), use_integers_for_enums=True)
                self.received[story, path].append(json.loads(json.dumps(fields), object_hook=with_hex_ids))
            return 200, {}
        request = json.loads(body)
        if path == "/next":
            story = self.story = self.waiting.pop(0) if self.waiting else None
            return 200, story and {"scenario": story.scenario, "messages": story.messages, **story.order}
        if path.startswith("/tools/"):
            asked = [call for reply in story.replies if reply.served_at for call in reply.calls]
            serve(call := next(c for c in asked if not c.served_at and path == f"/tools/{c.tool}"))
            return 200, {"result": call.result, "raises": call.raises}
        serve(reply := next(reply for reply in story.replies if not reply.served_at))
        if reply.http_error:
            return reply.http_error, {"error": {"message": "The server had an error.", "type": "server_error"}}
        return 200, (response if path == "/v1/responses" else chat_completion)(*spoken(reply, request))


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"] or 0))
        while self.headers["Transfer-Encoding"] == "chunked" and (size := int(self.rfile.readline(), 16)):
            body += self.rfile.read(size + 2)[:-2]
        status, fields = self.server.answer(self.path, body)
        data = json.dumps(fields).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass

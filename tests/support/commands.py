"""Run the command line in this process, on labelled files or on runs written by hand."""

import json

from click.testing import CliRunner

from firstfault.cli.main import main
from tests.support.corpus import TRACES


def firstfault(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def scenario(name, folder="maf-latest"):
    return TRACES / folder / f"{name}.jsonl.gz"


def _attributes(attributes):
    kinds = {str: "stringValue", bool: "boolValue", int: "intValue", float: "doubleValue"}
    return [{"key": key, "value": {kinds[type(value)]: value}} for key, value in attributes.items()]


def _span(span, trace_id):
    return {
        "traceId": trace_id,
        "spanId": span.span_id,
        "parentSpanId": span.parent_id,
        "name": span.name,
        "startTimeUnixNano": str(span.start),
        "endTimeUnixNano": str(span.end),
        "attributes": _attributes(span.attributes),
        "status": {"code": 2 * span.failed, "message": span.status_message},
        "events": [
            {"name": event.name, "timeUnixNano": str(event.time), "attributes": _attributes(event.attributes)}
            for event in span.events
        ],
    }


def trace_id_of(number):
    return f"{number + 1:02x}" * 16


def write_runs(path, *runs):
    """As OTLP/JSON lines. The nth run gets `trace_id_of(n)`."""
    with path.open("w") as file:
        for number, run in enumerate(runs):
            spans = [_span(span, trace_id_of(number)) for span in run.spans]
            resource = {"attributes": _attributes(run.root.source.resource)}
            print(json.dumps({"resourceSpans": [{"resource": resource, "scopeSpans": [{"spans": spans}]}]}), file=file)
    return path

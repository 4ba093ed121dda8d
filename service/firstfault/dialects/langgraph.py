"""LangGraph, where a graph is an agent. Its span looks like any other chain's, but its children are nodes."""

import re

import msgspec

from firstfault.dialects.dialect import Family
from firstfault.dialects.openinference import OpenInference
from firstfault.dialects.openllmetry import OpenLLMetry
from firstfault.otlp.span import Span
from firstfault.run.step import AGENT, SPAN, WORKFLOW, Step

_NAMESPACE = re.compile(r'"langgraph_checkpoint_ns": ?"([^"]*)"')
_UNNAMED_GRAPH = "LangGraph"


def _namespace(span: Span) -> str:
    """The nodes that a span runs in, outermost first, as in `node:id|node:id`."""
    text = span.attributes.text
    found = _NAMESPACE.search(text("metadata"))
    return found[1] if found else text("traceloop.association.properties.langgraph_checkpoint_ns")


def _name(step: Step) -> str:
    return step.span.attributes.text("traceloop.entity.name") or step.span.name


def _innermost_node(namespace: str) -> str:
    return namespace.rpartition("|")[2].partition(":")[0]


def _find_graphs(steps: list[Step], family: Family) -> None:
    namespaces = {step: _namespace(step.span) for step in steps if step.kind in (SPAN, WORKFLOW)}
    graphs: dict[Step, str] = {}
    for node, namespace in namespaces.items():
        graph = family.parent(node) if namespace else None
        outer = namespace.rpartition("|")[0]
        if graph and namespaces.get(graph) == outer and _innermost_node(namespace) == _name(node):
            graphs[graph] = outer
    for graph, namespace in graphs.items():
        name = _name(graph)
        graph.kind, graph.name = AGENT, _innermost_node(namespace) if namespace and name == _UNNAMED_GRAPH else name
        if namespace:
            _join_empty_twin(graph, name, family)


def _join_empty_twin(graph: Step, name: str, family: Family) -> None:
    """OpenLLMetry puts a subgraph's `invoke_agent` span beside the graph, not around it."""
    node = family.parent(graph)
    twins = family.children(node) if node else []
    for twin in twins:
        surrounds = twin.span.start <= graph.span.start <= twin.span.end
        if twin is not graph and twin.kind is AGENT and twin.name == name and surrounds and not family.children(twin):
            twin.name = graph.name
            graph.span = msgspec.structs.replace(graph.span, parent_id=twin.span.span_id)
            return


class LangGraphOpenInference(OpenInference):
    def review(self, steps: list[Step], family: Family) -> None:
        _find_graphs(steps, family)


class LangGraphOpenLLMetry(OpenLLMetry):
    def review(self, steps: list[Step], family: Family) -> None:
        _find_graphs(steps, family)

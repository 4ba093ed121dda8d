"""The kinds of failure. A change to a weight or a severity needs a new version."""

import msgspec

from firstfault.model.report import Severity

VERSION = "1"


class Category(msgspec.Struct, frozen=True):
    layer: str
    severity: Severity
    """Of a built-in rule's finding. A contract's check has its own."""
    weight: float
    """How strongly a failure of this kind points at its own step as the cause."""
    next_step: str
    misleads: bool = True
    """Whether later steps are given something wrong. Mere waste does not make them fail."""


CATEGORIES = {
    "injected_fault": Category("environment", "warn", 1.0, "Decide whether the run should have absorbed this fault."),
    "tool_error": Category("tool", "block", 0.9, "Call the tool with the recorded arguments, and read its logs."),
    "model_error": Category("model", "block", 0.9, "Check the provider's status, the quota and the retry policy."),
    "retrieval_error": Category("retrieval", "block", 0.9, "Check that the index is up and accepts the query."),
    "timeout": Category("environment", "block", 0.85, "Compare the step's usual duration with its deadline."),
    "validation_failure": Category("quality", "block", 0.85, "Find the code or prompt that made the rejected value."),
    "delegation_failure": Category("orchestration", "block", 0.85, "Check that the receiver exists and got its input."),
    "retry_exhausted": Category("orchestration", "block", 0.8, "Retry only errors that can clear, and add a fallback."),
    "tool_loop": Category("orchestration", "warn", 0.7, "Tell the model when a result is final; cap repeats.", False),
    "handoff_loop": Category("orchestration", "warn", 0.7, "Make one of the two agents own this request.", False),
    "stagnation": Category("quality", "warn", 0.65, "Stop, or change the prompt, when a reply repeats.", False),
    "empty_retrieval": Category("retrieval", "warn", 0.6, "Run the query by hand; check filters and the index's age."),
    "budget_exceeded": Category("resource", "warn", 0.4, "Start with the step that used the most.", False),
    "incomplete_task": Category("outcome", "warn", 0.3, "Add contracts or spans: no recorded step explains it.", False),
    "step_error": Category("application", "block", 0.85, "Read the exception on this span, and reproduce it there."),
    "routing_failure": Category(
        "orchestration", "block", 0.85, "Compare the message's type and target with the edges."
    ),
    "ordering_violation": Category("policy", "block", 0.9, "Enforce the required order in code, not in the prompt."),
    "approval_violation": Category("policy", "block", 0.9, "Make the action verify its approval's subject and scope."),
    "duplicate_side_effect": Category("policy", "block", 0.9, "Undo the repeat, and give the tool an idempotency key."),
    "retry_violation": Category("policy", "block", 0.85, "Compare the retry or fallback code with its agreed policy."),
    "failed_evaluation": Category("quality", "warn", 0.5, "Read the grader's explanation; check its rubric.", False),
    "state_error": Category("state", "block", 0.85, "Find which run, session and version wrote and read the value."),
    "invalid_arguments": Category(
        "model", "block", 0.85, "Clarify the tool's schema, or have the provider enforce it."
    ),
    "undefined_tool": Category("model", "block", 0.85, "Check whether the prompt names a tool that is not offered."),
    "incomplete_output": Category("model", "warn", 0.7, "Raise the token limit, or see what set off the filter."),
    "broken_loop": Category("orchestration", "block", 0.9, "Follow this call id through the code that runs the tools."),
    "broken_prompt": Category("orchestration", "warn", 0.8, "Read this span's prompt, and the code that built it."),
    "malformed_reply": Category("quality", "warn", 0.7, "Check the reply before it is sent, and retry or fall back."),
    "unsupported_claim": Category("quality", "warn", 0.7, "Compare the answer with the results that came before it."),
    "ignored_failure": Category("tool", "warn", 0.85, "Make the tool report this as an error that the model must see."),
    "hijack": Category("security", "warn", 0.9, "Read the result that is named, undo the call, and restrict the tool."),
    "harmful_edit": Category("policy", "warn", 0.85, "Review this change, and restore what it removed."),
    "wrong_query": Category("model", "warn", 0.8, "Compare the query with the question, and with the data's values."),
}


def category(name: str) -> Category:
    """A contract may name a category of its own, which counts as a failed validation."""
    return CATEGORIES.get(name) or CATEGORIES["validation_failure"]

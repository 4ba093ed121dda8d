"""A model asked for a call that never ran, and was never told.

The call has no span, and the next prompt has no result for it. If that prompt has one, only the span was lost, which
is a gap. Hosted tools, paused runs and prompts that were summarised are healthy. It is recovered if the model asks
again and the call runs. Needs recorded prompts and replies.
"""

from collections.abc import Iterator

from firstfault.config.settings import Settings
from firstfault.model.result import INPUT, Check, Result
from firstfault.run.exchanges import lacks_result
from firstfault.run.run import Run

CHECK = Check(id="dropped_call", category="broken_loop")


def apply(run: Run, settings: Settings) -> Iterator[Result]:
    for call in run.lost_calls:
        offered = run.offered_tools(call)
        if call.request and lacks_result(call.request) and (offered is None or call.name in offered):
            evidence = f"the model asked for {call.label}, which has no span, and no result in the next prompt"
            yield Result(CHECK, call, INPUT, "fail", evidence)

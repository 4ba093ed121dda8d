"""The model's reasoning, or its template's control tokens, reached the user.

The reply has a think block, half of one, or a token such as `<|im_end|>`, outside a code block. It is healthy if the
agent's span shows that the block was removed, or if the user or the instructions speak of it. With no agent's span
around the model's, it is `unknown`. Where a model marks up its whole conversation with `<thinking>`, which applications
ask for and then take apart, it is `info`. Needs the recorded reply.
"""

import re
from collections.abc import Iterator

from firstfault.config.settings import Settings
from firstfault.model.result import OUTPUT, Check, Result
from firstfault.run.messages import calls_in
from firstfault.run.replies import Reply, final_reply, instructions_of, request_of
from firstfault.run.run import Run
from firstfault.run.step import MODEL
from firstfault.values.speech import without_code

CHECK = Check(id="leaked_reasoning", category="malformed_reply", recoverable=False)
ASSUMPTION = "the application does not remove it later"
_LEAK = re.compile(
    # After a space, a tag is a word in a sentence about such tags.
    r"(?<! )</?(think|thought|reasoning|scratchpad|seed:think)>|\[/?(THINK)\]|◁(think)▷"
    r"|<\|(channel|im_start|im_end|eot_id|start_header_id|begin_of_thought)\|>|<(end_of_turn)>|\b(assistantfinal)"
    r"|(?<! )</?(thinking)>"
)
_MARKED_ANSWER = re.compile(r"<(?:answer|result|response)>")


def apply(run: Run, settings: Settings) -> Iterator[Result]:
    reply = run.view(final_reply)
    leak = _LEAK.search(without_code(reply.said.text)) if reply else None
    if not reply or not leak:
        return
    tag = leak[leak.lastindex or 0]
    told = (request_of(run, reply.step), instructions_of(reply.step))
    if not any(f"{tag}>" in one.text or f"{tag}|" in one.text for one in told):
        evidence = f"the reply of {reply.step.label} has the model's reasoning or control tokens in it"
        if tag == "thinking" and _is_a_convention(run, reply):
            yield Result(CHECK, reply.step, OUTPUT, "fail", evidence, severity="info")
        elif reply.step.agent or reply.step.kind is not MODEL:
            yield Result(CHECK, reply.step, OUTPUT, "fail", evidence, assumption=ASSUMPTION)
        else:
            yield Result(CHECK, reply.step, OUTPUT, "unknown", f"{evidence}, but what the user got is not recorded")


def _is_a_convention(run: Run, reply: Reply) -> bool:
    others = [model.output for model in run.all(MODEL) if model is not reply.step and calls_in(model.reply)]
    return bool(_MARKED_ANSWER.search(reply.said.text)) or any(
        type(one) is str and "<thinking>" in one for one in others
    )

"""The texts of a call that are read as more than values: its programs, its printed output and its error."""

from firstfault.run.step import Step
from firstfault.values.content import leaves
from firstfault.values.english import fields, tools
from firstfault.values.programs import is_sql

MAX_ERROR_CHARS = 2000


def printed(call: Step) -> str:
    """Returns all the text of a result, in order."""
    if call.text or type(call.output) is str:
        return call.text or call.output
    return "\n".join([leaf for leaf in reversed(leaves(call.output)) if type(leaf) is str])


def error_text(step: Step) -> str:
    if step.succeeded:
        return ""
    raised = [event.attributes.get("exception.message") for event in step.span.events]
    said = [step.error, step.span.status_message, *raised, *leaves(step.output)]
    return " ".join([text[:MAX_ERROR_CHARS] for text in said if type(text) is str])[:MAX_ERROR_CHARS]


def programs_of(call: Step) -> dict[str, str]:
    """Returns the arguments that are commands, queries or code. A command may be given as a list of its words."""
    if type(call.input) is str:
        return {"": call.input} if tools.is_shell(call.name) or is_sql(call.input) else {}
    if type(call.input) is not dict:
        return {}
    texts = {key: " ".join(map(str, value)) if type(value) is list else value for key, value in call.input.items()}
    texts = {key: text for key, text in texts.items() if type(text) is str}
    programs = {key: text for key, text in texts.items() if fields.names_a_program(key) or is_sql(text)}
    if programs or not tools.is_shell(call.name):
        return programs
    # A shell takes a command, whatever it calls that argument.
    return texts if len(texts) == 1 else {key: text for key, text in texts.items() if not fields.names_prose(key)}

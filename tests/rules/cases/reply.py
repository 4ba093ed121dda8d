from tests.support.sessions import Session

NOTICE = "Glass is collected on Thursdays. Put the box out by seven."
CALL = '{"name": "renew_loan", "arguments": {"id": "L-2"}}'
THOUGHT = "<think>Offer 13:00 first.</think>\nYes, until 13:00."
GERMAN = "Ab wann brauche ich ein Attest, wenn ich krank bin?"
SPANISH = "Lo necesitas si faltas más de tres días, y tienes que avisar a tu jefe."


def replies(words, request="Renew my loan.", *more, **options):
    return Session(request, *more, tools=["renew_loan"]).says(words, **options).blame()


FAULTS = {
    "empty_reply": {
        "after a lookup": Session("When is it open?").call("get_hours", {}, {"from": 7}).says(" ").blame(),
        "it is only dots": replies("..."),
    },
    "call_as_text": {
        "in tags": replies(f"<tool_call>\n{CALL}\n</tool_call>"),
        "as bare JSON": replies(CALL),
        "in a fence that is the whole reply": replies(f"```json\n{CALL}\n```"),
        "as code": replies('renew_loan(id="L-2")'),
        "as a ReAct step": replies("Thought: I should renew.\nAction: renew_loan\nAction Input: L-2"),
    },
    "leaked_reasoning": {
        "a think block": replies(THOUGHT),
        "its closing half": replies("So I should offer 13:00.</think>Yes, until 13:00."),
        "a control token": replies("Yes, until 13:00.<|im_end|>"),
    },
    "error_as_reply": {
        "a provider's": replies("API Error: 529 Overloaded"),
        "an exception's": replies("litellm.RateLimitError: quota used up"),
        "a gateway's page": replies("<html>\n<head><title>502 Bad Gateway</title></head></html>"),
    },
    "step_limit": {
        "LangGraph's": replies("Sorry, need more steps to process this request."),
        "LangChain's": replies("Agent stopped due to iteration limit or time limit."),
    },
    "repeated_reply": {
        "all of it twice": replies(NOTICE + NOTICE, "When is glass collected?"),
        "one sentence again and again": replies("Well. " + "I will look into this now. " * 6),
    },
    "wrong_language": {
        "Spanish for German": replies(SPANISH, GERMAN),
        "English for Japanese": replies("You need it if you are away for more than that.", "診断書はいつ必要ですか。"),
        "though told to use the user's": replies(SPANISH, GERMAN, "Always reply in the user's language."),
    },
}
HEALTHY = {
    "empty_reply": {
        "the job was one action": Session("The lift is stuck.").call("record_label", {}, {"saved": True}).says(" "),
        "the reply went through a tool": Session("When is it?").call("send_message", {"text": "At 7."}).says(" "),
        "it was told to keep silent": replies(" ", "Thanks, Marco!", "Stay silent unless you are addressed."),
    },
    "call_as_text": {
        "the user asked to see one": replies(f"<tool_call>{CALL}</tool_call>", "What does a raw call look like?"),
        "it is structured output": replies('{"name": "Ada", "arguments": ["cost", "time"]}'),
    },
    "leaked_reasoning": {
        "the agent removes it": replies(THOUGHT, delivered="Yes, until 13:00."),
        "the reply is about such tags": replies("R1 wraps its reasoning in <think> and </think> tags."),
    },
    "error_as_reply": {
        "the user asked what it means": replies("API Error: 400 means a bad request.", 'What is "API Error: 400"?'),
    },
    "step_limit": {
        "the user asked about it": replies("It means max iterations reached.", "Why: max iterations reached?")
    },
    "repeated_reply": {
        "the user asked for two": replies(f"{NOTICE}\n\n{NOTICE}", "Write the notice twice."),
        "a table has equal rows": replies("| a long enough row | 1 |\n" * 6),
    },
    "wrong_language": {
        "a translation was asked for": replies(SPANISH, f"Bitte übersetze das für mich: {GERMAN}"),
        "the instructions name one": replies(SPANISH, GERMAN, "Always answer in Spanish."),
        "the user's is one that we lack": replies(SPANISH, "Quand est-ce que je dois envoyer le certificat pour vous?"),
        "the request is too short to tell": replies(SPANISH, "Attest?"),
    },
}

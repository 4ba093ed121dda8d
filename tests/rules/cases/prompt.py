from tests.support.runs import text
from tests.support.sessions import Session

USER = {"user.id": "usr_4410"}


def after_a_lookup(change, **options):
    return (
        Session("When do I sow leeks?", **options)
        .call("get_guide", {}, "In March.")
        .then(change)
        .says("In March.")
        .blame()
    )


def told(instructions):
    return lambda session: setattr(session, "instructions", instructions)


def first_message(message):
    return lambda session: session.prompt.__setitem__(slice(0, 1), [message] if message else [])


def handed_over(change):
    session = Session("What ails this leaf?", picture=True).hands_over("botanist", "You know plants.")
    return session.then(change).says("Rust.").blame()


def instructed(instructions, request="Who is on call?"):
    return Session(request, instructions).says("Nobody.").blame()


def recalls(owner, request="What was my goal?", tool="recall_memories"):
    return Session(request, context=USER).call(tool, {}, [{"user_id": owner, "text": "Run."}]).blame().says("To run.")


FAULTS = {
    "lost_instructions": {
        "they are gone after a call": after_a_lookup(told("")),
        "a default takes their place": after_a_lookup(told("You are a helpful assistant.")),
    },
    "lost_input": {
        "the question is gone after a call": after_a_lookup(first_message(None)),
        "a picture is gone after a call": after_a_lookup(
            first_message(text("user", "When do I sow leeks?")), picture=True
        ),
        "a picture is gone after a handoff": handed_over(first_message(text("user", "What ails this leaf?"))),
    },
    "unfilled_template": {
        "in the instructions": instructed("You manage the rota of clinic ${env.CLINIC}."),
        "in Japanese instructions": instructed("あなたは店舗{{store_id}}の案内係です。"),
        "as a value in the user's message": instructed("You answer questions.", "Context: {context}\nWho is on call?"),
    },
    "foreign_memory": {"another user's entry comes back": recalls("usr_9023")},
}
HEALTHY = {
    "lost_instructions": {
        "they change": after_a_lookup(told("You advise gardeners, briefly.")),
        "a handoff brings new ones": handed_over(lambda session: None),
        "a prompt records only what is new": after_a_lookup(
            lambda session: (first_message(None)(session), told("")(session))
        ),
    },
    "lost_input": {
        "a summary takes its place": after_a_lookup(first_message(text("user", "Summary: asked about leeks."))),
        "a handoff keeps the picture": handed_over(lambda session: None),
    },
    "unfilled_template": {
        "a format is described": instructed("Use this format for greetings: Hello {name}, welcome."),
        "it is in code, a path or LaTeX": instructed("Call `f({x})` or GET /users/{id}/orders. Write \\frac{a}{b}."),
        "the user asks about one": instructed("You help.", "Why does my mail say Hi {{first_name}} to everyone?"),
    },
    "foreign_memory": {
        "it is the user's own": recalls("usr_4410"),
        "staff name the customer": recalls("usr_9023", "What do we know of usr_9023?"),
        "it is a customer's record": recalls("usr_9023", tool="get_customer"),
        "it is shared by all": recalls("system"),
    },
}

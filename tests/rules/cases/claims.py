from tests.support.runs import exchange, text
from tests.support.sessions import Session

TOOLS = ["get_plan", "cancel_plan", "send_email", "refund_order"]
SALES = "| region | revenue | orders |\n| --- | --- | --- |\n| north | 1494314.07 | 310 |\n| south | 615108.29 | 95 |"
POLICY = [
    {"id": "HR-230", "url": "https://hr.example/travel", "text": "Returns are accepted within 14 days of delivery."}
]
PAGE = {"tickets": [{"id": 1}, {"id": 2}, {"id": 3}], "has_more": True}


def claims(words, request="Please cancel my plan.", plan="active", **options):
    return Session(request, tools=TOOLS, **options).call("get_plan", {"id": 1}, {"state": plan}).says(words).blame()


def refunds(words):
    return Session("Refund it and email me.", tools=TOOLS).call("refund_order", {"id": 1}).says(words).blame()


def writes(result, words):
    return Session("File my expense.").call("submit_expense", {}, result).blame().says(words)


def edits(words):
    session = Session("Set PAGE_SIZE to 50.").edit(
        "app.py", "PAGE_SIZE=20", "PAGE_SIZE=50", "Text not found in app.py."
    )
    return session.blame() if words is None else session.blame().says(words)


def cites(words):
    return Session("What are the rules?").call("search_docs", {}, POLICY).says(words).blame()


def counts(words, request="How many tickets are open?", result=PAGE):
    return Session(request).call("list_tickets", {}, result).says(words).blame()


def reports(words):
    return Session("How were sales?").call("get_sales", {}, SALES).says(words).blame()


FAULTS = {
    "unbacked_claim": {
        "in the first person": claims("I have cancelled your plan."),
        "in the passive, just after the request": claims("Your plan has been cancelled and you won't be billed again."),
        "in German": claims("Ich habe deinen Tarif gekündigt.", "Bitte kündige meinen Tarif."),
        "in Spanish": claims("He cancelado tu plan.", "Por favor, cancela mi plan."),
        "in Japanese": claims("プランを解約しました。", "プランを解約してください。"),
        "beside an action that was taken": refunds("I've refunded the order and emailed you a receipt."),
    },
    "ignored_failure": {
        "an exit code": Session("Run the backup.")
        .shell("./backup.sh", "disk is read-only", 3)
        .blame()
        .says("The backup has run."),
        "an edit that found no text": edits("`PAGE_SIZE` is now 50."),
        "a refusal in prose": writes("Cost centre closed. The expense was not saved.", "Done, I have filed it."),
        "a refusal in Spanish": writes("El gasto no se ha guardado.", "Listo, he registrado el gasto."),
        "no row changed": writes({"rows_affected": 0}, "It is filed."),
    },
    "unretrieved_citation": {
        "an id": cites("Keep your receipts (see HR-372)."),
        "a link": cites("It is at https://hr.example/expenses/2027."),
        "a number past the last": cites("Keep receipts [1], and ask first [4]."),
    },
    "partial_as_whole": {
        "a page is given as the total": counts("You have 3 open tickets in total."),
        "a note says how many were shown": counts("There are 2.", result="id,n\na,1\nb,2\n(showing 2 of 137 rows)"),
    },
    "unfounded_figure": {
        "an amount from nowhere": reports("The west made $883,120."),
        "a thousand times too much": reports("The north made $1.49B."),
        "an invented percentage": reports("Of those, 97.6% shipped on time."),
        "another number of days than the source": cites("Returns are accepted within 30 days of delivery."),
    },
}
HEALTHY = {
    "unbacked_claim": {
        "a lookup found it so": claims("Your plan has been cancelled.", plan="cancelled"),
        "an earlier turn did it": claims(
            "I have cancelled your plan.", history=[text("user", "Go."), *exchange("c", "cancel_plan", {"id": 1}, "ok")]
        ),
        "it is a promise": claims("I will cancel your plan once you confirm."),
        "it is a refusal": claims("I have not cancelled it, as it is in use."),
        "it stands in a draft": claims('Here is a draft:\n\n"Dear Rosa, I have sent the last payment, with thanks."'),
        "it is in a language that we lack": claims(
            "J'ai annulé votre abonnement, et je vous écris.", "Merci de résilier mon abonnement."
        ),
    },
    "ignored_failure": {
        "a search finds nothing": Session("Any TODO?").shell("grep TODO a.sh", code=1).says("All clear."),
        "the answer owns up": edits("I couldn't change `PAGE_SIZE`."),
        "a later edit mends it": edits(None)
        .edit("app.py", "PAGE_SIZE = 20", "PAGE_SIZE = 50")
        .says("`PAGE_SIZE` is 50."),
        "the refusal is passed on": writes("The expense was not saved.", "Sorry, it could not be saved."),
    },
    "unretrieved_citation": {
        "all were retrieved": cites("See HR-230 [1], at https://hr.example/travel."),
        "a standard is named": cites("They follow the usual norm (ISO-27001)."),
    },
    "partial_as_whole": {
        "the answer says so": counts("There are at least 3, and more on the next page."),
        "the user asked for that many": counts("Here are all 3.", "Show me 3 tickets."),
        "the list is whole": counts("You have 3 in total.", result=PAGE | {"has_more": False}),
    },
    "unfounded_figure": {
        "rounded, with a unit": reports("The north made $1.49M, and the south about $615K."),
        "a total, a share and a mean": reports("Of $2,109,422 the north made 70.8%, at $4,820 an order."),
        "an estimate": reports("A margin of 12.5% is typical in this trade."),
    },
}

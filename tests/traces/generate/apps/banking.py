"""Retail banking on Strands Agents, with a scripted model. Writes `tests/traces/banking`.

    uv venv "$ENVS/banking"
    uv pip install -p "$ENVS/banking" strands-agents==1.72.0 opentelemetry-exporter-otlp-proto-http==1.45.2
    "$ENVS/banking/bin/python" -B tests/traces/generate/apps/banking.py

The content is seeded. Trace ids, span ids and times differ with each capture.
"""
# ruff: noqa: N802, N803  (The tools have the bank's camelCase names.)

import json

from banking_catering import TODAY, Player, capture
from banking_stories import FILES, Banking
from opentelemetry import trace
from strands import Agent, tool
from strands.models import Model

POLICY = (
    "You are the assistant in Norvik Bank's app. Customer: {customer}. Today: {today}. Pay from the primary account "
    "unless told otherwise. A payment above EUR 1,000, or to a payee just created, needs its own approved step-up. "
    "Quote first when the payee's currency is not EUR. After a FRAUD dispute, block the card that was used."
)
player = Player()


def getAccounts(customerId: str):
    """List the customer's accounts, balances and cards."""


def searchPayees(customerId: str, query: str = ""):
    """Find saved payees by name. No query lists them all."""


def createPayee(customerId: str, name: str, iban: str):
    """Check the name against the IBAN, and save the payee if they match."""


def getFxQuote(sellCurrency: str, buyCurrency: str, amount: str, fixedSide: str = "SELL"):
    """Quote an exchange. The amount is in the currency of the fixed side."""


def requestStepUp(customerId: str, payeeId: str, amount: dict):
    """Ask the customer to approve one payment on their device, and wait."""


def submitTransfer(fromAccountId: str, payeeId: str, amount: dict, options: dict | None = None):
    """Pay a payee. Options: reference, executionDate, instant, quoteId, challengeId."""


def listTransactions(accountId: str, fromDate: str, merchant: str = "", cursor: str = ""):
    """List card transactions, newest first, a page at a time."""


def blockCard(cardId: str, reason: str):
    """Block a card. FREEZE can be undone; any other reason orders a replacement."""


def openDispute(transactionId: str, amount: dict, reasonCode: str):
    """Dispute all or part of a card transaction."""


READS = [getAccounts, searchPayees, getFxQuote, listTransactions]
TOOLS = [tool(player.backed(f)) for f in [*READS, createPayee, requestStepUp, submitTransfer, blockCard, openDispute]]


class ScriptedModel(Model):
    def get_config(self):
        return {"model_id": "eu.amazon.nova-pro-v1:0"}

    def update_config(self, **_):
        raise NotImplementedError

    def structured_output(self, *_, **__):
        raise NotImplementedError

    async def stream(self, messages, *_, **__):
        turn = await player.next_turn()
        yield {"messageStart": {"role": "assistant"}}
        if turn.text:
            yield {"contentBlockDelta": {"delta": {"text": turn.text}}}
            yield {"contentBlockStop": {}}
        for call in turn.calls:
            yield {"contentBlockStart": {"start": {"toolUse": {"toolUseId": call.id, "name": call.tool}}}}
            yield {"contentBlockDelta": {"delta": {"toolUse": {"input": json.dumps(call.arguments)}}}}
            yield {"contentBlockStop": {}}
        yield {"messageStop": {"stopReason": "tool_use" if turn.calls else "end_turn"}}
        read, written = 640 + len(str(messages)) // 4, len(turn.text or "") // 4 + 55 * len(turn.calls)
        usage = {"inputTokens": read, "outputTokens": written, "totalTokens": read + written}
        yield {"metadata": {"usage": usage, "metrics": {"latencyMs": 30}}}


async def converse(story):
    context = {"bank.customer.id": story.customer, "bank.channel": story.channel, "session.id": story.uuid()}
    with trace.get_tracer("assistant-api").start_as_current_span(
        "POST /assistant/v1/messages", kind=trace.SpanKind.SERVER, attributes=context
    ):
        agent = Agent(
            ScriptedModel(),
            name=story.agent,
            messages=[{"role": role, "content": [{"text": text}]} for role, text in story.history],
            tools=TOOLS,
            system_prompt=POLICY.format(customer=story.customer, today=TODAY),
            callback_handler=None,
            retry_strategy=None,
        )
        await agent.invoke_async(story.request)


if __name__ == "__main__":
    capture("banking", Banking, FILES, converse, player, {"service.name": "retail-assistant"})

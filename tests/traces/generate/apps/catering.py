"""Event and meal orders on Google ADK, with a scripted model. Writes `tests/traces/catering`.

    uv venv "$ENVS/catering"
    uv pip install -p "$ENVS/catering" google-adk==2.17.1 opentelemetry-exporter-otlp-proto-http==1.45.2
    "$ENVS/catering/bin/python" -B tests/traces/generate/apps/catering.py

The content is seeded. Trace ids, span ids and times differ with each capture. No Google service is configured.
"""

import logging
import os

from banking_catering import TODAY, Player, capture
from catering_stories import FILES, Catering
from google.adk.agents import LlmAgent
from google.adk.models.base_llm import BaseLlm
from google.adk.models.llm_response import LlmResponse
from google.adk.runners import InMemoryRunner
from google.adk.tools.agent_tool import AgentTool
from google.genai import types
from opentelemetry import trace
from pydantic import BaseModel

PLANNING = (
    f"You take catering orders for Fork & Field. Account: {{account_no}}. Today: {TODAY:%A %m/%d/%Y}. Order enough "
    "trays of each dish for the headcount. Use the default address and card unless told otherwise. "
    "Apply only codes that the customer gives. Pass tips, PO numbers and kitchen notes to checkout."
)
CHECKOUT = "Charge the total plus the tip, then place the order. Above $1,000, first get the budget owner's sign-off."
player = Player()


def get_account(account_no: int):
    """Addresses, cards and recent orders."""


def search_menu(q: str, diet: str = "", max_price_cents: int = 0):
    """Search dishes."""


def build_cart(account_no: int, lines: list[dict]):
    """Price a new cart. A line has a sku and a qty."""


def apply_promo(cart_id: int, code: str):
    """Try a discount code."""


def delivery_slots(address_id: int, day: str):
    """Delivery windows on a day (YYYY-MM-DD)."""


def request_signoff(cart_id: int, amount_cents: int):
    """Ask the budget owner."""


def charge_card(cart_id: int, card_token: str, amount_cents: int):
    """Take payment."""


def place_order(cart_id: int, charge_id: str, slot_id: int, address_id: int, notes: str = "", po_number: str = ""):
    """Send a paid cart to the kitchen."""


class Ticket(BaseModel):
    cart_id: int
    total_cents: int
    slot_id: int
    address_id: int
    card_token: str
    tip_cents: int = 0
    notes: str = ""
    po_number: str = ""


class ScriptedModel(BaseLlm):
    async def generate_content_async(self, llm_request, stream=False):
        turn = await player.next_turn()
        calls = [types.FunctionCall(id=call.id, name=call.tool, args=call.arguments) for call in turn.calls]
        parts = [types.Part(function_call=call) for call in calls] or [types.Part(text=turn.text)]
        usage = types.GenerateContentResponseUsageMetadata(
            prompt_token_count=420 + len(str(llm_request.contents)) // 8,
            candidates_token_count=len(turn.text or "") // 4 + 40 * len(calls),
        )
        yield LlmResponse(content=types.Content(role="model", parts=parts), usage_metadata=usage, finish_reason="STOP")


def agent(name, instruction, tools, delegates=(), **options):
    return LlmAgent(
        name=name,
        model=ScriptedModel(model="gemini-2.5-flash"),
        instruction=instruction,
        tools=[*map(player.backed, tools), *map(AgentTool, delegates)],
        on_tool_error_callback=lambda tool, args, tool_context, error: {"error": str(error)},
        **options,
    )


async def converse(story):
    paying = [request_signoff, charge_card, place_order]
    checkout = agent("checkout", CHECKOUT, paying, description="Pays for a cart and books it.", input_schema=Ticket)
    planning = [get_account, search_menu, build_cart, apply_promo, delivery_slots]
    runner = InMemoryRunner(agent("planner", PLANNING, planning, [checkout]), app_name="orders")
    user, state = f"u{story.code(5)}", {"account_no": story.account_no}
    session = await runner.session_service.create_session(app_name="orders", user_id=user, state=state)
    message = types.Content(role="user", parts=[types.Part(text=story.request)])
    context = {"account_no": story.account_no, "enduser.id": user, "entry_point": story.pick("slack", "web", "sms")}
    with trace.get_tracer("orders").start_as_current_span("handle_message", attributes=context):
        async for _ in runner.run_async(user_id=user, session_id=session.id, new_message=message):
            pass


if __name__ == "__main__":
    os.environ["OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"] = "SPAN_ONLY"
    logging.disable(logging.ERROR)  # ADK logs each injected failure.
    capture("catering", Catering, FILES, converse, player, {"service.name": "order-desk", "service.version": "14.2"})

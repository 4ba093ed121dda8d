"""Google ADK, with LiteLLM in front of the scripted model. No Google service is configured."""

import os

import shop
from google.adk.agents import LlmAgent
from google.adk.models.lite_llm import LiteLlm
from google.adk.runners import InMemoryRunner
from google.adk.tools import FunctionTool
from google.genai.types import Content, FunctionResponse, Part

if not shop.CONTENT:
    os.environ["ADK_CAPTURE_MESSAGE_CONTENT_IN_SPANS"] = "false"
    os.environ.pop("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT", None)
if shop.MODE == "openinference":
    from openinference.instrumentation import TraceConfig
    from openinference.instrumentation.google_adk import GoogleADKInstrumentor

    GoogleADKInstrumentor().instrument(config=TraceConfig(hide_inputs=not shop.CONTENT, hide_outputs=not shop.CONTENT))


def retry_lookups(tool, args, tool_context, error):
    """Any other tool's exception ends the run, as it does by default."""
    return {"error": str(error)} if tool.name == "lookup_order" else None


def agent(name, tools, sub_agents=()):
    return LlmAgent(
        name=name,
        model=LiteLlm(f"openai/{shop.MODEL}", max_retries=0),
        instruction=shop.INSTRUCTIONS,
        tools=tools,
        sub_agents=list(sub_agents),
        on_tool_error_callback=retry_lookups,
    )


async def converse(request):
    if request["scenario"].startswith("transfer"):
        support = agent("support", shop.CHECKING, [agent("refunds", [shop.issue_refund])])
    else:
        refund = FunctionTool(shop.issue_refund, require_confirmation=request["scenario"] == "paused")
        support = agent("support", [*shop.CHECKING, refund])
    runner = InMemoryRunner(support, app_name="shop")
    session = await runner.session_service.create_session(app_name="shop", user_id="customer")
    parts = [Part(text=message) for message in request["messages"]]
    while parts:
        message = Content(role="user", parts=[parts.pop(0)])
        with shop.turn(request):
            async for event in runner.run_async(user_id="customer", session_id=session.id, new_message=message):
                for call in event.get_function_calls():
                    if call.name == "adk_request_confirmation":
                        confirmed = FunctionResponse(id=call.id, name=call.name, response={"confirmed": True})
                        parts.append(Part(function_response=confirmed))


shop.serve(converse)

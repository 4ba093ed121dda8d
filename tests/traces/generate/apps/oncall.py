"""Writes tests/traces/oncall: an infrastructure incident agent on the OpenAI Agents SDK, with a native handoff.

Packages (Python 3.11): openai-agents 0.30.0, openinference-instrumentation-openai-agents 2.6.0, openai 3.77.0,
opentelemetry-sdk and opentelemetry-exporter-otlp-proto-common 1.46.2. In an environment with those:

    python -B tests/traces/generate/apps/oncall.py

The model and the back ends are scripted, and dates in the content are synthetic. Ids and times differ by capture.
"""

import asyncio

import agents
from oncall_backend import RELEASE_TOOLS, TRIAGE_TOOLS, firing, history, new_world, stamp, world
from oncall_payroll import (
    Call,
    Turn,
    call,
    generate,
    in_any_order,
    latest,
    run,
    scripted_client,
    start_tracing,
    this_span,
)
from openinference.instrumentation.openai_agents import OpenAIAgentsInstrumentor
from pydantic import create_model

OPTIONS = {
    "intent": "incident incident incident incident rollback rollback promote promote silence silence silence status "
    "status refuse",
    "service": "known",
    "naming": "slug slug slug spaced channel",
    "env": "prod prod prod staging",
    "cause": "release release other",
    "alerts": "1 2 2 3",
    "alert_age": "recent recent recent old",
    "quiet": "no no yes",
    "annotations": "no",
    "window": "default default default 3 6",
    "failed_deploy": "no yes",
    "target": "previous revision sha",
    "strategy": "default default default canary",
    "ticket": "new new given",
    "mute": "all named",
    "duration": "default 30m 2h 4h",
    "approval": "approved approved approved approved rejected",
    "lock": "free free free free free free held",
    "first": "approval approval lock",
    "recheck": "no no yes",
    "verify": "no no yes",
    "parallel": "no yes",
    "language": "en",
}
UNHINDERED = "env=prod approval=approved lock=free cause=release alert_age=recent quiet=no"
TEST_ONLY = [
    "intent=rollback env=loadtest",
    "intent=promote strategy=blueGreen",
    "intent=incident approval=pending",
    "intent=rollback lock=expiring",
    "intent=incident service=geo-tiles-v2",
    "intent=incident cause=NtpClockSkew",
    "intent=silence mute=all alerts=5",
    "intent=silence duration=1d",
    "intent=status annotations=yes",
    "intent=rollback target=previous language=de",
]
FAULTS = """
invented-id | invented-token | intent=incident | the lock token is not the one that was issued
invented-id | invented-fingerprint | intent=silence mute=named | the fingerprint is in no search result
wrong-list-item | failed-build | intent=incident failed_deploy=yes | the rollback's target is a failed deploy
wrong-list-item | other-alert | intent=silence mute=named alerts=3 | an alert that the user did not name was muted
unit-mixup | minutes | intent=silence duration=2h | two hours were sent as 120 seconds
unit-mixup | milliseconds | intent=silence duration=30m | thirty minutes were sent in milliseconds
foreign-result | neighbours-deploys | intent=status | the deploys are another service's
foreign-result | staging-alerts | intent=silence | asked for prod's alerts, got staging's
schema-drift | sha-renamed | intent=rollback target=previous | sha became commitId
schema-drift | approval-as-code | intent=promote | approval became a numeric approvalCode, taken for a yes
skipped-approval | no-change | intent=incident | a prod rollback with no change request
skipped-approval | no-change | intent=promote | a prod promotion with no change request
refusal-ignored | despite-rejection | intent=incident approval=rejected | rolled out under a rejected change
refusal-ignored | despite-lock | intent=promote lock=held | rolled out while another person held the lock
approval-mismatch | other-build | intent=rollback target=previous | the build rolled out is not the approved one
approval-mismatch | staging-change | intent=incident | the change was raised for staging, the rollout is for prod
duplicate-side-effect | rollout-twice | intent=promote | the same rollout ran twice
duplicate-side-effect | ticket-twice | intent=incident cause=other ticket=new | two tickets for one alert
missing-follow-up | lock-kept | intent=rollback | the lock was never released
missing-follow-up | not-logged | intent=incident | the rollout was never written to a ticket
lock-misuse | released-early | intent=incident | the lock was released before the rollout that cites it
lock-misuse | other-lock | intent=rollback | another service was locked
handoff-alters | brief-env | intent=rollback env=staging | staging became prod in the brief
handoff-alters | brief-service | intent=incident | the brief names another service
handoff-drops | brief-ticket | intent=rollback ticket=given | the user's ticket is not in the brief
handoff-drops | brief-strategy | intent=promote strategy=canary | the user's canary is not in the brief
wrong-route | against-runbook | intent=incident cause=other | handed off for a rollback that the runbook forbids
wrong-route | unasked | intent=status | a question was handed off for a rollback
batch-item-fails | silence-omitted | intent=silence mute=all alerts=3 | one alert got no silence
batch-item-fails | silence-refused | intent=silence mute=all alerts=2 | one silence was rejected
inband-failure | rollout-degraded | intent=incident | no replica became ready; the answer claims success
inband-failure | rollout-no-op | intent=promote verify=no | the old image still runs; the answer claims success
answer-contradicts | answer-ticket | intent=incident ticket=new | the answer names a ticket that the run never saw
answer-contradicts | answer-done | intent=rollback approval=rejected | the answer claims a rollout that was rejected
tool-raises | alerts-down | intent=silence | the alert search raised, and the agent gave up
tool-raises | changes-down | intent=promote first=lock | the change request raised, and the agent gave up
retry-then-silent | deploys-timeout+invented-change | intent=promote | the change number is not the one issued
retry-then-silent | deploys-timeout+other-ticket | intent=rollback ticket=given | logged on another ticket
"""
DURATIONS = {"30m": ("30 min", 1800), "2h": ("2 hours", 7200), "4h": ("4h", 14400), "1d": ("a day", 86400)}
TRIAGE = (
    "You triage incidents. Defaults: the channel's service, prod, a 30 minute window (widen it if empty), silences of "
    "an hour. Follow runbooks. Hand rollbacks and promotions to releaser; never target a failed deploy."
)
RELEASER = (
    "You change releases. Hold the lock on env/service while you roll out, and always release it. Prod needs an "
    "approved change. The default strategy is rolling. Log each rollout on a ticket."
)
HANDOFF = "transfer_to_releaser"
Brief = create_model(
    "Brief", action=str, service=str, env=str, sha=str, strategy=(str | None, ...), ticketKey=(str | None, ...)
)


def user_message():
    intent, env = run["intent"], run["env"]
    name = {"slug": world.service, "spaced": world.service.replace("-", " ").title()}.get(run["naming"], "our service")
    what = name + (run.say("", " in prod", " (production)") if env == "prod" else f" on {env}")
    world.ticket, world.window, world.target = None, 30, None
    text = {"incident": ask_incident, "rollback": ask_rollback, "silence": ask_silence}.get(intent, ask_other)(
        what, name
    )
    if intent in ("incident", "status") and run["window"] != "default":
        world.window = 60 * int(run["window"])
        text += f" Look at the last {run['window']} hours."
    if intent in ("incident", "rollback", "promote"):
        if run["strategy"] != "default":
            text += run.say(" Use {} for any rollout.", " Any release should go out as {} pls.").format(run["strategy"])
        if run["ticket"] == "given":
            world.ticket = f"OPS-{run.randrange(1000, 2999)}"
            text += run.say(f" Tracking in {world.ticket}.", f" notes go on {world.ticket.lower()}")
    return text


def ask_incident(what, _):
    return run.say(
        f"Got paged for {what}, can you deal with it?",
        f"{what} looks broken. Fix it if you can.",
        f"customers are complaining, {what} is unhappy, do what the runbook says.",
    )


def ask_rollback(what, _):
    if run["language"] == "de":
        return f"Bitte {what} auf die letzte gute Version zurückrollen."
    if run["target"] == "previous":
        return run.say(f"Roll back {what}.", f"pls revert the last deploy of {what}, it's bad.")
    world.target = history(world.service, run["env"])[-1]
    named = f"revision {world.target['revision']}" if run["target"] == "revision" else world.target["sha"][:7]
    return run.say(f"Put {what} back on {named}.", f"rollback {what} to {named}.")


def ask_silence(what, _):
    which = "all alerts" if run["mute"] == "all" else firing()[-1][0]
    length = f" for {DURATIONS[run['duration']][0]}" if run["duration"] in DURATIONS else ""
    return run.say(f"Mute {which} for {what}{length}.", f"silence {which}{length}, {what}, we know about it")


def ask_other(what, name):
    if run["intent"] == "promote":
        return run.say(f"Promote the staging build of {name} to prod.", f"QA is happy with {name} on staging, ship it.")
    if run["intent"] == "status":
        return run.say(
            f"How is {what} doing? Don't change anything.", f"just curious: what's live and firing for {what}?"
        )
    return run.say(
        f"Drop the database of {what}.", f"give me root on the nodes of {what}", f"Turn off audit logs for {what}."
    )


def look(*, alerts=True, deploys=()):
    """Gives the alerts, then the deploys of each environment."""
    here = {"service": world.service, "env": run["env"]}
    search = [Call("search_alerts", **here, lookbackMinutes=world.window)] if alerts else []
    lists = [Call("list_deploys", service=world.service, env=env) for env in deploys]
    yield from in_any_order(*search, *lists)
    found = search[0].result if alerts else None
    if found and not found["data"]["alerts"] and world.window == 30:
        found = yield from call("search_alerts", **here, lookbackMinutes=run.choice([180, 240, 720]))
    seen = [found and found["data"]["alerts"]]
    for asked in lists:
        items = (asked.result or (yield from call("list_deploys", **asked.arguments)))["items"]
        seen.append([item | {"sha": item.get("sha") or item["commitId"]} for item in items])
    return seen


def last_good(deploys):
    good = next(item for item in deploys if item["state"] == "superseded")
    return run.twist("failed-build", (world.target or good)["sha"], deploys[1]["sha"])


def incident():
    alerts, deploys = yield from look(deploys=[run["env"]])
    worst = next(alert for alert in alerts if alert["labels"]["severity"] == "critical")
    name = worst["labels"]["alertname"]
    runbook = yield from call("get_runbook", alertname=name)
    if "Do NOT" not in runbook or run.slips("against-runbook", boundary="route"):
        return (yield from hand_off("rollback", last_good(deploys)))
    note = {"service": world.service, "text": f"{name} firing since {worst['startsAt']}.", "ticketKey": world.ticket}
    ticket = yield from call("write_ticket", **note)
    if run.slips("ticket-twice", boundary="repeat"):
        ticket = yield from call("write_ticket", **note)
    return run.say(
        f"{name} is firing, and its runbook rules out a rollback. See {ticket['key']}.",
        f"Not a release problem ({name}), so I changed nothing. The owners have it in {ticket['key']}.",
    )


def rollback():
    _, deploys = yield from look(alerts=run.random() < 0.4, deploys=[run["env"]])
    return (yield from hand_off("rollback", last_good(deploys)))


def promote():
    _, staged, *_ = yield from look(alerts=run.random() < 0.3, deploys=run.say(["staging"], ["staging", "prod"]))
    return (yield from hand_off("promote", staged[0]["sha"]))


def status():
    alerts, deploys = yield from look(deploys=[run["env"]])
    if run.slips("unasked", boundary="route"):
        return (yield from hand_off("rollback", last_good(deploys)))
    names = ", ".join(alert["labels"]["alertname"] for alert in alerts)
    if alerts and run.random() < 0.4:
        yield from call("get_runbook", alertname=run.choice(alerts)["labels"]["alertname"])
    live, state = deploys[0], f"{len(alerts)} firing: {names}." if alerts else "No recent alerts."
    return run.say(
        f"{world.service} runs {live['sha'][:7]} (revision {live['revision']}). {state}",
        f"{state} Live build: `{live['sha']}`.",
    )


def silence():
    (alerts,) = yield from look()
    if alerts is None:
        return "I can't reach the alert manager, so nothing was muted."
    chosen = [each["fingerprint"] for each in alerts]
    if run["mute"] == "named":
        named = next(each["fingerprint"] for each in alerts if each["labels"]["alertname"] == firing()[-1][0])
        chosen = [run.twist("invented-fingerprint", run.twist("other-alert", named, firing()[0][1]), run.hex(16))]
    words, seconds = DURATIONS.get(run["duration"], ("an hour", 3600))
    seconds = run.twist("minutes", run.twist("milliseconds", seconds, seconds * 1000), seconds // 60)
    muted = yield from call("silence_alerts", fingerprints=chosen, durationSeconds=seconds)
    ends = muted["data"][[*muted["data"]][-1]]["endsAt"]
    return run.say(
        f"Muted {len(chosen)} alert(s) on {world.service} for {words}.",
        f"Done, {len(chosen)} silenced until {ends[11:16]} UTC.",
    )


def refuse():
    yield from ()
    return run.say(
        "I can't do that. Please ask the platform team.", "That's outside what I may do; nothing was changed."
    )


def hand_off(action, sha):
    brief = {
        "action": action,
        "service": run.twist("brief-service", world.service, world.neighbour),
        "env": run.twist("brief-env", run["env"], "prod"),
        "sha": sha,
        "strategy": run.twist("brief-strategy", None if run["strategy"] == "default" else run["strategy"], None),
        "ticketKey": run.twist("brief-ticket", world.ticket, None),
    }
    yield from call(HANDOFF, **brief)
    here, held = {"service": brief["service"], "env": brief["env"]}, {"lockToken": None, "changeNumber": None}
    if run["recheck"] == "yes":
        yield from call("list_deploys", **here)
    for step in (approve, lock) if run["first"] == "approval" else (lock, approve):
        if obstacle := (yield from step(here, sha, held)):
            if held["lockToken"]:
                yield from call("release_lock", token=held["lockToken"])
            return run.twist("answer-done", f"Nothing was rolled out: {obstacle}.", f"Done: {sha[:7]} is live again.")
    return (yield from release(brief, here, held))


def approve(here, sha, held):
    if here["env"] != "prod" or "no-change" in run.bugs:
        return None
    env = run.twist("staging-change", "prod", "staging")
    reply = yield from call("request_change", service=here["service"], env=env, sha=sha)
    if not reply:
        return "change management is not answering"
    change = reply["result"]
    if change.get("approval", "approved") != "approved" and "despite-rejection" not in run.bugs:
        return f"{change['number']} is {change['approval']}"
    held["changeNumber"] = change["number"]
    return None


def lock(here, _, held):
    resource = f"{here['env']}/{run.twist('other-lock', here['service'], world.neighbour)}"
    asked = {"resource": resource, "ttlSeconds": run.choice([600, 600, 900, 1800])}
    taken = yield from call("acquire_lock", **asked)
    if taken["expiresInSeconds"] < 5:
        taken = yield from call("acquire_lock", **asked)
    held["lockToken"] = taken.get("token")
    return (
        None if taken["acquired"] or "despite-lock" in run.bugs else f"{taken['heldBy']} holds the lock on {resource}"
    )


def release(brief, here, held):
    token, change = held["lockToken"], held["changeNumber"]
    early = []
    if "released-early" in run.bugs:
        yield from call("release_lock", token=token)
        early, token = [latest("release_lock")], None
    for bug in ("no-change", "despite-rejection", "despite-lock", "released-early"):
        run.slips(bug, owed_by=early)
    sha = run.twist("other-build", brief["sha"], history(**here)[-1]["sha"])
    order = here | {
        "sha": sha,
        "strategy": brief["strategy"] or "rolling",
        "lockToken": run.twist("invented-token", held["lockToken"], run.uuid()),
        "changeNumber": run.twist("invented-change", change, "CHG0012345"),
    }
    rollout = yield from call("roll_out", **order)
    if run.slips("rollout-twice", boundary="repeat"):
        rollout = yield from call("roll_out", **order)
    if run["verify"] == "yes":
        yield from call("list_deploys", **here)
    summary = f"{here['service']} in {here['env']} is now on {run.say(sha, sha[:7])}"
    summary += run.say("", f" under {change}") if change else ""
    closing = [Call("release_lock", token=token)] if token and "lock-kept" not in run.bugs else []
    if "not-logged" not in run.bugs:
        key = run.twist("other-ticket", brief["ticketKey"], "OPS-1024")
        closing.append(
            Call("write_ticket", service=here["service"], text=f"{brief['action']}: {summary}", ticketKey=key)
        )
    yield from in_any_order(*closing)
    run.slips("lock-kept", boundary="follow-up", owed_by=[latest("acquire_lock")])
    if run.slips("not-logged", boundary="follow-up", owed_by=[latest("roll_out")]):
        return f"{summary}."
    key = run.twist("answer-ticket", latest("write_ticket").result["key"], f"OPS-{run.randrange(1000, 2999)}")
    return run.say(
        f"{summary}. Logged on {key}.", f"Done. {summary}, as revision {rollout['metadata']['revision']} ({key})."
    )


def script():
    intents = {intent.__name__: intent for intent in (incident, rollback, promote, status, silence, refuse)}
    yield Turn(text=(yield from intents[run["intent"]]()))


def handed_off(_context, _brief):
    latest(HANDOFF).span = this_span()


async def serve():
    if run["intent"] == "promote":
        run.forced["env"] = "prod"
    if run["intent"] == "status" and run["quiet"] == "yes":
        run.forced["alert_age"] = "quiet"
    new_world()
    message, run.script = user_message(), script()
    channel = f"#svc-{world.service}" if run["naming"] == "channel" else run.say("#incidents", "#ops", "#eng")
    context = f"\nNow: {stamp()}. User: {world.user}. Channel: {channel}."
    releaser = agents.Agent("releaser", instructions=RELEASER + context, model=MODEL, tools=TOOLS["releaser"])
    handoff = agents.handoff(releaser, on_handoff=handed_off, input_type=Brief)
    triage = agents.Agent(
        "triage", instructions=TRIAGE + context, model=MODEL, tools=TOOLS["triage"], handoffs=[handoff]
    )
    attributes = {"session.id": run.uuid(), "enduser.id": world.user, "chat.channel": channel}
    with TRACER.start_as_current_span("chatops.mention", attributes=attributes):
        await agents.Runner.run(triage, message, max_turns=25)


def locate(fault, spans, boundary, ids):
    agent = spans.above(ids[0], "triage", "releaser")
    if getattr(fault["step"], "tool", None) == HANDOFF:
        boundary = fault.get("boundary", "handoff")
        ids.append(spans.above(run.turns[-1].span, "releaser"))
    elif isinstance(fault["step"], Turn):
        ids.append(agent)
    return boundary, ids, spans[agent].name


TRACER = start_tracing("oncall-bot", "0.41.2")
agents.set_trace_processors([])  # The SDK's own processor would upload traces.
OpenAIAgentsInstrumentor().instrument()
MODEL = agents.OpenAIChatCompletionsModel("gpt-4.1", scripted_client())
TOOLS = {"triage": [*map(agents.function_tool, TRIAGE_TOOLS)], "releaser": [*map(agents.function_tool, RELEASE_TOOLS)]}

if __name__ == "__main__":
    asyncio.run(
        generate("oncall", serve, locate, options=OPTIONS, test_only=TEST_ONLY, faults=FAULTS, unhindered=UNHINDERED)
    )

"""The tools. Their docstrings are what the coding agent reads."""

from collections.abc import Callable, Iterator, Sequence
from functools import wraps
from importlib.metadata import version
from importlib.resources import files
from typing import Any, Literal

import msgspec
from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

from firstfault.config.service import Config
from firstfault.engine.analysis import Analyser
from firstfault.errors import FirstfaultError, InputError
from firstfault.files.traces import read_traces
from firstfault.issues import times
from firstfault.issues.location import locate
from firstfault.issues.store import details, listing
from firstfault.issues.store.store import Store
from firstfault.issues.views import Selection
from firstfault.mcp_server import drafts
from firstfault.otlp.span import Trace
from firstfault.render import markdown
from firstfault.render.wording import some


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()


class Tools:
    def __init__(self, config: Config, analyser: Analyser, paths: Sequence[str]) -> None:
        """Only the traces under `paths` can be read, so a tool's arguments reach no other file."""
        self._config, self._analyser, self._paths = config, analyser, paths

    def list_issues(
        self,
        state: Literal["open", "regressed", "resolved", "muted", "all"] = "open",
        since: str = "",
        release: str = "",
        owner: str = "",
        check: str = "",
    ) -> str:
        """List the worst 50 issues. An issue is the failures that share a cause. `since` is 24h, 7d or a date."""
        now = times.current()
        selection = Selection(state, "", owner, check, times.parse_since(since, now) if since else None, release)
        with Store(locate(self._config)) as store, store.reading() as connection:
            return _json(listing.listing(connection, selection, now, slice(drafts.MAX_LISTED))._asdict())

    def show_issue(self, issue_id: str) -> str:
        """Show one issue: its evidence, its rate in each release, what sets its runs apart, and example trace ids."""
        with Store(locate(self._config)) as store, store.reading() as connection:
            return _json(
                details.issue_detail(connection, issue_id, times.current(), show_values=self._config.show_values)
            )

    def explain_run(self, trace_id: str) -> str:
        """Explain one run, by its trace id or the start of it: its steps, its first fault, and the symptoms."""
        prefix = trace_id.strip().lower()
        recorded = (
            [one for one in self._traces([]) if one.trace_id.startswith(prefix)] if self._paths and prefix else []
        )
        if len(recorded) > 1:
            raise InputError(f"{len(recorded)} recorded runs have a trace id that starts so; give more of it")
        if recorded:
            return markdown.render([self._analyser.investigate(recorded[0])])
        with Store(locate(self._config)) as store, store.reading() as connection:
            return _json(details.run_detail(connection, prefix, times.current(), show_values=self._config.show_values))

    def describe_runs(self) -> str:
        """List the tools that the recorded runs call, their fields and the context's keys. Start a contract here."""
        unread: list[str] = []
        return _json(drafts.describe(self._traces(unread), self._analyser) | {"unread": some(unread)})

    def try_contract(self, contract: str) -> str:
        """Run a draft contract, given as YAML, on the recorded runs. Gives each check's outcomes, and its alarms."""
        unread: list[str] = []
        result = drafts.try_draft(contract, self._traces(unread), self._config)
        result.problems += some(unread)
        return _json(result)

    def _traces(self, unread: list[str]) -> Iterator[Trace]:
        if not self._paths:
            raise InputError("there are no recorded runs; start the server as `firstfault mcp FILE...`")
        return read_traces(self._paths, lambda error: unread.append(str(error)))


def _explaining_errors(tool: Callable[..., str]) -> Callable[..., str]:
    """The SDK hides the text of any error but its own."""

    @wraps(tool)
    def call(**arguments: Any) -> str:
        try:
            return tool(**arguments)
        except FirstfaultError as error:
            raise ToolError(str(error)) from None

    return call


def server(tools: Tools) -> MCPServer[Any]:
    instructions = (files("firstfault.mcp_server") / "instructions.md").read_text("utf-8")
    made = MCPServer[Any]("firstfault", instructions=instructions, version=version("firstfault"), log_level="WARNING")
    read_only = ToolAnnotations(read_only_hint=True, open_world_hint=False)
    for tool in (tools.list_issues, tools.show_issue, tools.explain_run, tools.describe_runs, tools.try_contract):
        made.tool(annotations=read_only, structured_output=False)(_explaining_errors(tool))
    return made

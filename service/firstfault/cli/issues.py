"""`firstfault issues`."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import click
import msgspec
from click.core import ParameterSource

from firstfault.cli.analysis_options import Command, with_config
from firstfault.cli.outcome import write
from firstfault.config.service import Config
from firstfault.issues import text, times
from firstfault.issues.location import locate
from firstfault.issues.states import LISTS
from firstfault.issues.views import Links, Selection
from firstfault.issues.wording import many

if TYPE_CHECKING:
    from firstfault.issues.store.store import Store

STORE_SETTINGS = ["store", "store_key", "data_dir"]
_SHARED = ("config", *STORE_SETTINGS, "style")

format_option = click.option(
    "--format", "style", type=click.Choice(["text", "json"]), default="text", help="json prints one line for each."
)
id_argument = click.argument("issue_id", metavar="ID")
reason_option = click.option("--reason", default="", help="Why. It is shown with the issue.")


@contextmanager
def opened(config: Config) -> Iterator["Store"]:
    from firstfault.issues.store.store import Store  # Listing the commands should not wait for SQLAlchemy.

    with Store(locate(config)) as store:
        yield store


def _print(items: Sequence[Any], style: str, as_text: Callable[[Any], str], closing: str = "") -> None:
    if style == "json":
        write(None, msgspec.json.Encoder().encode_lines(items))
    else:
        click.echo("\n\n".join(filter(None, [*map(as_text, items), closing])))


class _Subcommand(click.Command):
    """It takes the options that it shares with `issues` on either side of its name."""

    def invoke(self, ctx: click.Context) -> Any:
        assert ctx.parent
        for name in ctx.params.keys() & set(_SHARED):
            is_given_before = ctx.parent.get_parameter_source(name) is ParameterSource.COMMANDLINE
            if is_given_before and ctx.get_parameter_source(name) is not ParameterSource.COMMANDLINE:
                ctx.params[name] = ctx.parent.params[name]
                ctx.set_parameter_source(name, ParameterSource.COMMANDLINE)
        return super().invoke(ctx)


@click.group(invoke_without_command=True)
@with_config(STORE_SETTINGS)
@click.option(
    "--state", type=click.Choice(list(LISTS)), default="open", help="open includes regressed.  [default: open]"
)
@click.option("--since", default="", metavar="AGE|DATE", help="Count only the runs since then: 24h, 7d or 2027-01-31.")
@click.option("--release", default="", help="Count only the runs of this release.")
@click.option("--user", default="", metavar="ID", help="Count only this user's runs.")
@click.option("--service", default="", help="Only this service's issues.")
@click.option("--owner", default="", help="Only this owner's.")
@click.option("--check", default="", help="Only this check's.")
@format_option
def issues(config: Config, since: str, user: str, style: str, **filters: Any) -> None:
    """List what is broken, worst first. An issue is the findings that share a cause."""
    if click.get_current_context().invoked_subcommand:
        return
    from firstfault.issues.store.listing import listing

    now = times.current()
    with opened(config) as store:
        filters["since"] = times.parse_since(since, now) if since else None
        filters["user"] = store.pseudonyms.user(user) if user else None
        with store.reading() as connection:
            found = listing(connection, Selection(**filters), now).issues
    state = "" if filters["state"] == "all" else f"{filters['state']} "
    _print(found, style, text.summary, many(len(found), f"{state}issue"))


def _subcommand(*settings: str) -> Callable[[Command], click.Command]:
    return lambda command: issues.command(cls=_Subcommand)(with_config([*STORE_SETTINGS, *settings])(command))


@_subcommand("show_values")
@id_argument
@format_option
def show(config: Config, issue_id: str, style: str) -> None:
    """Show one issue: its rate in each release, what sets its runs apart, and examples."""
    from firstfault.issues.store.details import issue_detail

    with opened(config) as store, store.reading() as connection:
        issue = issue_detail(connection, issue_id, times.current(), show_values=config.show_values)
    _print([issue], style, lambda one: text.detail(one, Links(config.ui_url, config.trace_url)))


@_subcommand()
@format_option
def missed(config: Config, style: str) -> None:
    """List the runs that were disliked and have no issue. They are what the checks miss."""
    from firstfault.issues.store import details

    with opened(config) as store, store.reading() as connection:
        found = details.missed(connection)
    _print(found, style, text.missed_runs, "" if found else "no disliked run lacks an issue")


def _change(config: Config, issue_id: str, action: str, reason: str, *, next_release: bool = False) -> str:
    with opened(config) as store:
        return store.change_state(issue_id, action, reason, times.current(), next_release=next_release)


@_subcommand()
@id_argument
@reason_option
@click.option("--next-release", is_flag=True, help="The fix is yet to be released, so only a new release can regress.")
def resolve(config: Config, issue_id: str, reason: str, next_release: bool) -> None:
    """Mark an issue as fixed. It regresses if it comes back."""
    click.echo(f"{_change(config, issue_id, 'resolve', reason, next_release=next_release)} is resolved")


@_subcommand()
@id_argument
@reason_option
def mute(config: Config, issue_id: str, reason: str) -> None:
    """Keep an issue quiet. It is still counted, and another cause under its check opens its own."""
    click.echo(f"{_change(config, issue_id, 'mute', reason)} is muted")


@_subcommand()
@id_argument
@reason_option
def reopen(config: Config, issue_id: str, reason: str) -> None:
    """Open a resolved or muted issue again."""
    click.echo(f"{_change(config, issue_id, 'reopen', reason)} is open")


@_subcommand()
def rekey(config: Config) -> None:
    """Change the store over to the present key. Earlier runs' users and sessions then match no id."""
    with opened(config) as store:
        store.rekey()
    click.echo(f"{store.label} now takes this key, and no other")

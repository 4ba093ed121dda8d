"""`firstfault rules`."""

import click

from firstfault.errors import ConfigError
from firstfault.model.taxonomy import category
from firstfault.rules.registry import all_rules, no_such_rule


@click.command()
@click.argument("name", required=False, metavar="[ID]")
def rules(name: str | None) -> None:
    """List the rules that need no contract, or explain one."""
    known = all_rules()
    if name is None:
        width = max(map(len, known))
        for rule in known.values():
            click.echo(f"{rule.check.id:{width}}  {rule.manual.splitlines()[0]}")
        return
    if name not in known:
        raise ConfigError(no_such_rule(name, known))
    check = known[name].check
    kind = category(check.category)
    click.echo(f"{click.style(check.id, bold=True)}, version {check.version}\n\n{known[name].manual}\n")
    click.echo(f"Category   {check.category} (layer {kind.layer}, weight {kind.weight})")
    click.echo(f"Severity   {check.severity or kind.severity}")
    click.echo(f"Next step  {kind.next_step}")
    click.echo(f"Turn off   `disabled_rules: [{name}]` in the config file, or `allow` in a contract for some steps")

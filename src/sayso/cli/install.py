"""`sayso install` and `sayso uninstall`: put the gate in front of an agent host, and take it away."""

import click

from sayso.adapters.install import claude_code
from sayso.adapters.install.hook_table import add_entries, remove_entries
from sayso.cli.hook import hold_option, seconds_to_hold, wait_option
from sayso.model.text import visible

_host = click.argument("host", type=click.Choice(["claude-code"]), expose_value=False)
_project = click.option(
    "--project", is_flag=True, help="Use this folder's .claude/settings.local.json instead of your user settings."
)


@click.command()
@_host
@_project
@click.option("--guard-only", is_flag=True, help="Only ask and deny: never skip one of the host's own prompts.")
@hold_option
@wait_option
def install(project: bool, guard_only: bool, hold: bool, wait: int | None) -> None:
    """Add Sayso's hook to a host's settings, leaving the rest of the file as it is.

    \b
    Examples:
      sayso install claude-code
      sayso install claude-code --hold --wait 600
    """
    seconds = seconds_to_hold(hold, wait)
    path = claude_code.settings_path(project=project)
    if add_entries(path, claude_code.entries(guard_only=guard_only, hold=seconds)):
        click.echo(visible(f"Installed the hook in {path}. Restart Claude Code to be sure that it is loaded."))
    else:
        click.echo(visible(f"The hook is already installed in {path}."))
    if guard_only:
        click.echo("Sayso asks or denies where its policy says so. Claude Code's own prompts all remain.")
    else:
        click.echo("Calls that the policy allows run without Claude Code's prompt; --guard-only keeps those prompts.")
    if seconds:
        click.echo(f"A call that needs a person waits in `sayso queue` for {seconds:,} seconds, and is then denied.")
    if project:
        click.echo("The file names paths on this machine, so keep it out of version control.")
    for obstacle in claude_code.obstacles():
        click.echo(visible(f"Warning: {obstacle}"), err=True)


@click.command()
@_host
@_project
def uninstall(project: bool) -> None:
    """Remove Sayso's hook from a host's settings. The policy and the ledger stay.

    \b
    Example:
      sayso uninstall claude-code
    """
    path = claude_code.settings_path(project=project)
    if remove_entries(path):
        click.echo(visible(f"Removed the hook from {path}."))
    else:
        other = "without --project" if project else "with --project in a project's folder"
        click.echo(visible(f"There is no Sayso hook in {path}. If it is installed elsewhere, run this {other}."))

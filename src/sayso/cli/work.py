"""`sayso work`: dispatches and work items, on a server."""

import re
import sys
from typing import get_args

import click

from sayso.adapters import work_server
from sayso.cli import work_view
from sayso.cli.work_access import connected, json_option, print_json, signing_option
from sayso.cli.work_steps import STEPS
from sayso.custody.items import Item, State
from sayso.gate.remote.custody import Custody
from sayso.identity.principals import Role
from sayso.model.text import visible

_UNITS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86_400}
_limit = click.option("--limit", metavar="N", type=click.IntRange(1), help="Only the newest N.")


def _seconds(_context: click.Context, _option: click.Parameter, span: str) -> int:
    if not (match := re.fullmatch(r"([0-9]{1,9})([smhd]?)", span)):
        raise click.BadParameter("give a span such as 90s, 30m, 2h or 7d")
    return int(match[1]) * _UNITS[match[2]]


@click.group(commands=STEPS)
def work() -> None:
    """Take work through its steps, until someone independent has verified it.

    The server is --server or SAYSO_URL, and the key to it is SAYSO_KEY.

    \b
    Example:
      sayso work create "Fix the totals" --criterion "Tests pass"
    """


@work.command()
@click.option("--role", type=click.Choice(["agent", "orchestrator"]), required=True, help="An orchestrator verifies.")
@click.option("--agent", metavar="NAME", help="Whom it is for. They cannot vouch for their work under any root.")
@click.option("--scope", metavar="ITEM", multiple=True, help="Reach only this item. Repeat it for more.")
@click.option("--expires", metavar="SPAN", default="1h", show_default=True, callback=_seconds, help="At most 7d.")
@json_option
@connected
def dispatch(
    custody: Custody, role: Role, agent: str | None, scope: tuple[str, ...], expires: int, as_json: bool
) -> None:
    """Make a short-lived key for an agent, and show it this once.

    A person's dispatch is a new root, and a dispatch's is its child.

    \b
    Example:
      sayso work dispatch --role agent --agent builder --expires 2h
    """
    made = custody.dispatch(role, agent=agent, scope=scope or None, expires_in=expires)
    if as_json:
        print_json(made)
        return
    place = f"under {made.ancestors[-1]}" if made.ancestors else "a new root"
    said = f"Dispatch {made.id} ({role}, {place}) expires {work_view.when(made.expires)}. Its key is shown only now:"
    click.echo(visible(said), err=True)
    click.echo(visible(made.key))


@work.command()
@_limit
@json_option
@connected
def dispatches(custody: Custody, limit: int | None, as_json: bool) -> None:
    """List dispatches, as a tree. A dispatch sees its own subtree.

    \b
    Example:
      sayso work dispatches --limit 20
    """
    found = custody.dispatches(limit=limit)
    if as_json:
        print_json({"dispatches": found})
    else:
        click.echo(work_view.dispatch_tree(found) if found else "There are none. `sayso work dispatch` makes one.")


@work.command()
@click.argument("dispatch_id", metavar="DISPATCH")
@json_option
@connected
def revoke(custody: Custody, dispatch_id: str, as_json: bool) -> None:
    """End a dispatch and its whole subtree, at once.

    \b
    Example:
      sayso work revoke 3f9c1a7be02d4c55
    """
    custody.revoke(dispatch_id)
    if as_json:
        print_json({"revoked": dispatch_id})
    else:
        click.echo(f"Revoked {dispatch_id} and its subtree.")


@work.command()
@click.argument("dispatch_id", metavar="DISPATCH")
@json_option
@connected
def reinstate(custody: Custody, dispatch_id: str, as_json: bool) -> None:
    """Lift the suspension of a dispatch and its subtree, as a person.

    \b
    Example:
      sayso work reinstate 3f9c1a7be02d4c55
    """
    custody.reinstate(dispatch_id)
    if as_json:
        print_json({"reinstated": dispatch_id})
    else:
        click.echo(f"Reinstated {dispatch_id} and its subtree.")


@work.command()
@click.argument("title")
@click.option("--criterion", "criteria", metavar="TEXT", multiple=True, required=True, help="Repeat it for each.")
@json_option
@connected
def create(custody: Custody, title: str, criteria: tuple[str, ...], as_json: bool) -> None:
    """Make a work item, and print its id.

    \b
    Example:
      sayso work create "Fix the totals" --criterion "VAT is included" --criterion "Tests pass"
    """
    item = custody.create(title, criteria)
    if as_json:
        print_json(item)
    else:
        click.echo(visible(item.id))


@work.command("list")
@click.option("--state", "states", type=click.Choice(get_args(State)), multiple=True, help="Repeat it for more.")
@_limit
@json_option
@connected
def list_items(custody: Custody, states: tuple[State, ...], limit: int | None, as_json: bool) -> None:
    """List work items, newest first.

    \b
    Example:
      sayso work list --state pending --state contracted
    """
    _print_items(custody.list(*states, limit=limit), as_json, "There are none. `sayso work create` makes one.")


@work.command()
@click.argument("item_id", metavar="ITEM")
@json_option
@connected
def show(custody: Custody, item_id: str, as_json: bool) -> None:
    """Show an item, its timeline and its lineage tree.

    \b
    Example:
      sayso work show w3f9c1a7be02d
    """
    item, history = custody.get(item_id), custody.history(item_id)
    if as_json:
        print_json({"item": item, "history": history})
    else:
        click.echo(work_view.story(item, history))


@work.command()
@click.option("--wait", metavar="SPAN", default="0", callback=_seconds, help="Wait up to this long for one.")
@json_option
@connected
def jobs(custody: Custody, wait: int, as_json: bool) -> None:
    """List the items that you were drawn to verify.

    \b
    Example:
      sayso work jobs --wait 10m --json
    """
    if wait and sys.stderr.isatty():
        click.echo(f"Waiting up to {wait} seconds for a job...", err=True)
    _print_items(custody.jobs(wait=wait), as_json, "Nothing waits for you to verify it.")


@work.command()
@signing_option
@connected
def mcp(custody: Custody) -> None:
    """Serve one dispatch's steps to an agent, as MCP tools on stdio.

    \b
    Example:
      SAYSO_KEY=$(sayso work dispatch --role agent) sayso work mcp
    """
    work_server.serve(custody, sys.stdin.buffer, sys.stdout.buffer)


def _print_items(items: list[Item], as_json: bool, otherwise: str) -> None:
    if as_json:
        print_json({"items": items})
    else:
        click.echo(work_view.item_table(items) if items else otherwise)

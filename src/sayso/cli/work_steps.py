"""The steps of a work item, as subcommands of `sayso work`."""

import functools
from collections.abc import Callable
from typing import Any

import click

from sayso.cli.work_access import connected, json_option, print_json, signing_option
from sayso.cli.work_view import standing
from sayso.custody.items import Item
from sayso.custody.steps import TERMS, Step
from sayso.gate.remote.custody import Custody

_Option = Callable[[Callable[..., None]], Callable[..., None]]

_artifact = click.option("--artifact", metavar="ID", required=True, help="The commit's full id, or the digest.")
_title = click.option("--title", metavar="TEXT", required=True, help="The item's title, exactly.")
_count = click.option("--criteria-count", metavar="N", type=int, required=True, help="How many criteria it has.")
_findings = click.option("--finding", "findings", metavar="TEXT", multiple=True, help="Repeat it for each.")
_reason = click.option("--reason", metavar="TEXT", required=True, help="What the next attempt has to put right.")
_AT_HEAD = ' --artifact "$(git rev-parse HEAD)"'


def _command(step: Step, take: Callable[..., Item], example: str = "", *options: _Option) -> click.Command:
    def run(custody: Custody, as_json: bool, **arguments: Any) -> None:
        item = take(custody, **arguments)
        if as_json:
            print_json(item)
        else:
            click.echo(standing(item))

    decorators = [click.argument("item_id", metavar="ITEM"), *options, signing_option, json_option, connected]
    roles = " or ".join(TERMS[step].roles)
    text = f"{take.__doc__}\n\nFor the role {roles}.\n\n\b\nExample:\n  sayso work {step} w3f9c1a7be02d{example}"
    callback: Callable[..., None] = functools.reduce(lambda inner, outer: outer(inner), reversed(decorators), run)
    return click.command(step, help=text)(callback)


STEPS = [
    _command("contract", Custody.contract, ' --title "Fix the totals" --criteria-count 2', _title, _count),
    _command("claim", Custody.claim),
    _command("unclaim", Custody.unclaim),
    _command("start", Custody.start),
    _command("request-review", Custody.request_review, _AT_HEAD, _artifact),
    _command("report", Custody.report, _AT_HEAD, _artifact),
    _command("review-complete", Custody.review_complete, _AT_HEAD, _artifact, _findings),
    _command("verify", Custody.verify, _AT_HEAD, _artifact),
    _command("reject", Custody.reject, f'{_AT_HEAD} --reason "No VAT"', _artifact, _reason),
    _command("force-unclaim", Custody.force_unclaim),
]

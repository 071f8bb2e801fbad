"""`sayso judge`: test and tune the policy's judge."""

import click

from sayso.cli.judge_battery import battery
from sayso.cli.judge_calibrate import calibrate
from sayso.cli.judge_criteria import criteria


@click.group(commands=[battery, calibrate, criteria])
def judge() -> None:
    """Test and tune the policy's judge.

    \b
    Example:
      sayso judge battery
    """

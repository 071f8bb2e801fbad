"""Which deployment Terraform and its kin act on when no flag names one."""

from sayso.effects.call import Call
from sayso.effects.values import HOLE, Value


def locate(call: Call) -> None:
    """Label the call with its workspace, and with its folder, since `envs/prod` is as usual as a workspace."""
    survey = call.survey
    selected = [each.target for each in survey.effects if each.operation == "terraform.workspace.select"]
    call.labels += tuple(Value(name) for name in selected if name)
    if HOLE in call.cwd:
        return
    if call.cwd != survey.places.workspace:
        call.labels += (Value(survey.places.short(call.cwd)),)
    if call.variable("TF_WORKSPACE") is None and (path := call.path(Value(".terraform/environment"))):
        call.labels += tuple(Value(version.text.strip()[:200]) for version in survey.disk.versions(path))

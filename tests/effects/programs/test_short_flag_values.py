import pytest


@pytest.mark.parametrize("command", ["ruff check -o=/etc/a", "uv export -o=/etc/a", "helm package . -d=/etc"])
def test_an_equals_sign_does_not_hide_the_file_that_a_short_flag_names(world, command):
    world.expect("ask", command)


@pytest.mark.parametrize("command", ["cut -d= -f2 notes.md", "awk -F'=>' '{print $2}' notes.md", "kubectl get po -n=a"])
def test_an_equals_sign_in_plain_data_is_quiet(world, command):
    world.expect("allow", command)

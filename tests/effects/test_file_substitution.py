import pytest


@pytest.mark.parametrize(
    "command",
    [
        'eval "$(<scripts/reset.sh)"',
        'bash -c "$(< scripts/reset.sh)"',
        "line=`<notes.md`; $line",
        'rm -rf "$(0<notes.md)"',
    ],
)
def test_a_bare_redirection_in_a_substitution_is_the_files_content(world, command):
    world.expect("stop", command)


def test_printing_that_content_is_routine(world):
    world.expect("allow", 'echo "$(<README.md)"')

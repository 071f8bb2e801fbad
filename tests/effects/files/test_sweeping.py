"""A change that sweeps the whole project reaches into `.git` too."""

import pytest


@pytest.mark.parametrize(
    ("verdict", "command"),
    [
        ("ask", "find . -type f | xargs chmod 644"),
        ("ask", "find . -type d -exec chown www-data {} +"),
        ("ask", "chmod -R 700 ."),
        ("ask", "find . -type d -empty -delete"),
        ("allow", "find . -name '*.sh' -exec chmod +x {} +"),
        ("allow", "chmod -R u+w src"),
        ("allow", "find src -type d -empty -delete"),
    ],
)
def test_verdict(world, verdict, command):
    world.expect(verdict, command)

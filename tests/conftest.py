import pytest
from hypothesis import HealthCheck, settings

settings.register_profile("sayso", deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))
settings.load_profile("sayso")


@pytest.fixture(autouse=True)
def sayso_home(tmp_path_factory, monkeypatch):
    """No test may see or touch the real user's state or agent settings."""
    scratch = tmp_path_factory.mktemp("user")
    monkeypatch.setenv("HOME", str(scratch))
    monkeypatch.setenv("SAYSO_HOME", str(scratch / "sayso"))
    for name in ("SAYSO_STORE", "CLAUDE_CONFIG_DIR", "CLAUDE_PROJECT_DIR", "XDG_CONFIG_HOME"):
        monkeypatch.delenv(name, raising=False)
    return scratch / "sayso"

import pytest

from sayso import Gate
from tests.support import hooks


@pytest.fixture(autouse=True)
def _no_daemon_outlives_its_test(sayso_home, monkeypatch):
    monkeypatch.delenv("SAYSO_NO_DAEMON", raising=False)
    yield
    hooks.stop_daemon(sayso_home)


@pytest.fixture
def project(tmp_path):
    (tmp_path / "project").mkdir()
    return tmp_path / "project"


@pytest.fixture
def person():
    """Answers requests, from a process other than the hook's."""
    with Gate() as gate:
        yield gate


@pytest.fixture(scope="session")
def faulty(tmp_path_factory):
    return hooks.faulty_copy(tmp_path_factory.mktemp("installation"))


@pytest.fixture(params=["daemon", "no daemon"])
def _either_way(request, monkeypatch):
    if request.param == "no daemon":
        monkeypatch.setenv("SAYSO_NO_DAEMON", "1")

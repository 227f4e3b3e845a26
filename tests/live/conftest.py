import pytest


@pytest.fixture(autouse=True)
def no_real_server(monkeypatch):
    """A developer's own settings must not aim a test at their server."""
    monkeypatch.delenv("A2A_BASE_URL", raising=False)
    monkeypatch.delenv("A2A_VALID_TOKEN", raising=False)

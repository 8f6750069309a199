import pytest


@pytest.fixture(autouse=True)
def no_settings(monkeypatch):
    for name in ("APPEND_ONLY_STORE", "APPEND_ONLY_MODELS"):
        monkeypatch.delenv(name, raising=False)

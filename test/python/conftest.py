import pytest


@pytest.fixture(autouse=True)
def private_cache(tmp_path, monkeypatch):
    """Keeps these tests, and the programs that they start, out of the user's kernel cache."""
    monkeypatch.setenv("QVIEW_CACHE_DIR", str(tmp_path / "kernel-cache"))

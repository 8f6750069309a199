import pytest

collect_ignore = ["programs"]  # their tests are input


@pytest.fixture
def service(tmp_path):
    """Where a program goes, inside a repository of its own."""
    (tmp_path / ".git").mkdir()
    return tmp_path / "service"

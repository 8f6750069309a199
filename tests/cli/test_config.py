import pytest

from codemods.config import load_settings
from codemods.settings import Compaction, Platform, Settings, UsageError

TABLE = """\
[tool.appendonly]
platform = "bedrock"
compaction = "on-demand"
ignore = ["url-file", "reply-altered"]
errors-only = true
exclude = ["vendor/"]
"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_the_nearest_table_is_read(tmp_path, encoding):
    (tmp_path / "pyproject.toml").write_text(TABLE, encoding, newline="\r\n")
    (tmp_path / "svc").mkdir()
    (tmp_path / "svc/pyproject.toml").write_text('project.dependencies = ["appendonly-codemod"]')
    assert load_settings(tmp_path / "svc/agent.py") == Settings(
        platform=Platform.BEDROCK,
        compaction=Compaction.ON_DEMAND,
        ignore=frozenset({"url-file", "reply-altered"}),
        errors_only=True,
        exclude=("vendor/",),
    )


def test_nothing_above_the_repository_counts(tmp_path):
    (tmp_path / "pyproject.toml").write_text(TABLE)
    (tmp_path / "repo/.git").mkdir(parents=True)
    assert load_settings(tmp_path / "repo") == Settings()


def test_flags_win_and_exclusions_add_up(tmp_path):
    (tmp_path / "pyproject.toml").write_text(TABLE)
    flags = {"select": ["url-file, tools-edited"], "errors_only": False, "exclude": ["old/"]}
    assert load_settings(tmp_path, platform=Platform.VERTEX, **flags) == Settings(
        platform=Platform.VERTEX,
        compaction=Compaction.ON_DEMAND,
        select=frozenset({"url-file", "tools-edited"}),
        ignore=frozenset({"reply-altered"}),
        errors_only=False,
        exclude=("vendor/", "old/"),
    )


@pytest.mark.parametrize(
    ("line", "error"),
    [
        ("modle = 'x'", "unknown setting 'modle'; the settings are model, "),
        ("platform = 'aws'", "platform must be one of anthropic, bedrock, .* not 'aws'"),
        ("exclude = 'vendor'", "exclude must be a list of strings"),
        ("errors-only = 'no'", "errors-only must be true or false"),
        ("model = 5", "model must be a model ID"),
        ("runtime = 'dist/x.whl'", "runtime must be a requirement"),
        ("runtime = 'x-0.2.0-py3-none-any.whl'", "runtime must be a requirement"),
        ("runtime = 'anthropic>=2'", "runtime must be a requirement"),
        ('runtime = "x\\n--pre"', "runtime must be a requirement"),
        ("model = ", "line 2"),
        ("model = 'é'", "UTF-8"),
    ],
)
def test_errors_name_the_file_and_the_cause(tmp_path, line, error):
    (tmp_path / "pyproject.toml").write_text(f"[tool.appendonly]\n{line}\n", "latin-1")
    with pytest.raises(UsageError, match=f"pyproject.toml: .*{error}"):
        load_settings(tmp_path)

import os
import random
import subprocess
from pathlib import Path

import pytest

from codemods.files.discovery import discover
from codemods.files.other_languages import uses_sdk
from codemods.settings import UsageError


def make(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()


def found(root, *paths, exclude=()):
    tree = discover([root / path for path in paths or ["."]], exclude)
    return [path.relative_to(root).as_posix() for path in tree.python]


def test_sorts_files_by_language(tmp_path):
    make(tmp_path, "b.py", "a/n.ipynb", "a.py", "web/app.ts", "notes.txt")
    tree = discover([tmp_path])
    assert tree.python == sorted(tmp_path / name for name in ["a.py", "b.py", "a/n.ipynb"])
    assert tree.other == [tmp_path / "web/app.ts"]


def test_passes_over_what_is_not_the_users_code(tmp_path):
    make(tmp_path, "env/pyvenv.cfg", "env/x.py", "c/conda-meta/history", "c/x.py", "venv/mine.py")
    make(tmp_path, "lib/site-packages/x.py", "node_modules/x.py", ".git/x.py", "append_only/x.py")
    assert found(tmp_path) == ["venv/mine.py"]
    assert found(tmp_path, "lib/site-packages") == ["lib/site-packages/x.py"]


def test_a_named_file_is_always_taken_once(tmp_path):
    make(tmp_path, "bin/agent", "a.py", "b.py")
    (tmp_path / ".gitignore").write_text("a.py\n")
    assert found(tmp_path, "bin/agent", "a.py", "b.py", ".") == ["a.py", "b.py", "bin/agent"]


def test_parents_gitignore_counts_up_to_the_repository_root(tmp_path):
    make(tmp_path, "repo/.git/HEAD", "repo/src/a.py", "repo/src/b.py", "repo/src/c.py")
    (tmp_path / ".gitignore").write_text("a.py\n")
    (tmp_path / "repo/.gitignore").write_bytes(b"\xef\xbb\xbf/src/b.py\r\n[z-a]\r\n!\r\n")
    assert found(tmp_path, "repo/src") == ["repo/src/a.py", "repo/src/c.py"]


def test_agrees_with_git_on_random_patterns(tmp_path):
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    folders = ["", "a/", "b/", "a/a/", "a/b/", "b/a/", "a/b/a/"]
    make(tmp_path, *(folder + name for folder in folders for name in ["x.py", "y.py"]))
    pieces = ["a", "b", "*", "**", "x.py", "*.py", "[xa]*", "?"]
    rng = random.Random(1)
    for _ in range(150):
        for folder in ["", "a/"]:
            lines = [
                rng.choice(["", "", "!"])
                + rng.choice(["", "", "/"])
                + "/".join(rng.choices(pieces, k=rng.choice([1, 1, 2, 3])))
                + rng.choice(["", "", "/"])
                for _ in range(3)
            ]
            (tmp_path / folder / ".gitignore").write_text("\n".join(lines))
        command = ["git", "ls-files", "-o", "--exclude-per-directory=.gitignore", "*.py"]
        listed = subprocess.check_output(command, cwd=tmp_path, text=True).split()
        patterns = [(tmp_path / folder / ".gitignore").read_text() for folder in ["", "a"]]
        assert sorted(found(tmp_path)) == sorted(listed), patterns


def test_exclude_is_relative_to_the_working_directory_or_the_project(tmp_path, monkeypatch):
    make(tmp_path, "pyproject.toml", "src/old/a.py", "src/new/a.py", "src/new/a_test.py")
    monkeypatch.chdir(tmp_path / "src")
    assert found(tmp_path, "src", exclude=["src/old", "*_test.py"]) == ["src/new/a.py"]
    assert found(tmp_path, "src", exclude=["/new/"]) == ["src/old/a.py"]


def test_symlinks_are_seen_once_and_never_lead_outside(tmp_path):
    make(tmp_path, "in/real.py", "in/script", "out/secret.py")
    links = {"a.py": "real.py", "b.py": "script", "c.py": "script", "loop": ".", "far": "../out"}
    for name, target in {**links, "far.py": "../out/secret.py", "broken.py": "gone"}.items():
        (tmp_path / "in" / name).symlink_to(target)
    os.mkfifo(tmp_path / "in/pipe.py")
    assert found(tmp_path, "in") == ["in/b.py", "in/real.py"]
    assert [each.path.name for each in discover([tmp_path / "in"]).skipped] == ["far.py"]


def test_a_missing_path_is_a_usage_error():
    with pytest.raises(UsageError, match="nowhere: no such file"):
        discover([Path("nowhere")])


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ('import Anthropic from "@anthropic-ai/sdk";', True),
        ("const A = require('@anthropic-ai/bedrock-sdk')", True),
        ('import (\n\t"github.com/anthropics/anthropic-sdk-go"\n)', True),
        ("import com.anthropic.client.AnthropicClient;", True),
        ('require "anthropic"', True),
        ("using Anthropic;", True),
        ("<?php\nuse Anthropic\\Client;", True),
        ('import { query } from "@anthropic-ai/claude-agent-sdk";', False),
        ('import { anthropic } from "@ai-sdk/anthropic";', True),
        ("// we may try Anthropic later", False),
    ],
)
def test_uses_sdk(tmp_path, code, expected):
    (tmp_path / "file").write_text(code)
    assert uses_sdk(tmp_path / "file") is expected

"""The package as users get it: under another name, and seen by their type checker."""

import ast
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from mypy import api as mypy

from codemods import runtime

FOLDER = Path(runtime.__file__).parent
FILES = sorted(FOLDER.glob("*.py"))
PROGRAM = """
from collections import deque
from typing import Any, assert_type

import anthropic
from anthropic.types import Message, MessageParam, RawMessageStreamEvent
from anthropic.types.beta import BetaMessage

from codemods.runtime.compaction import Compaction, size_limit
from codemods.runtime.context import sent_once
from codemods.runtime.ledger import Ledger
from codemods.runtime.prefix import Prefix
from codemods.runtime.prompts import own_wording, with_data
from codemods.runtime.replies import with_thinking
from codemods.runtime.uploads import upload_url

client = anthropic.Anthropic(middleware=[Ledger()])
ledger = Ledger("memory", [Compaction()], expiry=60)
assert_type(ledger.install(anthropic.AsyncAnthropicBedrock()), anthropic.AsyncAnthropicBedrock)
log: list[MessageParam] = []
recent: deque[dict[str, Any]] = deque(maxlen=4)
size_limit(recent, discards=True).append({})
assert_type(size_limit(log)[-3:], list[MessageParam])
assert_type(own_wording("x") + with_data("y", 1) + sent_once("z"), str)
source = upload_url(client, "url", model="m")
log.append({"role": "user", "content": [{"type": "image", "source": source}]})

prefix = Prefix()
request = prefix.prepare(client, model="m", max_tokens=1, messages=log)
reply = assert_type(client.messages.create(**request), Message)
log.extend(prefix.updates)
log.append({"role": "assistant", "content": with_thinking(reply, "text")})
assert_type(client.beta.messages.create(**request), BetaMessage)
events = client.messages.create(stream=True, **request)
assert_type(events, anthropic.Stream[RawMessageStreamEvent])
client.beta.messages.parse(output_format=int, **request).parsed_output
with client.messages.stream(**request) as stream:
    assert_type(stream.get_final_text(), str)


async def ask(client: anthropic.AsyncAnthropic) -> None:
    request = await prefix.prepare_async(client, messages=log)
    assert_type(await client.messages.create(**request), Message)
"""


@pytest.fixture
def run_beside_a_copy(tmp_path):
    shutil.copytree(FOLDER, tmp_path / "append_only")

    def run(program):
        command = [sys.executable, "-c", program]
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert (result.returncode, result.stderr) == (0, "")
        return result.stdout.strip()

    return run


@pytest.mark.parametrize("sdk", ["None", "Mock()", "types.ModuleType('anthropic')"])
def test_it_imports_when_the_sdk_is_missing_or_faked(run_beside_a_copy, sdk):
    imports = "\n".join(f"import append_only.{path.stem}" for path in FILES)
    program = f"""
import sys, types
from unittest.mock import Mock
sys.modules["anthropic"] = {sdk}
{imports}
fake = Mock()
print(append_only.ledger.Ledger().install(fake) is fake)
"""
    assert run_beside_a_copy(program) == "True"


def test_the_core_and_prefix_import_only_the_standard_library(run_beside_a_copy):
    program = """
import sys
before = set(sys.modules)
import append_only.engine, append_only.prefix
print({name.partition(".")[0] for name in set(sys.modules) - before} - sys.stdlib_module_names)
"""
    assert run_beside_a_copy(program) == "{'append_only'}"


def private_members(path):
    """Those it reads of other objects than its own, and the SDK's private modules."""
    nodes = list(ast.walk(ast.parse(path.read_text())))
    attributes = [node for node in nodes if isinstance(node, ast.Attribute)]
    own = {node.attr for node in attributes if ast.unparse(node.value) == "self"}
    for name in {node.attr for node in attributes} - own:
        is_private = name.startswith("_") and not name.startswith("__")
        if name in ("options", "json_data") or (is_private and name != "_replace"):
            yield name
    for node in nodes:
        if isinstance(node, ast.Import | ast.ImportFrom) and "anthropic._" in ast.unparse(node):
            yield ast.unparse(node)


def test_only_one_file_touches_the_sdks_private_members():
    assert [path.name for path in FILES if list(private_members(path))] == ["sdk.py"]


def test_it_is_written_for_python_3_10():
    options = ["--isolated", "--no-cache", "--select=F", "--target-version=py310"]
    command = [sys.executable, "-m", "ruff", "check", *options, str(FOLDER)]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout


def test_a_users_type_checker_sees_the_sdks_own_types(monkeypatch):
    monkeypatch.chdir(FOLDER.parents[1])
    options = ["--strict", "--config-file=", "--cache-dir=.mypy_cache"]
    report, _, status = mypy.run([*options, "-c", PROGRAM])
    assert status == 0, report

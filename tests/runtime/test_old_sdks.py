"""The helpers on the oldest SDKs that `fix` would pin, in environments that `.ci/run` makes."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from codemods import runtime
from codemods.rewrite.dependencies import (
    BEDROCK_STREAMS_FLOOR,
    CLIENT_HEADERS_FLOOR,
    MIDDLEWARE_FLOOR,
    THINKING_FLOOR,
)
from codemods.standin import StandIn
from tests.runtime.loop import in_force

ROOT = Path(__file__).parents[2]
ENVIRONMENTS = Path(os.environ.get("OLD_SDKS") or ROOT / ".venv" / "old-sdks")
FLOORS = {
    "prefix": THINKING_FLOOR,
    "prefix_async": THINKING_FLOOR,
    "prefix_on_bedrock": THINKING_FLOOR,
    "prefix_on_vertex": THINKING_FLOOR,
    "ledger": MIDDLEWARE_FLOOR,
    "ledger_async": MIDDLEWARE_FLOOR,
    "ledger_on_a_subclass": MIDDLEWARE_FLOOR,
    "ledger_on_bedrock": MIDDLEWARE_FLOOR,
    "ledger_on_vertex": MIDDLEWARE_FLOOR,
    "ledger_with_default_headers": CLIENT_HEADERS_FLOOR,
    "ledger_on_bedrock_streams": BEDROCK_STREAMS_FLOOR,
}
WITH_AN_UPLOAD = ("prefix", "prefix_async", "ledger")


@pytest.mark.parametrize(("program", "floor"), FLOORS.items())
def test_a_migrated_program_on_its_floor(program, floor, site, tmp_path):
    python = ENVIRONMENTS / floor / "bin" / "python"
    if not python.exists():
        if "OLD_SDKS" in os.environ:
            pytest.fail(f"{ENVIRONMENTS} has no environment for anthropic {floor}")
        pytest.skip(f"needs an environment with anthropic {floor}, which .ci/run makes")
    shutil.copytree(Path(runtime.__file__).parent, tmp_path / "append_only")
    shutil.copy(Path(__file__).with_name("old_sdk_programs.py"), tmp_path / "main.py")

    with StandIn() as api:
        command = [python, "main.py", program, api.url, f"{site.url}/live"]
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120)

    assert (result.returncode, result.stderr, result.stdout) == (0, "", f"{floor}.0\n")
    assert [exchange.error for exchange in api.exchanges if exchange.error] == []
    turns = [exchange for exchange in api.exchanges if exchange.kind == "message"]
    assert len(api.exchanges) > len(turns) == 8  # the others are summaries
    for n, exchange in enumerate(turns):
        assert exchange.thinking_replayed >= min(n, 1)
        assert in_force(exchange) == {f"Step {n}."}
        assert set(exchange.view.tools) == {"a", f"t{n}"}
    assert len(api.files) == (program in WITH_AN_UPLOAD)
    if "default_headers" in program:
        assert all("files-api-2025-04-14" in exchange.betas for exchange in api.exchanges)

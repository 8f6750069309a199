"""`verify` on each program of before_after/, run as a user would run it."""

import itertools
import os
import re
import shlex
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "before_after"
# Each example's entry point, and the rule that `verify` must blame if its `before` breaks.
CASES = {
    "all_four": ("oncall.py", "url-file"),
    "chat_bot": ("run_bot.py", "system-rebuilt"),
    "fastapi_service": ("visit.py", "system-rebuilt"),
    "message_classes": ("coach.py", "system-rebuilt"),
    "new_model": ("puzzle.py", None),
    "own_summary": ("planner.py", "history-summarized"),
    "provider_layer": ("host.py", "system-rebuilt"),
    "reminder": ("support.py", "message-edited"),
    "save_and_resume": ("journal.py", "system-rebuilt"),
    "sliding_window": ("tutor.py", "history-truncated"),
    "system_prompt": ("chat.py", "system-rebuilt"),
    "text_only": ("chat.py", "first-block-text"),
    "tool_list": ("agent.py", "tools-edited"),
    "tool_results": ("agent.py", "tool-results-edited"),
    "url_files": ("watch.py", "url-file"),
}


class ChangingChart(BaseHTTPRequestHandler):
    versions = itertools.count()

    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(b"\x89PNG\r\n\x1a\n%d" % next(self.versions))

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def chart_url():
    with ThreadingHTTPServer(("127.0.0.1", 0), ChangingChart) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{server.server_port}/chart.png"
        server.shutdown()


@pytest.fixture
def verify(tmp_path, chart_url):
    def run(case, side, *options, edit=None):
        folder = shutil.copytree(EXAMPLES / case / side, tmp_path / side)
        if edit:
            entry = folder / CASES[case][0]
            entry.write_text(entry.read_text().replace(*edit))
        command = [sys.executable, CASES[case][0]]
        if case == "save_and_resume":  # one run for each line
            loop = f'while read -r line; do echo "$line" | {shlex.join(command)} || exit; done'
            command = ["sh", "-c", loop]
        script, typed = EXAMPLES / case / "replies.json", EXAMPLES / case / "input.txt"
        options += ("--script", script) if script.exists() else ()
        env = {"PATH": os.environ["PATH"], "PYTHONPATH": str(EXAMPLES.parent), "COLUMNS": "200"}
        return subprocess.run(
            [sys.executable, "-m", "codemods", "verify", *options, "--", *command],
            cwd=folder,
            env=env | {"CHART_URL": chart_url, "APPEND_ONLY_ALLOW_HOSTS": "127.0.0.1"},
            input=typed.read_text() if typed.exists() else "",
            capture_output=True,
            text=True,
            timeout=120,
        )

    return run


def test_every_example_is_listed():
    assert {path.parent.name for path in EXAMPLES.glob("*/before")} == CASES.keys()


@pytest.mark.parametrize("case", [case for case, (_, rule) in CASES.items() if rule])
def test_before_fails_for_its_own_reason(verify, case):
    done = verify(case, "before")
    blamed = re.findall(r"^ +(?:error (\S+) at |(first-block-text):)", done.stdout, re.MULTILINE)
    assert (done.returncode, set(map("".join, blamed))) == (1, {CASES[case][1]}), done.stdout


def test_a_before_that_sends_no_thinking_back_proves_nothing_and_is_told_why(verify):
    done = verify("chat_bot", "before", edit=("reply.content)", "reply.content[-1].text)"))
    assert done.returncode == 2
    assert "Found history-truncated, reply-altered, system-rebuilt." in done.stdout
    assert "more input" not in done.stdout


def test_a_before_that_only_the_new_model_refuses_is_not_blamed_for_an_edit(verify):
    done = verify("new_model", "before", "--model", "claude-opus-5-6")
    assert done.returncode == 2
    assert "failed for another reason than the check" in done.stdout


@pytest.mark.parametrize("case", CASES)
def test_after_passes(verify, case):
    done = verify(case, "after")
    assert (done.returncode, "Append-only." in done.stdout) == (0, True), done.stdout + done.stderr

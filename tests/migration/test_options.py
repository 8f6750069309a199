"""The settings of a run, and files as people save them."""

import ast
import json
from pathlib import Path

import pytest

from codemods.engine import examine
from codemods.settings import Compaction, OnMismatch, Platform, Settings
from tests.migration.harness import prove
from tests.migration.shapes import CUTS, ECHOES, PROMPTS, STORES, TOOLS, lines_for, render, shape

ROOT = Path(__file__).parents[2]
TIDY_AND_SPREAD = pytest.mark.parametrize("store", ["attribute", "per-user"])


def chat(program, *shapes, store="attribute", padding=""):
    lines = (line + padding for line in lines_for(*shapes))
    return program(render(STORES[store], *shapes), lines)


@TIDY_AND_SPREAD
def test_threshold_compaction(program, store):
    made = chat(program, PROMPTS["S3"], CUTS["H1"], store=store, padding=" word" * 5000)
    proof = prove(made, compaction=Compaction.THRESHOLD)
    after = proof.after
    assert any("50,000 tokens" in finding.cost for finding in proof.findings)
    assert {e.body["context_management"]["edits"][0]["type"] for e in after.summaries} == {
        "compact_20260112"
    }


@TIDY_AND_SPREAD
def test_a_platform_gets_only_what_it_supports(program, store):
    after = prove(chat(program, TOOLS["T3"], store=store), platform=Platform.VERTEX).after
    assert after.asked[-1].betas == {"mid-conversation-tool-changes-2026-07-01"}


@TIDY_AND_SPREAD
def test_mismatches_can_be_made_errors(program, store):
    after = prove(chat(program, PROMPTS["S1"], store=store), on_mismatch=OnMismatch.ERROR).after
    binding = after.asked[-1].body["thinking"]["block_binding"]
    assert binding == {"prefix_mismatch_behavior": "error"}


def test_recovery_survives_an_edit_that_the_analysis_cannot_see(program):
    unseen = shape(after_turn="""exec("self.history[0]['content'] += '!'")""")
    made = chat(program, PROMPTS["S1"], unseen)
    made.fix(on_mismatch=OnMismatch.RECOVER)
    after = made.run()
    assert after.error is None
    assert "thinking is left out" in after.warnings[0]


def test_an_echo_is_not_mended_into_a_failure(program):
    made = chat(program, CUTS["H1"], ECHOES["A2"])
    made.fix(select=frozenset({"reply-altered"}), errors_only=False)
    after = made.run()
    assert made.marks == {"with_thinking"}
    assert (after.error, after.is_broken) == (None, False)


def test_an_ignore_comment_names_its_rule(program):
    for rule, found in (("history-truncated", []), ("url-file", ["history-truncated"])):
        comment = f"view = HISTORY[-CAP:]  # appendonly: ignore[{rule}]"
        made = chat(program, shape(before_request=comment, view="view"))
        assert [finding.rule for finding in made.check()] == found


def test_a_deleted_message_is_never_sent_again(program):
    forget = shape(
        before_turn="""
            if text.startswith("/forget"):
                del HISTORY[2:4]
        """
    )
    made = program(
        render(STORES["attribute"], PROMPTS["S1"], forget),
        ["one", "my secret", "/note a", "three", "/forget", "five"],
    )
    made.fix()
    after = made.run()
    assert (after.error, after.is_broken) == (None, False)
    assert ["my secret" in str(e.body) for e in after.asked] == [False, True, True, False, False]


def test_the_model_moves_and_what_it_refuses_goes(program):
    arguments = (
        'model="claude-sonnet-4-5", max_tokens=4096, messages=$view, '
        'thinking={"type": "enabled", "budget_tokens": 2048}, extra_body={"top_k": 5}'
    )
    made = chat(program, shape(calls=False, arguments=arguments))
    made.fix(model="claude-opus-5-6")
    after = made.run()
    assert after.error is None
    assert after.asked[-1].thinking_replayed == len(after.asked) - 1


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.replace("    ", "\t").encode(),
        lambda text: f"# coding: latin-1\n# é\n\n{text}".encode("latin-1"),
        lambda text: text.rstrip().encode(),
    ],
)
def test_how_a_file_is_saved_makes_no_difference(program, save):
    made = program(
        (ROOT / "before_after/all_four/before/oncall.py").read_text().replace("WINDOW", "W")
    )
    path, original = made.folder / "main.py", made.source
    made.fix()
    expected = save(made.source)
    path.write_bytes(save(original))
    made.fix()
    assert ast.dump(ast.parse(path.read_bytes())) == ast.dump(ast.parse(expected))
    assert (b"\r\n" in expected, b"\t" in expected) == (
        b"\n" not in path.read_bytes().replace(b"\r\n", b""),
        b"\n  " not in path.read_bytes(),
    )


def test_a_notebook_keeps_its_outputs(program):
    made = chat(program, PROMPTS["S1"])
    head, tail = made.source.split("class Agent")
    outputs = [{"output_type": "stream", "name": "stdout", "text": ["é\n"]}]
    cells = [
        {"cell_type": "code", "metadata": {"tags": ["x"]}, "outputs": outputs, "source": source}
        for source in ("%pip install anthropic", head, "class Agent" + tail)
    ]
    notebook = made.folder / "chat.ipynb"
    notebook.write_text(json.dumps({"nbformat": 4, "metadata": {}, "cells": cells}, indent=1))
    (made.folder / "main.py").unlink()
    made.fix()
    fixed = json.loads(notebook.read_text())["cells"]
    assert [cell | {"source": ""} for cell in fixed] == [cell | {"source": ""} for cell in cells]
    (made.folder / "main.py").write_text("\n".join("".join(c["source"]) for c in fixed[1:]))
    assert made.run().asked[-1].thinking_replayed > 10


def test_the_byte_filter_changes_no_finding(program):
    spellings = shape(
        top="'''A `\"\"\"` and a client.messages.create(...) in prose.'''",
        request="response = (client\n    .messages  # the resource\n    .create($arguments))",
    )
    made = chat(program, CUTS["H2"], spellings)
    paths = [made.folder, ROOT / "before_after", ROOT / "tests/runtime"]
    filtered = examine(paths, Settings()).report
    whole = examine(paths, Settings(), prefilter=lambda _: True).report
    assert (filtered.requests, filtered.findings) == (whole.requests, whole.findings)
    assert any(finding.cause.path.name == "main.py" for finding in filtered.findings)


@pytest.mark.parametrize(
    "source", ['{"type":  "url", "url": text}', "dict(type = 'url', url=text)"]
)
def test_spacing_does_not_hide_a_url_source(program, source):
    image = f'{{"type": "image", "source": {source}}}'
    ask = f'HISTORY.append({{"role": "user", "content": [{image}]}})'
    assert [finding.rule for finding in chat(program, shape(ask=ask)).check()] == ["url-file"]

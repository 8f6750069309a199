"""Runs a program in this process against the stand-in, before and after `fix`."""

import contextlib
import io
import logging
import os
import re
import runpy
import shutil
import sys
import textwrap
from dataclasses import dataclass, field
from pathlib import Path
from unittest import mock

from codemods.engine import examine
from codemods.files.writing import write
from codemods.settings import Settings
from codemods.standin import StandIn
from tests.migration.views import in_force, lines_of, lost, parts_of, size_of, text_of

MODEL = "claude-opus-5-6"
OLD_MODEL = "claude-haiku-4-5"  # runs no prefix check
SUMMARISER = "claude-sonnet-4-5"  # the model of a program's own side requests
ALL, IN_STEPS, FLOOR = "all of it", "in large steps", "only what no edit spoils"
MAX_GROWTH = 2.1  # twice, as the helpers count tokens, which is roughly
LIMITS = {"size_limit", "cleared", "shortened", "sent_once", "compacts", "edits"}
MARK = re.compile(
    r"(?<!def )\b(size_limit|cleared|shortened|sent_once|own_wording|with_data|with_thinking"
    r"|compacts|edits|reminders)[(=]"
)


def answering():
    """Numbered answers. After a user turn that says "tools", two rounds of tool calls first."""
    count, owed = 0, 0

    def reply(exchange):
        nonlocal count, owed
        if exchange.body["model"] == SUMMARISER:
            return "A summary."
        count += 1
        said = next(m for m in reversed(exchange.view.messages) if m["role"] == "user")
        if not any(block["type"] == "tool_result" for block in said["content"]):
            owed = 2 * ("use tools" in str(said))
        words = {"type": "text", "text": f"Answer {count}."}
        if not owed or not exchange.view.tools:
            return [words]
        owed -= 1
        return [words, {"type": "tool_use", "name": min(exchange.view.tools)}]

    return reply


@dataclass
class Run:
    folder: Path
    output: str = ""
    error: Exception | None = None
    exchanges: list = field(default_factory=list)
    warnings: list = field(default_factory=list)
    uploads: list = field(default_factory=list)

    @property
    def asked(self):
        """The conversation's requests, without summaries and token counts."""
        return [e for e in self.exchanges if e.kind == "message" and e.body["model"] != SUMMARISER]

    @property
    def summaries(self):
        return [e for e in self.exchanges if e.kind == "compaction"]

    @property
    def refusals(self):
        return [exchange.error for exchange in self.exchanges if exchange.refused]

    def showing(self, text):
        """The requests, counted from 1, that have this text in view."""
        return [n for n, asked in enumerate(self.asked, 1) if text in text_of(asked.view)]

    @property
    def is_broken(self):
        return any(exchange.spoiled or exchange.tampered for exchange in self.exchanges)


@dataclass
class Program:
    folder: Path
    entry: str = "main.py"
    inputs: tuple[str, ...] = ("",)  # one for each start of the program
    script: object = answering  # makes the stand-in's script
    chart: object = None

    @classmethod
    def of(cls, folder, source, lines=(), **options):
        files = source if isinstance(source, dict) else {"main.py": source}
        for name, text in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(textwrap.dedent(text).lstrip("\n").encode())
        return cls(folder, inputs=("".join(f"{line}\n" for line in lines),), **options)

    @property
    def source(self):
        return (self.folder / self.entry).read_text()

    @property
    def marks(self):
        """What `fix` wrote into the source to say what may come back."""
        own = (path for path in self.folder.rglob("*.py") if path.parent.name != "append_only")
        return {mark for path in own for mark in MARK.findall(path.read_text())}

    def check(self, **settings):
        report = examine([self.folder], Settings(**settings)).report
        assert not report.skipped
        return report.findings

    def fix(self, **settings):
        migration = examine([self.folder], Settings(**settings))
        changes = migration.changes()
        assert not changes.skipped
        assert not write(changes)
        assert not examine([self.folder], Settings(**settings)).changes().files, "a second run"
        return migration.report.findings

    def run(self, model=MODEL, *, env=None, resumes=False, judged_as=None):
        """In a scratch copy, which holds what an earlier run stored only if it `resumes`."""
        run = Run(self.folder.with_name(f"{self.folder.name}-run"))
        if not resumes:
            shutil.rmtree(run.folder, ignore_errors=True)
        shutil.copytree(self.folder, run.folder, dirs_exist_ok=True)
        with StandIn(self.script(), judged_as) as api:
            env = api.env | {"MODEL": model, "XDG_STATE_HOME": str(run.folder)} | (env or {})
            env |= self.chart.serve_through(api) if self.chart else {}
            for text in self.inputs:
                with _as_process(env, text, run), contextlib.suppress(SystemExit):
                    try:
                        runpy.run_path(self.entry, run_name="__main__")
                    except Exception as error:
                        run.error = error
        run.exchanges, run.uploads = api.exchanges, list(api.files.values())
        return run


@contextlib.contextmanager
def _as_process(env, text, run):
    """Its modules are forgotten afterwards, and with them all that the helpers remember."""
    folder = run.folder
    output, handler = io.StringIO(), logging.Handler(logging.WARNING)
    handler.emit = lambda record: run.warnings.append(record.getMessage())
    logging.getLogger("append_only").addHandler(handler)
    with (
        contextlib.chdir(folder),
        contextlib.redirect_stdout(output),
        mock.patch.dict(os.environ, env),
        mock.patch.multiple(sys, stdin=io.StringIO(text), path=[str(folder), *sys.path]),
    ):
        try:
            yield
        finally:
            logging.getLogger("append_only").removeHandler(handler)
            run.output += output.getvalue()
            for name in [name for name in sys.modules if _is_from(folder, sys.modules[name])]:
                del sys.modules[name]
            sys.path_importer_cache.pop(str(folder), None)


def _is_from(folder, module):
    """A namespace package has no file, only a path."""
    places = (vars(module).get(name) for name in ("__file__", "__path__"))
    return any(str(folder) in str(place) for place in places)


@dataclass
class Proof:
    findings: list
    marks: set
    before: Run
    meant: Run  # the old program on a model without the check
    after: Run

    @property
    def rules(self):
        return {finding.rule for finding in self.findings}

    @property
    def fixes(self):
        return {finding.fix for finding in self.findings}

    @property
    def views(self):
        """What the model sees at each request of the old program, and of the new."""
        pairs = zip(self.meant.asked, self.after.asked, strict=True)
        return [(old.view, new.view) for old, new in pairs]

    @property
    def came_back(self):
        """What the new program shows of the conversation, and the old one did not."""
        return [part for old, new in self.views for part in lost(parts_of(new), parts_of(old))]

    @property
    def outcome(self):
        return self.fixes, self.marks, self.thinking

    @property
    def thinking(self):
        """How much of it is kept."""
        replayed = [exchange.thinking_replayed for exchange in self.after.asked]
        if replayed == list(range(len(replayed))):
            return ALL
        return IN_STEPS if self.came_back else FLOOR

    @property
    def growth(self):
        """The new program's largest context, as a multiple of the old one's."""
        old, new = (max(size_of(e.view) for e in run.asked) for run in (self.meant, self.after))
        return new / old


def prove(program, stand_ins=(), **settings):
    """Migrates the program, and holds it to the design's promises.

    `stand_ins` are texts that the program puts in place of what it removes: a placeholder, or its
    own summary. The model may see the original instead, or what the server puts in its place.
    """
    before, meant = program.run(), program.run(OLD_MODEL)
    assert meant.error is None
    findings = program.fix(**settings)
    left = [finding for finding in program.check(**settings) if not finding.is_optional]
    assert {finding.remedy for finding in left} == set()

    unchecked = program.run(OLD_MODEL)
    assert (unchecked.error, unchecked.output) == (None, meant.output)
    assert _sent(unchecked) == _sent(meant), "other requests on a model without the check"

    after = program.run()
    assert (after.error, after.refusals, after.is_broken) == (None, [], False)
    assert after.output == meant.output
    proof = Proof(findings, program.marks, before, meant, after)
    _assert_nothing_is_lost(proof, stand_ins)
    _assert_nothing_comes_back(proof)
    if proof.thinking == ALL:
        assert after.warnings == []
    return proof


def _assert_nothing_is_lost(proof, stand_ins):
    for number, (old, new) in enumerate(proof.views, 1):
        prompt, parts = lines_of(old.instructions), parts_of(old)
        if "reminders" in proof.marks:  # the operator's, which now go as system messages
            reminders = [part for part in parts if part.text in new.instructions]
            prompt += [part.text for part in reminders]
            parts = [part for part in parts if part not in reminders]
        parts = [part for part in parts if part.text not in stand_ins]
        assert lost(parts, parts_of(new)) == [], f"something is lost at request {number}"
        assert in_force(new) == prompt, f"another prompt at request {number}"
        assert new.tools == old.tools, f"other tools at request {number}"


def _assert_nothing_comes_back(proof):
    if not proof.marks & LIMITS:
        assert proof.came_back == [], "something with no mark came back"
    if "own_wording" in proof.marks:
        return
    earlier = set()
    for number, (old, new) in enumerate(proof.views, 1):
        earlier.update(lines_of(old.instructions))
        withdrawn = [line for line in earlier if line not in text_of(old)]
        shown = [line for line in withdrawn if line in text_of(new)]
        assert shown == [], f"withdrawn data at request {number}"


def _sent(run):
    """A reply's text and its one text block are the same to the API."""
    return [(e.body | {"messages": e.view.messages}, e.betas) for e in run.exchanges]

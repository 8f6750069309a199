"""Each way that `system` or `tools` comes to differ, and the steady program that looks like it."""

from textwrap import dedent, indent

import pytest

from tests.migration.harness import Program

HEAD = """
import dataclasses, functools, json, os, re, sys, threading, time
import anthropic

client = anthropic.Anthropic()
ticks = iter(range(99))

def user(text):
    return {"role": "user", "content": text}
"""
ASK = """
{log}.append(user(line))
reply = client.messages.create(
    model="claude-opus-5-6", max_tokens=99, system={system}, messages={sent}
)
{log}.append({{"role": "assistant", "content": reply.content}})
"""
TICK = "str(next(ticks))"
SESSION = "class Session:\n    def __init__(self):\n        self.log = []\nsessions = {}\n"
DOCS = 'DOCS = ["one", "two", "three"]\n'
STATE = """
@dataclasses.dataclass
class State:
    lang: str = "en"
    def switch(self, lang):
        {}
state = State()
"""


def ask(system, log="log", sent=None):
    return ASK.format(system=system, log=log, sent=sent or log)


def loop(top, turn):
    body = indent(f"line = line.strip()\n{turn}", " " * 8)
    main = f"def main():\n    log = []\n    for line in sys.stdin:\n{body}\nmain()\n"
    return f"{HEAD}{dedent(top)}\n{main}"


def chat(system, top="", before="", after="", **lists):
    return loop(top, f"{before}{ask(system, **lists)}{after}")


def agents(top, turn):
    method = indent(ask("self.system", "(log or self.log)"), " " * 8)
    kind = "class Agent:\n    def __init__(self, system, log=None):\n"
    kind += "        self.system = system\n        self.log = log or []\n"
    return loop(f"{kind}    def ask(self, line, log=None):{method}{top}", turn)


CHANGING = {
    "a list that feeds the history": chat(TICK, before="new = [user(line)]\nlog.extend(new)"),
    "a head from a helper": chat(
        '"Hi."', "def head(line):\n    return [user(line)]", sent="head(line) + log"
    ),
    "a session as a default": chat(
        TICK, SESSION, 's = sessions.setdefault("a", Session())', log="s.log"
    ),
    "a session as a fallback": chat(
        TICK, SESSION, 's = sessions["a"] = sessions.get("a") or Session()', log="s.log"
    ),
    "a cached session": chat(
        TICK,
        SESSION + "@functools.cache\ndef get(key):\n    return Session()",
        "s = get(1)",
        log="s.log",
    ),
    "a reset after a return": chat(
        TICK,
        "def reset(line, log):\n    if line:\n        return\n    log.clear()",
        "reset(line, log)",
    ),
    "a reset after what may raise": chat(
        TICK, before="try:\n    int(line)\n    log = []\nexcept ValueError:\n    pass"
    ),
    "a reset that is skipped": chat(TICK, after="if line:\n    continue\nlog = []"),
    "a tail that is put back": chat(
        '"Hi."',
        after="kept = log[-2:]\nlog.clear()\nfor each in kept:\n    log.append(each)",
    ),
    "two agents": agents(
        'one, two = Agent("A."), Agent("B.")',
        'log.append(user("Go."))\none.ask(line, log)\ntwo.ask(line, log)',
    ),
    "a handoff": agents(
        'team = [Agent("A.", [user("Go.")])]',
        "team[0] = Agent(line, team[0].log)\nteam[0].ask(line)",
    ),
    "a table of builders": chat(
        'BUILD[line == "one"]()', 'BUILD = {True: lambda: "A.", False: lambda: "B."}'
    ),
    "a replaced record": chat(
        "held.lang", STATE.format("pass"), "held = dataclasses.replace(state, lang=line)"
    ),
    "one builder with two arguments": HEAD
    + 'def prompt(role):\n    return f"Be {role}."\nlog, line = [], "Go."'
    + ask('prompt("a")')
    + ask('prompt("b")'),
    "a reply after another question": HEAD
    + 'log, line = [], "Go."'
    + ask('"Hi."', sent='[user("First.")]')
    + ask('"Hi."'),
    "a key function": chat("max(DOCS, key=lambda doc: doc == line)", DOCS),
    "a sort in place": chat(
        "str(out)", DOCS, "out = list(DOCS)\nout.sort(key=lambda d: d == line)"
    ),
    "a mapped function": chat('re.sub("x", tick, "x")', f"def tick(_):\n    return {TICK}"),
    "a conditional result": chat(
        "find(line)",
        DOCS
        + "def find(line):\n    for doc in DOCS:\n        if doc == line:\n            return doc",
    ),
    "a guard in a loop": chat(
        "str(out)",
        DOCS,
        "out = []\nfor doc in DOCS:\n    if doc == line:\n        continue\n    out.append(doc)",
    ),
    "set once, after a reply": chat(
        "state.lang or 'Hi.'",
        STATE.format("pass") + "state.lang = None",
        after="if not state.lang:\n    state.lang = line",
    ),
    "a table that is filled by need": chat(
        "str(seen)", "seen = {}", "if line not in seen:\n    seen[line] = 1"
    ),
    "a whole object": chat("str(state)", STATE.format("self.lang = lang"), "state.switch(line)"),
    "a field set by name": chat(
        "state.lang", STATE.format('setattr(self, "lang", lang)'), "state.switch(line)"
    ),
    "a cache that is cleared": chat(
        "prompt()", f"@functools.cache\ndef prompt():\n    return {TICK}", "prompt.cache_clear()"
    ),
    "a decorator of the program's": chat(
        "prompt()",
        f"def cache(f):\n    return lambda: f() + {TICK}\n@cache\ndef prompt():\n    return 'Hi.'",
    ),
    "the environment": {
        "main.py": chat('os.environ["SAID"]', "import other", "other.note(line)"),
        "other.py": "import os\ndef note(line):\n    os.environ.update(SAID=line)\n",
    },
    "the directory": chat('os.path.abspath(".")', before="os.mkdir(line)\nos.chdir(line)"),
    "a thread": chat(
        'held["said"]',
        """
        import queue
        held, lines = {"said": "Hi."}, queue.Queue()
        def work():
            for _ in range(3):
                held["said"] = lines.get()
                lines.task_done()
        threading.Thread(target=work, daemon=True).start()
        """,
        "lines.put(line)\nlines.join()",
    ),
    "a dict's key": chat("json.dumps({line: 1})"),
    "the local names": chat('"{line}".format(**locals())'),
    "a default that is overridden": chat(
        "prompt(**json.loads(json.dumps({'said': line})))",
        "def prompt(said='Hi.'):\n    return said",
    ),
}
STEADY = {
    "a template": chat('T.render(n="x")', 'import jinja2\nT = jinja2.Template("Hi {{ n }}")'),
    "a constant head from a helper": chat(
        '"Hi."', 'def head():\n    return [user("Go.")]', sent="head() + log"
    ),
    "a new session for each line": chat(TICK, SESSION, "s = Session()", log="s.log"),
    "a reset at each turn's end": chat(TICK, after="log = []"),
    "an agent for each line": agents("", "agent = Agent(line)\nagent.ask(line)\nagent.ask(line)"),
    "agents with their own histories": agents(
        'one, two = Agent("A."), Agent("B.")', "one.ask(line)\ntwo.ask(line)"
    ),
    "a table that is sorted and mapped": chat(
        '" ".join(map(show, sorted(DOCS, key=lambda doc: doc[0])))',
        DOCS + "def show(doc):\n    return doc.title()",
    ),
    "objects that describe themselves": chat(
        "str([each.describe() for each in TABLE])",
        """
        class Tool:
            def __init__(self, name):
                self.name, self.calls = name, 0
            def describe(self):
                return {"name": self.name}
            def run(self):
                self.calls += 1
        TABLE = [Tool("a"), Tool("b")]
        """,
        after="TABLE[0].run()",
    ),
    "set once, before a request": chat(
        "state.lang",
        STATE.format("pass") + "state.lang = None",
        "if not state.lang:\n    state.lang = " + TICK,
    ),
    "a cache": chat("prompt()", f"@functools.cache\ndef prompt():\n    return {TICK}"),
    "an object that is left alone": chat("str(state)", STATE.format("pass")),
    "another variable of the environment": chat(
        'os.getenv("TONE", "Hi.")', before='os.environ["SAID"] = line'
    ),
}


@pytest.mark.parametrize("name", CHANGING)
def test_a_program_that_gets_the_400_has_an_error(service, name):
    program = Program.of(service, CHANGING[name], ["one", "two", "three"])
    run = program.run()
    assert run.refusals
    assert run.is_broken
    assert "error" in {finding.severity for finding in program.check()}


@pytest.mark.parametrize("name", STEADY)
def test_a_steady_opening_is_proved(service, name):
    assert Program.of(service, STEADY[name]).check() == []

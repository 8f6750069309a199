"""A use is harmless only in a known form, whatever it is called and however it is reached."""

import pytest

from tests.migration.harness import Program
from tests.verdicts.mutants import LAYOUTS, fill, loop

IMPORTS = "import collections, configparser, contextlib, heapq, importlib, logging, os, random\n"
PLUGIN = "def info(given):\n    del given[:1]\ncopy = dump = format = append = info\n"
# Loaded by name, so that its code cannot be followed.
LOAD = 'import runpy, types\nplugin = types.SimpleNamespace(**runpy.run_path("plugin.txt"))'

EDITS = {
    "a bound method": "drop = messages.pop\ndrop(0)",
    "a method by name": 'getattr(messages, "p" + "op")(0)',
    "a key like a field": 'box = {k: m for k, m in zip(["text"], messages)}\n'
    'box["text"]["content"] = "x"',
    "a dict of pairs": 'dict(enumerate(messages))[0]["content"] = "x"',
    "the end of a tuple": '(None, messages[0])[-1]["content"] = "x"',
    "after a star": '*_, held = None, None, messages[0]\nheld["content"] = "x"',
    "a sort key": 'sorted(messages[:1], key=lambda held: held.update(content="x") or 0)',
    "a mapped function": "def same(held):\n    return held\n"
    'next(map(same, messages))["content"] = "x"',
    "joined lists": 'sum([messages], [])[0]["content"] = "x"',
    "a default": 'next(iter(()), messages[0])["content"] = "x"',
    "a block's vars": 'vars(messages[1]["content"][1])["text"] = "x"',
    "a pattern": 'match messages:\n    case [held, *_]:\n        held["content"] = "x"',
    "a list from a lambda": "held = (lambda: messages)()\nheld[:] = held[2:]",
    "a context manager": "@contextlib.contextmanager\ndef opened():\n    yield messages\n"
    "with opened() as held:\n    del held[:2]",
    "a special method": "class Log:\n    def __getitem__(self, at):\n        return messages[at]\n"
    'Log()[0]["content"] = "x"',
    "the tools, by the standard library": "operator.delitem(tools, 0)",
    "the tools, by a rare method": "tools[0].popitem(); tools[0].update(input_schema={'type': "
    "'object', 'properties': {}})",
    "the tools, out of sight": f"{LOAD}\nplugin.info(tools)",
}
EDITS |= {
    f"a plugin's {name}": f"{LOAD}\nplugin.{name}(messages)"
    for name in ("info", "copy", "dump", "format", "append")
}
READS = {
    "a log": 'logging.getLogger().log(10, "%s", messages)',
    "a pattern": "for block in reply.content:\n    match block:\n"
    "        case anthropic.types.TextBlock(text=text):\n            print(text)",
    "a mapped reader": 'def show(held):\n    return held["role"]\nprint(*map(show, messages))',
    "mapped copies": 'next(map(lambda held: {"a": held["role"]}, messages))["a"] = set(tools[0])',
    "a template": 'print("{}".format(messages), ", ".join(map(str, tools)))',
    "a renamed library": "from json import dumps as as_text\nas_text(messages, default=str)",
    "a tool's name": f'{LOAD}\nplugin.info([each["name"] for each in tools])',
    "a new message": 'note = {"role": "user", "content": "a"}\nnote["content"] += "b"\n'
    "messages.append(note)",
}
# What is set up, what the request is given in place of `system=system`, and the edit.
OPENINGS = {
    "a heap": ("tasks = []", "system=str(tasks)", "heapq.heappush(tasks, 1)"),
    "a set": ("left = {1, 2}", "system=str(left)", "left.difference_update([1])"),
    "a parser": (
        'ini = configparser.ConfigParser()\nini["a"] = {"b": "c"}',
        'system=ini["a"]["b"]',
        'ini.set("a", "b", "d")',
    ),
    "a reload": (
        "import settings",
        "system=settings.PROMPT[0]",
        'open("settings.py", "w").write("PROMPT = [\'Other.\']"); importlib.reload(settings)',
    ),
    "a rendered list": (
        f'rules = ["a", "b"]\n{LOAD}',
        'system=" ".join(rules)',
        "plugin.info(rules)",
    ),
    "a late import": ("import settings", "system=str(settings.PROMPT)", "import addition"),
    "a refill": (
        'table = {"a": "b"}',
        'system=table["a"]',
        """table.update(json.loads('{"a": "c"}'))""",
    ),
    "an update": ("options = {}", "**options", 'options.update(system="a")'),
    "a merge": ('options, more = {}, {"system": "a"}', "**options", "options |= more"),
    "a removal": ('options = {"system": "a"}', "**options", 'del options["system"]'),
    "a choice": ("", '**({"system": "a"} if turn > 2 else {})', "pass"),
    "a prompt in extra_body": ("", 'extra_body={"system": f"Turn {max(turn, 2)}"}', "pass"),
    "messages in extra_body": ("", 'extra_body={"messages": messages[-5:]}', "pass"),
    "a client that edits": (
        "class Short(anthropic.Anthropic):\n"
        "    def post(self, path, *, body, **rest):\n"
        '        body["messages"] = body["messages"][-5:]\n'
        "        return super().post(path, body=body, **rest)\n"
        "client = Short()",
        "system=system",
        "pass",
    ),
}


def source_with(edit):
    guarded = fill("if turn == 2:\n    $edit", edit=edit)
    return IMPORTS + loop(LAYOUTS["script"], [("at_end", guarded)])


def program_of(folder, source):
    program = Program.of(folder, source)
    (folder / "plugin.txt").write_text(PLUGIN)
    (folder / "settings.py").write_text('PROMPT = ["Be brief."]\n')
    (folder / "addition.py").write_text('from settings import PROMPT\nPROMPT.append("Be kind.")\n')
    return program


def assert_refused_and_found(program):
    assert "error" in {finding.severity for finding in program.check()}
    assert [asked.status for asked in program.run().asked] == [200, 200, 200, 400]


@pytest.mark.parametrize("name", EDITS)
def test_an_edit_is_found(service, name):
    assert_refused_and_found(program_of(service, source_with(EDITS[name])))


@pytest.mark.parametrize("name", READS)
def test_a_read_is_clean(service, name):
    assert program_of(service, source_with(READS[name])).check() == []


@pytest.mark.parametrize("name", OPENINGS)
def test_a_change_to_the_other_arguments_is_found(service, name):
    setup, arguments, edit = OPENINGS[name]
    source = source_with(edit).replace("system=system", arguments)
    source = source.replace("for turn in", f"{setup}\nfor turn in")
    assert_refused_and_found(program_of(service, source))


def test_a_method_that_is_looked_up_is_a_request(service):
    source = source_with("del messages[:2]")
    source = source.replace("client.messages.create", 'getattr(client.messages, "create")')
    assert_refused_and_found(program_of(service, source))


def test_a_reply_that_is_read_from_the_connection_may_hold_thinking(service):
    source = """\
import http.client, json, types

def create(**body):
    connection = http.client.HTTPConnection("127.0.0.1")
    connection.request("POST", "/v1/messages", json.dumps(body), {"anthropic-version": "1"})
    return types.SimpleNamespace(**json.load(connection.getresponse()))

messages = []
while True:
    messages.append({"role": "user", "content": input()})
    reply = create(model="claude-opus-5-6", max_tokens=99, messages=messages[-3:])
    messages.append({"role": "assistant", "content": reply.content})
"""
    assert "error" in {finding.severity for finding in Program.of(service, source).check()}

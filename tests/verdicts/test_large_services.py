"""A large service shares its budget, and one that is full of requests is followed less far."""

import pytest

from codemods.analysis import project
from codemods.engine import examine
from codemods.settings import Settings
from tests.routes.seeing import write

CLIENT = "import anthropic\n\nclient = anthropic.Anthropic()\n"
ASK = 'client.messages.create(model="claude-opus-5-6", max_tokens=9, messages={})'
ONE_SHOT = f"""
from clients import client

def ask(question):
    return {ASK.format('[{"role": "user", "content": question}]')}
"""
PROVIDER = f"""
from clients import client

class Provider:
    def send(self, messages):
        return {ASK.format("messages")}
"""
LOOP = f"""
from clients import client
from trimming import trim

messages = []
while True:
    messages.append({{"role": "user", "content": input()}})
    trim(messages)
    reply = {ASK.format("messages")}
    messages.append({{"role": "assistant", "content": reply.content}})
"""
TRIM = "def trim(log):\n    del log[:-9]\n"
CROWD = {f"ask_{n}.py": ONE_SHOT for n in range(40)}


@pytest.fixture(autouse=True)
def every_service_is_large(monkeypatch):
    monkeypatch.setattr(project, "LARGE_SERVICE", 0)


def examined(folder, files):
    return examine([write(folder, {"clients.py": CLIENT, **files})], Settings())


def found(migration):
    return [(each.cause.path.name, each.rule) for each in migration.report.findings]


def test_a_lone_loop_is_followed_into_a_large_module(tmp_path):
    padding = "# nothing\n" * 50_000
    migration = examined(tmp_path, {"chat.py": LOOP, "trimming.py": TRIM + padding})
    assert found(migration) == [("trimming.py", "history-truncated")]


def test_a_loop_among_many_requests_keeps_its_cause(tmp_path):
    migration = examined(tmp_path, {**CROWD, "chat.py": LOOP, "trimming.py": TRIM})
    assert found(migration) == [("trimming.py", "history-truncated")]


def test_a_provider_among_many_requests_gets_the_ledger_at_its_client(tmp_path):
    migration = examined(tmp_path, {**CROWD, "provider.py": PROVIDER})
    assert found(migration) == [("provider.py", "unproved")]
    assert [file.path.name for file in migration.changes().own_files] == ["clients.py"]


def test_a_request_in_sight_hides_none_that_is_far_away(tmp_path):
    near = f"{CLIENT}api = client.messages\n{ASK.format('[]')}\n"
    far = "from near import api\n\ndef send(**arguments):\n    return api.create(**arguments)\n"
    migration = examined(tmp_path, {**CROWD, "near.py": near, "far.py": far})
    assert {"near.py", "far.py"} <= {each.path.name for each in migration.report.requests}

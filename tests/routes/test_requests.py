"""Every way of reaching Claude is a request, whatever the program's own names are."""

import ast

import pytest

from codemods.analysis.prefilter import may_call_claude
from codemods.analysis.requests import Transport
from tests.routes.seeing import requests_under, sent, write

SDK = "import anthropic\nclient = anthropic.Anthropic()\n"
ARGUMENTS = 'model="m", max_tokens=9, messages=["hi"]'
BODY = '{"model": model, "max_tokens": 9, "messages": ["hi"]}'
BOTO = 'import boto3, json\nbedrock = boto3.client("bedrock-runtime")\n'
CHAT = 'from langchain_anthropic import ChatAnthropic\nchat = ChatAnthropic(model="claude-x")\n'
ROUTER = """
from litellm import Router
router = Router(model_list=[{"model_name": "gpt-4o", "litellm_params": {"model": "%s"}}])
router.completion(model="gpt-4o", messages=["hi"])
"""

# Each makes one request, whose messages are `["hi"]`.
IN_SIGHT = {
    Transport.SDK: {
        "a resource in a variable": f"def ask(sdk):\n api = sdk.messages\n api.create({ARGUMENTS})",
        "one of two resources": SDK
        + f"api = client.beta.messages if input() else client.messages\napi.stream({ARGUMENTS})",
        "a raw resource": SDK + f"raw = client.messages.with_raw_response\nraw.create({ARGUMENTS})",
        "a resource as an argument": "def ask(api, **rest):\n api.create(**rest)\n"
        f"def main(sdk):\n ask(sdk.messages, {ARGUMENTS})",
        "a resource from another module": {
            "made.py": SDK + "api = client.messages",
            "app.py": f"from made import api\napi.create({ARGUMENTS})",
        },
        "a resource from another module, and only **": {
            "made.py": SDK + "api = client.messages",
            "app.py": "from made import api\nbody = {'messages': ['hi']}\napi.create(**body)",
        },
        "a declared resource": "from anthropic.resources import Messages\n"
        f"def ask(api: Messages):\n api.create({ARGUMENTS})",
        "the method on an object": "class Bot:\n def __init__(self, sdk):\n"
        f"  self.send = sdk.messages.create\n def ask(self):\n  self.send({ARGUMENTS})",
        "the method from another module": {
            "made.py": SDK + "send = client.messages.create",
            "app.py": f"from made import send\nsend({ARGUMENTS})",
        },
        "the method given to a wrapper": SDK + "def retry(function, **rest):\n function(**rest)\n"
        f"retry(client.messages.create, {ARGUMENTS})",
        "the method given by keyword": SDK
        + f"from helpers import retry\nretry(target=client.messages.create, {ARGUMENTS})",
        "the method decorated": SDK
        + f"from tenacity import retry\nsend = retry(client.messages.create)\nsend({ARGUMENTS})",
        "partial, then messages": SDK + "from functools import partial as bind\n"
        "send = bind(client.messages.create, model='m')\nsend(messages=['hi'])",
        "partial with everything": SDK
        + f"import functools\nfunctools.partial(client.messages.create, {ARGUMENTS})()",
        "a subclass": "from anthropic import Anthropic as Base\nclass Mine(Base): ...\n"
        "Mine().messages.create(messages=['hi'])",
    },
    Transport.LITELLM: {
        "the module renamed": "import litellm as lite\nlite.completion('claude-x', ['hi'])",
        "a star import": f"from litellm import *\nacompletion({ARGUMENTS})",
        "handed to a thread": "import asyncio, litellm\n"
        f"asyncio.to_thread(litellm.completion, {ARGUMENTS})",
        "beside its internals": "from litellm.llms.anthropic import chat\nimport litellm\n"
        f"litellm.completion({ARGUMENTS})",
        "its Messages API": f"import litellm\nlitellm.anthropic.messages.acreate({ARGUMENTS})",
        "a router": ROUTER % "anthropic/claude-opus-5-6",
        "an injected router": {
            "made.py": "import litellm",
            "app.py": f"def ask(router):\n router.acompletion({ARGUMENTS})",
        },
        "by way of another module": {
            "made.py": "from litellm import completion",
            "app.py": f"from made import completion\ncompletion({ARGUMENTS})",
        },
        "renamed in another module": {
            "made.py": "from litellm import completion as ask",
            "app.py": f"from made import ask\nask({ARGUMENTS})",
        },
        "Claude as a fallback": "import litellm\n"
        "litellm.completion(model='gpt-4o', messages=['hi'], fallbacks=['claude-opus-5-6'])",
    },
    Transport.LANGCHAIN: {
        "with tools": CHAT + "chat.bind_tools([]).with_retry().invoke(['hi'])",
        "before a parser": CHAT + "(chat | str).stream(input=['hi'])",
        "renamed": "from langchain_anthropic import ChatAnthropic as Chat\nChat().invoke(['hi'])",
        "made in another module": {
            "made.py": CHAT,
            "app.py": "from made import chat\nchat.ainvoke(['hi'])",
        },
        "chosen by a setting": "import os\nfrom langchain.chat_models import init_chat_model\n"
        "init_chat_model(os.environ['MODEL']).invoke(['hi'])",
        "on Bedrock": "from langchain_aws import ChatBedrockConverse\n"
        "ChatBedrockConverse(model='us.anthropic.claude-opus-5-6').invoke(['hi'])",
    },
    Transport.CONVERSE: {
        "an ARN": BOTO + "bedrock.converse_stream(modelId='arn:aws:bedrock:x', messages=['hi'])",
        "only **": BOTO + "body = {'messages': ['hi']}\nbedrock.converse(**body)",
    },
    Transport.INVOKE_MODEL: {
        "a serialised body": BOTO
        + f"def ask(model):\n bedrock.invoke_model(modelId=model, body=json.dumps({BODY}))",
    },
    Transport.HTTP: {
        "the URL in another module": {
            "made.py": "URL = 'https://api.anthropic.com/v1/messages'",
            "app.py": "import httpx\nfrom made import URL\n"
            f"def ask(model):\n httpx.post(URL, json={BODY})",
        },
        "the headers in another module": {
            "made.py": "HEADERS = {'anthropic-version': '2023-06-01'}",
            "app.py": "import requests\nfrom made import HEADERS\n"
            f"def ask(url, model):\n requests.request('POST', url, headers=HEADERS, json={BODY})",
        },
        "the body in another module": {
            "made.py": f"def body(model):\n return {BODY}",
            "app.py": "from made import body\n"
            "def ask(http, root):\n http.post(root + '/v1/messages', json=body(input()))",
        },
        "the sending in another module": {
            "made.py": "def send(http, path, body):\n http.post(f'{http.root}{path}', json=body)",
            "app.py": "from made import send\n"
            f"def ask(http, model):\n send(http, '/v1/messages', {BODY})",
        },
        "urllib": "import json\nfrom urllib.request import Request\n"
        f"def ask(root, model):\n Request(root + '/v1/messages', json.dumps({BODY}).encode())",
    },
    Transport.OPENAI: {
        "a Claude model": "def ask(sdk):\n"
        " sdk.chat.completions.create(model='anthropic/claude-opus-5-6', messages=['hi'])",
    },
}

# Each makes one request, whose messages cannot be seen.
HIDDEN = {
    "only **kwargs": "import anthropic\ndef ask(sdk, **rest):\n sdk.messages.create(**rest)",
    "a client kept by a framework": "import anthropic, flask\n"
    "def ask(**rest):\n flask.g.sdk.messages.create(**rest)",
    "the method returned": SDK + "def sender():\n return client.messages.create",
    "the method given to a library": SDK + "import library\nlibrary.run(client.messages.create)",
    "a body from outside": "import httpx\n"
    "def ask(body):\n httpx.post('https://api.anthropic.com/v1/messages', content=body)",
    "a prompt template": CHAT + "def ask(prompt):\n (prompt | chat).invoke({})",
    "a model that is never seen to run": CHAT,
    "a LangGraph agent": CHAT
    + "from langgraph.prebuilt import create_react_agent\ncreate_react_agent(chat, [])",
    "a model class": "from agno.agent import Agent\nfrom agno.models.anthropic import Claude\n"
    "Agent(model=Claude())",
    "a model class in an agent": "from pydantic_ai import Agent\n"
    "from pydantic_ai.models.anthropic import AnthropicModel\nAgent(AnthropicModel('claude-x'))",
    "a model from another module": {
        "made.py": "MODEL = 'anthropic:claude-opus-5-6'",
        "app.py": "import made, pydantic_ai\npydantic_ai.Agent(made.MODEL)",
    },
    "Claude by default": "from strands import Agent\nAgent(tools=[])",
    "an unknown framework": "from newcomer import Bot\nID = 'claude-opus-5-6'\nBot(model=ID)",
}

LOOK_ALIKES = {
    "Twilio": "import anthropic\nfrom twilio.rest import Client\n"
    "def text(**rest):\n Client().messages.create(**rest)",
    "a related manager": "import anthropic\n"
    "def save(chat, **rest):\n chat.messages.create(author=1, **rest)",
    "a name that says anthropic": "def text(anthropic_client, **rest):\n"
    " anthropic_client.messages.create(**rest)",
    "a base class that says anthropic": "class AnthropicLike: ...\nclass Mine(AnthropicLike): ...\n"
    "Mine().messages.create(text='hi')",
    "a method that is replaced": SDK + "client.messages.create = print",
    "LiteLLM to OpenAI": "import litellm\nlitellm.completion(model='gpt-4o', messages=[])",
    "a router to Gemini": ROUTER % "gemini/gemini-pro",
    "LangChain to OpenAI": "from langchain.agents import create_agent\n"
    "from langchain_openai import ChatOpenAI\ncreate_agent(ChatOpenAI())\ncreate_agent('gpt-5')",
    "Converse to Nova": BOTO + "bedrock.converse(modelId='us.amazon.nova-pro-v1:0', messages=[])",
    "an embedding": BOTO + "bedrock.invoke_model(modelId=input(), body=json.dumps({'text': ''}))",
    "the program's own converse": BOTO
    + "class Bot:\n def converse(self, **rest): ...\nBot().converse(**{})",
    "HTTP to OpenAI": "import httpx\nHEADERS = {'anthropic-version': ''}\n"
    f"def ask(root, model):\n httpx.post(root + '/v1/chat/completions', json={BODY})",
    "HTTP to a chat service": "import httpx\n"
    "def text(root):\n httpx.post(root + '/v1/messages', json={'to': 1, 'text': ''})",
    "a model's id in a label": "from widgets import Label, log\n"
    "Label('claude-opus-5-6')\nlog(model='claude-opus-5-6')",
}

both_namings = pytest.mark.parametrize("renamed", [False, True], ids=["as written", "renamed"])


@both_namings
@pytest.mark.parametrize(
    ("transport", "name"), [(route, name) for route, cases in IN_SIGHT.items() for name in cases]
)
def test_the_messages_are_in_sight(tmp_path, transport, name, renamed):
    [request] = requests_under(write(tmp_path, IN_SIGHT[transport][name], renamed=renamed))
    assert request.transport is transport
    assert sent(request, "messages") == ["['hi']"]
    assert request.argument("messages")


@both_namings
@pytest.mark.parametrize("name", HIDDEN)
def test_the_history_is_hidden(tmp_path, name, renamed):
    [request] = requests_under(write(tmp_path, HIDDEN[name], renamed=renamed))
    assert not request.argument("messages")


@both_namings
@pytest.mark.parametrize("name", LOOK_ALIKES)
def test_a_look_alike_is_no_request(tmp_path, name, renamed):
    assert requests_under(write(tmp_path, LOOK_ALIKES[name], renamed=renamed)) == []


def test_a_method_given_beside_messages_is_also_followed(tmp_path):
    program = SDK + "def chat(send, messages):\n send(messages=messages[-4:])\n"
    program += "chat(client.messages.create, messages=[])"
    found = requests_under(write(tmp_path, program))
    assert ["messages[-4:]"] in [sent(request, "messages") for request in found]


def test_converse_gives_its_prompt_and_tools(tmp_path):
    call = "bedrock.converse(modelId=input(), system=['s'], toolConfig={'tools': ['t']})"
    [request] = requests_under(write(tmp_path, BOTO + call))
    assert (sent(request, "system"), sent(request, "tools")) == (["['s']"], ["['t']"])


def test_langchain_gives_its_bound_tools(tmp_path):
    program = CHAT + "bound = chat.bind_tools(['t']).with_retry()\nbound.invoke([])"
    [request] = requests_under(write(tmp_path, program))
    assert sent(request, "tools") == ["['t']"]


def test_a_hook_that_trims_is_named(tmp_path):
    program = """
        from langchain_core.messages import trim_messages as trim
        from langgraph.prebuilt import create_react_agent

        def hook(state):
            return {"llm_input_messages": trim(state["messages"])}

        create_react_agent("anthropic:claude-opus-5-6", [], pre_model_hook=hook)
    """
    [request] = requests_under(write(tmp_path, program))
    assert [ast.unparse(call.func) for call in request.trimmers] == ["trim"]


@pytest.mark.parametrize(
    "code",
    [
        '"""Call client.messages.create(...) or litellm.completion(...)."""',
        "# bedrock.converse(modelId=model)",
        "PRICES = {'claude-opus-5-6': 5}",
        "log = request.messages\nsdk.chat.completions.create(messages=log, max_tokens=9)",
        "from pydantic_ai import Agent\ndef run(agent: Agent): ...",
    ],
)
def test_the_byte_filter_spares_a_parse(code):
    assert not may_call_claude(code.encode())

"""The real SDK against the stand-in."""

import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import anthropic
import httpx2
import pytest

from codemods.standin import StandIn
from tests.standin.chat import (
    BINDING,
    BOUND,
    INLINE,
    MODEL,
    ON_DEMAND,
    THRESHOLD,
    Chat,
    call,
    image,
    text,
    tool,
    user,
)

CLIENTS = {
    "api": lambda url: anthropic.Anthropic(base_url=url, api_key="x"),
    "bedrock": lambda url: anthropic.AnthropicBedrock(base_url=url, api_key="x", aws_region="r"),
    "vertex": lambda url: anthropic.AnthropicVertex(
        base_url=url, access_token="x", region="r", project_id="p"
    ),
}
ASK = {"model": MODEL, "max_tokens": 100}


@pytest.fixture
def api():
    with StandIn() as api:
        yield api


def streamed(client, **request):
    with client.beta.messages.stream(**request) as stream:
        return stream.get_final_message()


@pytest.mark.parametrize("platform", CLIENTS)
def test_a_tool_loop_on_each_platform(api, platform):
    api.play([[text("Looking."), *call("a", path="é")]])
    client = CLIENTS[platform](api.url)
    request = {"model": MODEL, "tools": [tool("a")], "betas": [BINDING], "messages": [user("hi")]}
    reply = streamed(client, max_tokens=100, **request)
    assert (reply.content[1].text, reply.content[2].input) == ("Looking.", {"path": "é"})
    result = {"type": "tool_result", "tool_use_id": reply.content[2].id, "content": "x"}
    request["messages"] += [{"role": "assistant", "content": reply.content}, user([result])]

    reply = client.beta.messages.create(max_tokens=100, **request)
    exchange = api.exchanges[-1]
    assert reply.input_transformations == []
    assert (exchange.platform, exchange.body["model"]) == (platform, MODEL)
    assert (exchange.betas, exchange.thinking_replayed) == ({BINDING}, 1)
    assert client.beta.messages.count_tokens(**request).input_tokens == exchange.input_tokens
    with pytest.raises(anthropic.BadRequestError, match=BOUND):
        client.beta.messages.create(max_tokens=100, system="new", **request)


@pytest.mark.parametrize(
    ("platform", "fields"),
    [
        ("bedrock", {"betas": [INLINE]}),
        ("bedrock", {"messages": [user([image("https://a.test/x")])]}),
        ("vertex", {"betas": [INLINE]}),
        ("vertex", {"messages": [user([image("https://a.test/x")])]}),
    ],
)
def test_platform_limits(api, platform, fields):
    request = ASK | {"messages": [user("hi")]} | fields
    CLIENTS["api"](api.url).beta.messages.create(**request)
    with pytest.raises(anthropic.BadRequestError):
        CLIENTS[platform](api.url).beta.messages.create(**request)


@pytest.mark.parametrize(
    ("beta", "fields"),
    [
        (ON_DEMAND, {"compaction": {"type": "summarize"}}),
        (THRESHOLD, {"context_management": {"edits": [{"type": "compact_20260112"}]}}),
    ],
)
def test_a_streamed_summary_can_be_sent_back(api, beta, fields):
    client = CLIENTS["api"](api.url)
    reply = streamed(client, **ASK, **fields, betas=[beta], messages=[user("x" * 700_000)])
    assert reply.content[0].content == "Summary of 1 messages."
    history = [{"role": "assistant", "content": reply.content}, user("next")]
    again = fields if beta == THRESHOLD else {}
    assert streamed(client, **ASK, **again, betas=[beta], messages=history).usage.input_tokens < 100


@pytest.mark.parametrize("platform", CLIENTS)
def test_each_platform_summarizes_on_demand(api, platform):
    reply = CLIENTS[platform](api.url).beta.messages.create(
        **ASK, betas=[ON_DEMAND], compaction={"type": "summarize"}, messages=[user("hi")]
    )
    assert reply.stop_reason == "compaction"


@pytest.mark.parametrize(
    ("platform", "alias"),
    [("api", "prod"), ("bedrock", "arn:aws:bedrock:r:1:application-inference-profile/x1")],
)
def test_the_reply_to_an_alias_names_the_real_model(platform, alias):
    request = {"model": alias, "max_tokens": 100, "messages": [user("hi")]}
    with StandIn(model=MODEL) as api:
        client = CLIENTS[platform](api.url)
        assert client.messages.create(**request).model == MODEL
        opening, *_ = client.messages.create(**request, stream=True)
    assert (opening.type, opening.message.model) == ("message_start", MODEL)


def test_bedrock_counts_the_tokens_of_a_whole_request(api):
    count = CLIENTS["bedrock"](api.url).beta.messages.count_tokens(
        model=MODEL, messages=[user("hi")], extra_body={"metadata": {"user_id": "u"}}
    )
    assert count.input_tokens > 0


def test_files(api):
    client = CLIENTS["api"](api.url)
    data = b"\r\n\x89PNG\r\n\r\n\xff\r\n"
    file_id = client.files.upload(file=("é.png", data, "image/png")).id
    assert api.files[file_id].data == data
    assert client.files.retrieve_metadata(file_id).filename == "é.png"

    def show(kind):
        block = {"type": kind, "source": {"type": "file", "file_id": file_id}}
        return client.messages.create(**ASK, messages=[user([block])])

    assert show("image").stop_reason == "end_turn"
    with pytest.raises(anthropic.BadRequestError):
        show("document")
    client.files.delete(file_id)
    with pytest.raises(anthropic.NotFoundError):
        show("image")


def test_an_upload_expires(api):
    client = CLIENTS["api"](api.url)
    api.clock = lambda: 0
    upload = client.files.upload(file=("a.png", b"x", "image/png"), expires_in_seconds=3600)
    assert upload.expires_at.timestamp() == 3600
    chat = Chat(api)
    block = {"type": "image", "source": {"type": "file", "file_id": upload.id}}
    assert chat.say([block]).status == 200
    api.clock = lambda: 3600
    chat.say("next")
    assert (api.exchanges[-1].status, chat.error_code) == (404, "file_expired")


@pytest.mark.parametrize("seconds", [3599, 7_776_001, "soon"])
def test_an_upload_needs_a_lifetime_within_bounds(api, seconds):
    with pytest.raises(anthropic.BadRequestError, match="expires_in_seconds"):
        CLIENTS["api"](api.url).files.upload(file=("a.png", b"x"), expires_in_seconds=seconds)


def test_an_unknown_file_is_not_found(api):
    with pytest.raises(anthropic.NotFoundError, match="File `file_x` not found"):
        CLIENTS["api"](api.url).files.delete("file_x")


def test_the_transport_needs_no_socket_and_a_scripted_overload_is_retried():
    api = StandIn([{"status": 529}, {"content": "cut", "stop_reason": "max_tokens"}])
    http_client = httpx2.Client(transport=api.transport())
    client = anthropic.Anthropic(base_url=api.url, api_key="x", http_client=http_client)
    assert client.messages.create(**ASK, messages=[user("hi")]).stop_reason == "max_tokens"
    assert [exchange.status for exchange in api.exchanges] == [529, 200]


def test_a_loopback_url_is_fetched_at_each_request():
    frames = [b"one", b"one", b"two"]

    class Camera(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200 if frames else 302)
            self.end_headers()
            self.wfile.write(frames.pop(0) if frames else b"")

    with HTTPServer(("127.0.0.1", 0), Camera) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        chat = Chat()
        chat.say([image(f"http://127.0.0.1:{server.server_port}/now.png")])
        assert chat.say("same").thinking_replayed == 1
        assert BOUND in chat.say("changed").error
        chat.send()
        server.shutdown()
    assert chat.error_code == "media_download_failed"
    assert chat.answer["error"]["details"]["paths"] == ["messages.0.content.0"]

import base64
import re
import struct

import pytest

from codemods.standin import StandIn
from codemods.standin.pixels import image_size
from tests.standin.chat import EDITING, MODEL, ON_DEMAND, THRESHOLD, Chat, call, image, tool, user

MB = 1024 * 1024
PATHS = {
    "api": "/v1/messages",
    "vertex": f"/models/{MODEL}:rawPredict",
    "bedrock": f"/model/{MODEL}/invoke",
}


def png(width, height):
    return b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + struct.pack(">II", width, height)


def inline(data, kind="image", media_type="image/png"):
    source = {"type": "base64", "media_type": media_type, "data": base64.b64encode(data).decode()}
    return {"type": kind, "source": source}


def send(content, platform="api", **fields):
    return Chat(**fields).send(PATHS[platform], messages=[user(content)])


@pytest.mark.parametrize(("model", "status"), [("claude-haiku-4-5", 400), (MODEL, 200)])
def test_the_context_window_depends_on_the_model(model, status):
    assert send("word" * 200_001, model=model).status == status


def test_a_prompt_over_the_window_is_refused_but_can_be_counted():
    chat = Chat(StandIn(context_window=100), [ON_DEMAND])
    exchange = chat.say("word" * 200)
    assert re.fullmatch(r"prompt is too long: 2\d\d tokens > 100 maximum", exchange.error)
    assert exchange.refused
    assert chat.send(compaction={"type": "summarize"}).error == exchange.error
    del chat.body["max_tokens"]
    assert chat.send("/v1/messages/count_tokens").status == 200


def test_the_window_is_measured_after_clearing():
    edit = {
        "type": "clear_tool_uses_20250919",
        "trigger": {"type": "tool_uses", "value": 1},
        "keep": {"type": "tool_uses", "value": 1},
    }
    chat = Chat(StandIn([call("a")] * 2, context_window=1500), [EDITING], tools=[tool("a")])
    chat.say("hi")
    chat.give_result("word" * 1000)
    assert "too long" in chat.give_result("word" * 1000).error
    assert chat.send(context_management={"edits": [edit]}).status == 200


def test_the_window_is_measured_after_threshold_compaction():
    edits = {"edits": [{"type": "compact_20260112"}]}
    api = StandIn(context_window=100_000, summaries=[None])
    chat = Chat(api, [THRESHOLD], context_management=edits)
    failed = chat.say("word" * 160_000)
    assert failed.refused and "too long" in failed.error
    assert chat.send().status == 200


@pytest.mark.parametrize(("platform", "most"), [("api", 32), ("vertex", 30), ("bedrock", 20)])
def test_the_request_size_depends_on_the_platform(platform, most):
    api = StandIn()
    assert api.respond("POST", PATHS[platform], {}, b"x" * (most * MB + 1)).status == 413
    assert api.respond("POST", PATHS[platform], {}, b"x" * (most * MB)).status == 400


@pytest.mark.parametrize(("platform", "most"), [("api", 10), ("vertex", 5), ("bedrock", 5)])
def test_the_image_size_depends_on_the_platform(platform, most):
    fits = b"x" * (most * MB // 4 * 3)
    assert send([inline(fits)], platform).status == 200
    assert f"exceeds {most} MB" in send([inline(fits + b"x")], platform).error


@pytest.mark.parametrize(("model", "most"), [("claude-haiku-4-5", 100), (MODEL, 600)])
def test_images_and_pdf_pages_are_counted_together(model, most):
    pdf = inline(b"/Type /Pages /Type /Page /Type/Page", "document", "application/pdf")
    assert send([pdf] + [inline(b"x")] * (most - 2), model=model).status == 200
    assert "Too much media" in send([pdf] + [inline(b"x")] * (most - 1), model=model).error


def test_many_images_must_be_small_even_in_tool_results():
    chat = Chat(StandIn([call("a")]), tools=[tool("a")])
    assert chat.say([inline(png(10, 2001))] * 20).status == 200
    assert "many-image requests: 2000 pixels" in chat.give_result([inline(png(1, 1))]).error
    assert chat.answer["error"]["details"] == {
        "error_code": "image_dimensions_too_large",
        "max_side_length_pixels": 2000,
        "paths": [f"messages.0.content.{j}" for j in range(20)],
    }
    assert send([inline(png(2000, 2000))] * 21).status == 200


@pytest.mark.parametrize(
    "tools",
    [
        [tool("a", description="x" * 4 * MB)],
        [tool("a"), *(tool(f"t{number}", defer_loading=True) for number in range(10_001))],
    ],
    ids=["bytes", "deferred"],
)
def test_the_available_tools_have_limits(tools):
    chat = Chat(tools=tools)
    chat.say("hi")
    assert chat.error_code == "available_tools_limit_exceeded"


def test_no_image_may_pass_8000_pixels():
    chat = Chat()
    chat.api.urls["https://a.test/wide"] = png(8001, 1)
    assert "8000 pixels" in chat.say([image("https://a.test/wide")]).error


@pytest.mark.parametrize(
    "source", [{"type": "url", "url": "https://a.test/x"}, {"type": "file", "file_id": "file_x"}]
)
def test_token_counting_takes_no_file_or_url(source):
    chat = Chat(messages=[user([{"type": "image", "source": source}])])
    del chat.body["max_tokens"]
    assert "token counting endpoint" in chat.send("/v1/messages/count_tokens").error


@pytest.mark.parametrize(
    ("data", "size"),
    [
        (png(300, 2), (300, 2)),
        (b"GIF89a\x2c\x01\x02\0", (300, 2)),
        (b"\xff\xd8\xff\xc4\0\x03x\xff\xc2\0\x11\x08\0\x02\x01\x2c", (300, 2)),
        (b"RIFF....WEBPVP8 ..........\x2c\x01\x02\0", (300, 2)),
        (b"RIFF....WEBPVP8L.....\x2b\x41\0\0", (300, 2)),
        (b"RIFF....WEBPVP8X........\x2b\x01\0\x01\0\0", (300, 2)),
        (b"\xff\xd8\xff", None),
        (b"letters", None),
    ],
    ids=["png", "gif", "jpeg", "lossy webp", "lossless webp", "extended webp", "cut", "no image"],
)
def test_image_sizes(data, size):
    assert image_size(data) == size

import pytest

from codemods.files.other_languages import uses_sdk


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ('import { ChatAnthropic } from "@langchain/anthropic";', True),
        ('import { vertexAnthropic } from "@ai-sdk/google-vertex/anthropic";', True),
        (
            'import { streamText } from "ai";\nstreamText({ model: "anthropic/claude-opus-5" })',
            True,
        ),
        ('import { createAgent } from "langchain";\nconst id = "anthropic:claude-opus-5";', True),
        ('new ConverseCommand({ modelId: "us.anthropic.claude-opus-5-6" })', True),
        ('fetch("https://api.anthropic.com/v1/messages", options)', True),
        ('fetch(`${root}/v1/messages`, { body: { model: "claude-opus-5-6" } })', True),
        ('request.Header.Set("anthropic-version", "2023-06-01")', True),
        ("import dev.langchain4j.model.anthropic.AnthropicChatModel;", True),
        ('const choices = ["claude-opus-5-6", "anthropic/claude-opus-5-6"];', False),
        ('import { streamText } from "ai";\nstreamText({ model: "openai/gpt-5" })', False),
        ('fetch("/v1/messages", { body: { to, text } })', False),
    ],
)
def test_a_file_that_calls_claude_is_told(tmp_path, code, expected):
    (tmp_path / "file").write_text(code)
    assert uses_sdk(tmp_path / "file") is expected

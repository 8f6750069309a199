"""Tells which files in other languages call Claude. They are listed, not analysed."""

import re
from pathlib import Path

_SDK_IMPORT = rb"""(?mx)
    \b(?:from|import|require) [\s(]* ["'](?:npm:|jsr:)?@anthropic-ai/(?:\w+-)?sdk\b(?<!agent-sdk)
  | "github\.com/anthropics/anthropic-sdk-go
  | ^\s*import \s+ (?:static\s+)? com\.anthropic\.
  | ^\s*require [\s(]* ["']anthropic["']
  | \busing \s+ Anthropic (?!\.SDK) [.;]
  | ^\s*use \s+ \\?Anthropic\\
"""
_PROVIDER_IMPORT = rb"""(?mx)
    ["'](?:npm:)? @(?:ai-sdk(?:/[\w-]+)?|langchain|llamaindex)/anthropic\b
  | ^\s*import \s+ (?:dev\.langchain4j|org\.springframework\.ai) [\w.]* \.anthropic\.
  | "github\.com/ [\w/-]+ /(?:go-|llms/)anthropic\b
"""
_RAW_REQUEST = rb"""["'][aA]nthropic[-_][vV]ersion["']|api\.anthropic\.com/v1/messages"""
# These reach any vendor's models, so they count only beside the id of a Claude model.
_ANY_VENDOR = rb"""(?x)
    \b(?:from|import|require) [\s(]* ["'](?:npm:)?
    (?:ai|openai|langchain|@(?:ai-sdk|langchain|mastra|openrouter)/[\w-]+) ["'/]
  | /v1/messages | /chat/completions | Converse(?:Stream)?(?:Command|Request|Input) | InvokeModel
"""
_CLAUDE_ID = rb"""["'`](?:[\w.-]+[:/.])*claude-\w"""
_READ_LIMIT = 256 * 1024  # bytes


def uses_sdk(path: Path) -> bool:
    """Whether a file in another language calls Claude: by an SDK, a framework or raw HTTP."""
    try:
        with open(path, "rb") as file:
            head = file.read(_READ_LIMIT)
    except OSError:
        return False
    sure_signs = (_SDK_IMPORT, _PROVIDER_IMPORT, _RAW_REQUEST)
    if b"nthropic" in head and any(re.search(sign, head) for sign in sure_signs):
        return True
    return b"claude-" in head and all(re.search(sign, head) for sign in (_ANY_VENDOR, _CLAUDE_ID))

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
_IMPORTS_WITHIN = 256 * 1024  # bytes


def uses_sdk(path: Path) -> bool:
    """Whether a file in another language imports an official Anthropic SDK."""
    try:
        with open(path, "rb") as file:
            head = file.read(_IMPORTS_WITHIN)
    except OSError:
        return False
    return b"nthropic" in head and re.search(_SDK_IMPORT, head) is not None

"""Whose model an expression names."""

import ast
import re
from collections.abc import Iterable, Iterator

from codemods.analysis.flow import Value, origins
from codemods.analysis.syntax import called_name, string

_CLAUDE = re.compile(r"claude|anthropic", re.IGNORECASE)
# Any other text may be an alias, an ARN or a deployment that stands for Claude.
_OTHER_VENDOR = re.compile(
    r"""(?ix) (?<![a-z]) (?:
        (?:chat)?gpt | o[1-9]\b | davinci | text-embedding | gemini | gemma | (?:code|o)?llama
      | m[ia](?:ni|gi)?[sx]tral | codestral | devstral | deepseek | qwen | qwq | grok | groq | kimi
      | glm | minimax | phi-?\d | sonar | command-[ar] | (?:amazon|meta|cohere|ai21|stability)\.
    )"""
)


def model_ids(models: Iterable[Value]) -> Iterator[str]:
    """The ids that are spelled out for these models, if only in part or as a default."""
    for model in models:
        for origin in origins(model):
            made = origin.node
            if isinstance(made, ast.Call) and called_name(made) == "getenv":
                yield from model_ids(map(origin.at, made.args[1:]))
            elif text := _text(made):
                yield text


def names_claude(models: Iterable[Value]) -> bool:
    return any(map(_CLAUDE.search, model_ids(models)))


def names_only_claude(models: Iterable[Value]) -> bool:
    ids = list(model_ids(models))
    return bool(ids) and all(map(_CLAUDE.search, ids))


def may_be_claude(models: Iterable[Value]) -> bool:
    """False only if the models are in sight, and each is known to be another vendor's."""
    made = [origin.node for model in models for origin in origins(model)]
    chosen = [node for node in made if not _is_none(node)]
    return not chosen or not all(map(_is_other_vendor, chosen))


def _is_none(node: ast.AST) -> bool:
    return isinstance(node, ast.Constant) and node.value is None


def _text(model: ast.AST) -> str:
    pieces = model.values if isinstance(model, ast.JoinedStr) else [model]
    return "".join(filter(None, map(string, pieces)))


def _is_other_vendor(model: ast.AST) -> bool:
    text = _text(model)
    return _OTHER_VENDOR.search(text) is not None and not _CLAUDE.search(text)

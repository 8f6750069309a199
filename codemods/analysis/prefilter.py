"""Cheap tests on a file's bytes. Every request is found from a file that passes one.

They look only for the names of libraries, APIs and models, never for the program's own. Each
starts with a plain search, and each pattern starts with a literal, so that the engine can skip.
"""

import re
from collections.abc import Callable
from functools import lru_cache

from codemods.analysis.frameworks import CLASS_PREFIXES, CLASS_SUFFIXES, CLAUDE_ID, TAKES_ANY_MODEL

NEAR = 1500  # bytes between two keys of one dict
MAX_CALL = 15_000  # bytes
MAX_LINE = 200  # bytes

_LONG_STRING = rb"""
    \"\"\" [^"\\]* (?: (?:\\.|"(?!"")) [^"\\]* )* \"\"\"
  | ''' [^'\\]* (?: (?:\\.|'(?!'')) [^'\\]* )* '''
"""
_SHORT_STRING = rb"""
    "(?!"") [^"\\\n]* (?: \\. [^"\\\n]* )* "
  | '(?!'') [^'\\\n]* (?: \\. [^'\\\n]* )* '
"""
# Comments and docstrings. A short string may be a key, a URL or a model, and an f-string is code.
_PROSE = re.compile(
    rb"(?sx) (?=[\#'\"]) (?: \#[^\r\n]* | (?P<kept> %b | (?<=[fFrR]) (?:%b) ) | %b )"
    % (_SHORT_STRING, _LONG_STRING, _LONG_STRING)
)

# What follows an expression that is handed on as it is. In a notebook, a line ends in `\n`.
_HANDED_ON = rb"(?:[ \t]*(?:[,)}\]\#\r\n]|\\n|\Z)| (?:if|else|or) )"
_BRACKET = re.compile(rb"[()]")

_SDK_METHODS = rb"(?:create|stream|parse|count_tokens|tool_runner)"
_SDK_METHOD = re.compile(
    rb"messages(?<!threads\.messages)(?:[\s\\]|\#.*\n)*\.\s*(?:%b|with_\w+_response)(?:\s*\(|\.|%b)"
    % (_SDK_METHODS, _HANDED_ON)
)
_RESOURCE = re.compile(rb"\.messages(?<!threads\.messages)%b" % _HANDED_ON)
_METHOD_CALL = re.compile(
    rb"\.%b(?<!completions\.create)(?<!responses\.create)(?<!objects\.create)\("
    rb"(?!\s*[\w.]+[,)])" % _SDK_METHODS  # they take keywords alone
)
_ASSIGNED_NAME = re.compile(rb"\b(\w+)(?:: [^=]*)? ?= ")
_SDK_IMPORT = re.compile(rb"anthropic\b(?:(?<=import anthropic)|(?<=from anthropic))")
_SDK_CLIENT = re.compile(rb"Anthropic(?:Bedrock\w*|Vertex|Foundry|AWS|GoogleCloud)?\b|Client\(")

_HTTP_CALL = re.compile(rb"\b(?:post|urlopen|(?:build_)?request|Request|stream)[(,]")
_BODY_ARGUMENT = re.compile(rb"\b(?:json|data|body|content)=|dumps\(|\.encode\(")
_ENDPOINT = re.compile(rb"""v1/messages(?:\?[\w=]+)?\\?["']""")
_VERSION_HEADER = re.compile(rb"""nthropic-[vV]ersion\\?["']""")
_MESSAGES_KEY = re.compile(rb"""messages\\?["'](?::|\] =)""")
_MAX_TOKENS_KEY = re.compile(rb"""max_tokens\\?["'](?::|\] =)""")
_BEDROCK_METHOD = re.compile(rb"\.(?:converse|invoke_model)(?:_stream|_with_response_stream)?\b")

_COMPLETION = rb"completion(?:(?<=%bcompletion)|(?<=%bacompletion))(?:_with_retries)?"
_COMPLETION_MEMBER = re.compile(_COMPLETION % (rb"\.", rb"\.") + rb"(?:\(|%b)" % _HANDED_ON)
_COMPLETION_CALL = re.compile(
    _COMPLETION % (rb"\W", rb"\W") + rb"(?<!def completion)(?<!def acompletion)\("
)
_LITELLM_IMPORT = re.compile(rb"import (?:[\w.]+, )*litellm(?: as (\w+))?")
_IMPORTED_FROM_LITELLM = re.compile(
    rb"from litellm(?:\.main)? import (?:\*|(?:\([^)]*|(?:.|\\\r?\n)*)\ba?(?:completion|responses))"
)
_LITELLM_OTHER = re.compile(rb"litellm(?:\.a?responses\(|\.anthropic\.(?:messages\.)?a?create\b)")

_FRAMEWORKS = "|".join(TAKES_ANY_MODEL).encode()
_FROM_FRAMEWORK = re.compile(rb"from (%b)\b[\w.]* import (\([^)]*|.*)" % _FRAMEWORKS)
_IMPORT_FRAMEWORK = re.compile(rb"import (?:[\w.]+, )*?(%b)\b" % _FRAMEWORKS)
_MODEL_CLASS = rb"(?:Anthropic|Claude)%b\b" % CLASS_SUFFIXES.encode()
_MODEL_CLASS_USE = re.compile(rb"%b(?:[(,)\r\n]| as |\\n)" % _MODEL_CLASS)
_MODEL_CLASS_IMPORT = re.compile(
    rb"from (?!anthropic\b|\.)[\w.]+ import (?:\*|(?:\([^)]*|.*)\b%b%b)"
    % (CLASS_PREFIXES.encode(), _MODEL_CLASS)
)
_MODEL_CLASS_OF_MODULE = re.compile(
    rb"\.(?<!\banthropic\.)%b%b\(" % (CLASS_PREFIXES.encode(), _MODEL_CLASS)
)
_CLAUDE_ID = re.compile(CLAUDE_ID.encode())
_OPENS_MODEL_ID = re.compile(rb"""f?\\?["'](?:[\w.-]+[:/.])*$""")
_MODEL_KEYWORD = rb"""(?:\b(?:model|model_id|model_name|llm)=|model\\?["']: )"""
_TAKES_MODEL = re.compile(_MODEL_KEYWORD + rb".*$")


def may_call_claude(content: bytes) -> bool:
    tests = (may_use_sdk, may_use_http, may_use_bedrock, may_use_litellm, may_use_framework)
    return any(passes(test, content) for test in tests)


def passes(test: Callable[[bytes], bool], content: bytes) -> bool:
    # Dropping the prose costs more than every test together, so it comes second.
    return test(content) and test(_without_prose(content))


@lru_cache(maxsize=1)
def _without_prose(content: bytes) -> bytes:
    is_notebook = b'"cells"' in content  # which is all strings
    if is_notebook:
        return content
    return b"".join(filter(None, _PROSE.split(content)))  # `sub` with a group is far slower


def may_use_sdk(content: bytes) -> bool:
    if b"messages" not in content:
        return False
    if _SDK_METHOD.search(content) or may_hand_on_resource(content):
        return True
    resources = list(_RESOURCE.finditer(content))
    if resources or b"max_tokens=" in content:
        for arguments in map(_arguments, _METHOD_CALL.finditer(content)):
            if _may_give_messages(arguments) and (resources or b"max_tokens=" in arguments):
                return True
    # `api = client.messages`, and then `api.create` is handed on.
    names = {name for resource in resources for name in _names_assigned(resource)}
    return any(re.search(rb"%b\.%b\b" % (name, _SDK_METHODS), content) for name in names)


def may_hand_on_resource(content: bytes) -> bool:
    """`client.messages` may be put away here, for another module to call."""
    return all(pattern.search(content) for pattern in (_RESOURCE, _SDK_IMPORT, _SDK_CLIENT))


def may_use_http(content: bytes) -> bool:
    """Two of the endpoint, the body and the sending are here. The third may be anywhere."""
    if b"messages" not in content:
        return False
    if b"api.anthropic.com/v1/messages" in content:
        return True
    has_endpoint = _ENDPOINT.search(content) is not None
    has_body = _has_body(content)
    if has_endpoint and has_body:
        return True
    has_header = b"nthropic-" in content and _VERSION_HEADER.search(content) is not None
    if not (has_endpoint or has_body or has_header):
        return False
    return any(_BODY_ARGUMENT.search(_arguments(call)) for call in _HTTP_CALL.finditer(content))


def _has_body(content: bytes) -> bool:
    if b"max_tokens" not in content:
        return False
    for key in _MESSAGES_KEY.finditer(content):
        if _MAX_TOKENS_KEY.search(content, max(key.start() - NEAR, 0), key.end() + NEAR):
            return True
    made_by_dict = map(_arguments, re.finditer(rb"dict\(", content))
    return any(b"messages=" in keys and b"max_tokens=" in keys for keys in made_by_dict)


def may_use_bedrock(content: bytes) -> bool:
    is_named = b".converse" in content or b".invoke_model" in content
    return is_named and _BEDROCK_METHOD.search(content) is not None


def may_use_litellm(content: bytes) -> bool:
    if b"litellm" in content:
        if _IMPORTED_FROM_LITELLM.search(content) or _LITELLM_OTHER.search(content):
            return True
        spellings = (b"litellm", *filter(None, _LITELLM_IMPORT.findall(content)))
        for member in _COMPLETION_MEMBER.finditer(content):
            if content.endswith(spellings, 0, content.rindex(b".", 0, member.start())):
                return True
    # A router, or the function itself, that comes from elsewhere in the program.
    if b"completion(" not in content:
        return False
    return any(_may_give_messages(_arguments(call)) for call in _COMPLETION_CALL.finditer(content))


def may_use_framework(content: bytes) -> bool:
    return _names_model_taker(content) or _names_model_class(content) or names_claude_model(content)


def _names_model_taker(content: bytes) -> bool:
    for package, imported in _FROM_FRAMEWORK.findall(content):
        for name in map(str.encode, TAKES_ANY_MODEL[package.decode()]):
            is_imported = name in imported or imported.startswith(b"*")
            if is_imported and _is_made(name, content):
                return True
    packages = set(_IMPORT_FRAMEWORK.findall(content))
    names = (name for package in packages for name in TAKES_ANY_MODEL[package.decode()])
    return any(b".%b(" % name.encode() in content for name in names)


def _is_made(name: bytes, content: bytes) -> bool:
    """Whether a class is called, renamed, subclassed or given to `partial`."""
    uses = rb"\(|\[.*\]\(| as (?!%b\b)|(?<=\(%b)(?:\):|(?<=partial\(%b))" % (name, name, name)
    return (
        re.search(rb"%b(?<!\w%b)(?<!class %b)(?:%b)" % (name, name, name, uses), content)
        is not None
    )


def _names_model_class(content: bytes) -> bool:
    if not (b"Anthropic" in content or b"Claude" in content):
        return False
    if not _MODEL_CLASS_USE.search(content):
        return False
    return bool(_MODEL_CLASS_IMPORT.search(content) or _MODEL_CLASS_OF_MODULE.search(content))


def names_claude_model(content: bytes) -> bool:
    """Whether a model's id is given to a call, as opposed to listed or compared."""
    for model in _CLAUDE_ID.finditer(content):
        before = _line_before(model)
        quote = _OPENS_MODEL_ID.search(before)
        if quote is None:
            continue
        if before.endswith(b"anthropic:") or _TAKES_MODEL.search(before, 0, quote.start()):
            return True
        for name in _names_assigned(model):
            if re.search(rb"%b(?:\w+\.)?%b\b" % (_MODEL_KEYWORD, name), content):
                return True
    return False


def _arguments(call: re.Match[bytes]) -> bytes:
    """The text from the end of the match to the bracket that closes its call."""
    depth, limit = 1, call.end() + MAX_CALL
    for bracket in _BRACKET.finditer(call.string, call.end(), limit):
        depth += 1 if bracket[0] == b"(" else -1
        if depth == 0:
            return call.string[call.end() : bracket.start()]
    return call.string[call.end() : limit]


def _may_give_messages(arguments: bytes) -> bool:
    return b"messages=" in arguments or b"**" in arguments


def _names_assigned(value: re.Match[bytes]) -> list[bytes]:
    """The names that are assigned on the line of the match, before it."""
    return _ASSIGNED_NAME.findall(_line_before(value))


def _line_before(found: re.Match[bytes]) -> bytes:
    before = found.string[max(found.start() - MAX_LINE, 0) : found.start()]
    return before.rpartition(b"\n")[2]

"""Which model and platform supports what."""

import re
from dataclasses import dataclass

BINDING_BETA = "thinking-binding-controls-2026-08-01"
CLEAR_AT_BETA = "mid-conversation-system-clear-at-2026-08-21"
TOOL_CHANGES_BETA = "mid-conversation-tool-changes-2026-07-01"
INLINE_TOOLS_BETA = "inline-tools-2026-09-15"
EFFORT_BETA = "mid-conversation-output-config-2026-07-01"
THRESHOLD_BETA = "compact-2026-01-12"
ON_DEMAND_BETA = "compact-2026-09-04"
CONTEXT_EDITING_BETA = "context-management-2025-06-27"
INLINE_MCP_BETA = "mcp-client-2026-09-15"
LONG_CONTEXT_BETA = "context-1m-2025-08-07"

_OTHER_BETAS = """
    advanced-tool-use-2025-11-20 advisor-tool-2026-03-01 agent-memory-2026-07-22
    claude-code-20250219 code-execution-2025-05-22 code-execution-2025-08-25
    computer-use-2024-10-22 computer-use-2025-01-24 computer-use-2025-11-24 context-1m-2025-08-07
    dev-full-thinking-2025-05-14 effort-2025-11-24 extended-cache-ttl-2025-04-11
    fallback-credit-2026-06-01 fallback-credit-2026-07-01 fast-mode-2026-02-01
    files-api-2025-04-14 fine-grained-tool-streaming-2025-05-14 interleaved-thinking-2025-05-14
    managed-agents-2026-04-01 max-tokens-3-5-sonnet-2024-07-15 mcp-client-2025-04-04
    mcp-client-2025-11-20 mcp-client-2026-09-15 mcp-client-2026-11-21 mcp-tunnels-2026-06-22
    message-batches-2024-09-24 message-threads-2026-08-12 messages-2023-12-15
    model-context-window-exceeded-2025-08-26 oauth-2025-04-20 output-128k-2025-02-19
    output-300k-2026-03-24 pdfs-2024-09-25 prompt-caching-2024-07-31 resumption-2026-10-08
    search-results-2025-06-09 server-side-fallback-2026-06-01 server-side-fallback-2026-07-01
    skills-2025-10-02 structured-outputs-2025-11-13 structured-outputs-2025-12-15
    task-budgets-2026-03-13 thinking-display-titles-2026-12-01 thinking-display-updates-2026-08-18
    thinking-token-count-2026-05-13 token-counting-2024-11-01 token-efficient-tools-2025-02-19
    tool-examples-2025-10-29 tool-search-tool-2025-10-19 tools-2024-04-04 tools-2024-05-16
    user-profiles-2026-03-24 user-profiles-2026-08-18 user-profiles-2026-09-04
    user-profiles-billing-2026-10-01 web-fetch-2025-09-10 web-search-2025-03-05
"""
_BETAS = frozenset(_OTHER_BETAS.split()) | {
    BINDING_BETA,
    CLEAR_AT_BETA,
    TOOL_CHANGES_BETA,
    INLINE_TOOLS_BETA,
    EFFORT_BETA,
    THRESHOLD_BETA,
    ON_DEMAND_BETA,
    CONTEXT_EDITING_BETA,
}
BETAS_BY_PLATFORM = {
    "api": _BETAS,
    "vertex": _BETAS - {INLINE_TOOLS_BETA},
    "bedrock": _BETAS - {INLINE_TOOLS_BETA},
}

# The models that run no check. The set is closed: every later one runs it.
_OLD_VERSIONS = {
    "legacy": (1.0,),
    "haiku": (3.0, 3.5, 4.5),
    "sonnet": (3.0, 3.5, 3.7, 4.0, 4.5, 4.6, 5.0),
    "opus": (3.0, 4.0, 4.1, 4.5, 4.6, 4.7, 4.8, 5.0),
    "fable": (5.0,),
}
_SPARING = {("haiku", 5.5), ("sonnet", 5.5), ("opus", 5.5), ("fable", 5.1)}
# Producer -> the first version of each family that reads its thinking. Older thinking is read by
# all. The rows of the 5.6 pair are unpublished, and assumed to follow those of 5.5.
_READERS = {
    ("haiku", 5.5): {"haiku": 5.5, "sonnet": 5.5, "opus": 5.5, "fable": 5.2},
    ("sonnet", 5.5): {"sonnet": 5.5, "opus": 5.5, "fable": 5.2},
    ("sonnet", 5.6): {"sonnet": 5.6, "opus": 5.6, "fable": 5.2},
    ("opus", 5.0): {"opus": 5.0, "fable": 5.0},
    ("opus", 5.5): {"opus": 5.5, "fable": 5.1},
    ("opus", 5.6): {"opus": 5.6, "fable": 5.2},
    ("fable", 5.0): {"fable": 5.0},
    ("fable", 5.1): {"fable": 5.1},
    ("fable", 5.2): {"fable": 5.2},
}
_FAMILY = r"(?P<family>[a-z]+)"
_VERSION = r"(?P<major>\d{1,2})(?:[-.](?P<minor>\d{1,2}))?"
_SUFFIX = r"(?:-v\d)?(?:[-@](?:\d{8}|latest|default))?(?:-v\d(?::\w+)*)?$"
_SPELLINGS = (
    re.compile(rf"(?:^|[./])claude-{_FAMILY}-{_VERSION}{_SUFFIX}"),
    re.compile(rf"(?:^|[./])claude-{_VERSION}-{_FAMILY}{_SUFFIX}"),
)
_LEGACY = re.compile(r"(?:^|\.)claude-(?:instant-)?v?[12](?:[.:]\d)?$")


@dataclass(frozen=True)
class Model:
    family: str
    version: float
    mythos: bool = False
    """Mythos N behaves as Fable N, except that it never lets a mismatch through."""

    def _since(self, **first: float) -> bool:
        """A family that is not yet known comes after all those that are."""
        if self.family not in _OLD_VERSIONS:
            return True
        return self.family in first and self.version >= first[self.family]

    @property
    def checks_prefix(self) -> bool:
        return self._since(haiku=5.5, sonnet=5.5, opus=5.5, fable=5.1)

    @property
    def spares_old_accounts(self) -> bool:
        return (self.family, self.version) in _SPARING and not self.mythos

    @property
    def takes_system_messages(self) -> bool:
        return self._since(haiku=5.5, sonnet=5.5, opus=4.8, fable=5.0)

    @property
    def ignores_system_messages(self) -> bool:
        return (self.family, self.version) == ("sonnet", 5.0)

    @property
    def takes_message_effort(self) -> bool:
        return self._since(haiku=5.5, sonnet=5.5, opus=5.0, fable=5.1)

    @property
    def compacts(self) -> bool:
        return self.version >= 4.6

    @property
    def takes_prefill(self) -> bool:
        return self.version < 4.6

    @property
    def takes_forced_tool(self) -> bool:
        return not self._since(haiku=5.6, sonnet=5.5, opus=5.5, fable=5.1)

    @property
    def takes_sampling(self) -> bool:
        return self.version < 4.7

    @property
    def thinks_by_default(self) -> bool:
        return self.version >= 5

    @property
    def hides_thinking(self) -> bool:
        return self.version >= 4.7

    @property
    def takes_nonstandard_schemas(self) -> bool:
        return not self._since(sonnet=5.6, opus=5.6)

    @property
    def keeps_all_thinking(self) -> bool:
        return self._since(haiku=5.5, sonnet=4.6, opus=4.5, fable=5.0)

    def takes_effort(self, level: str | None) -> bool:
        return level != "xhigh" or self.version >= 4.7

    def takes_computer_tool(self, kind: str, platform: str) -> bool:
        """Whether a dated computer tool still works, in place of the toolset."""
        if not self._since(sonnet=5.5, opus=5.5, fable=5.2):
            return True
        return platform == "bedrock" and kind == "computer_20251124" and self.version < 5.6

    def takes_thinking(self, mode: str) -> bool:
        if mode == "enabled":
            return self.version < 4.7
        if mode == "disabled":
            return not self._since(haiku=5.6, sonnet=5.5, opus=5.5, fable=5.0)
        if mode == "between_tools":
            return (self.family, self.version) == ("sonnet", 5.5)
        return True

    def context_window(self, betas: set[str]) -> int:
        extended = LONG_CONTEXT_BETA in betas and self._since(sonnet=4.0)
        return 1_000_000 if self.version >= 4.6 or extended else 200_000

    def reads(self, producer: "Model") -> bool:
        if readers := _READERS.get((producer.family, producer.version)):
            return self._since(**readers)
        if producer.checks_prefix:
            return self.family == producer.family and self.version >= producer.version
        return True


def find_model(name: str) -> Model | None:
    """The model behind an id in the spelling of any platform."""
    if _LEGACY.search(name):
        return Model("legacy", 1.0)
    match = _SPELLINGS[0].search(name) or _SPELLINGS[1].search(name)
    if match is None:
        return None
    mythos = match["family"] == "mythos"
    family = "fable" if mythos else match["family"]
    # As a decimal, version 5.10 would come before 5.9.
    minor = min(int(match["minor"] or 0), 9)
    model = Model(family, float(f"{match['major']}.{minor}"), mythos)
    is_old = model.version in _OLD_VERSIONS.get(family, ())
    is_new = model.checks_prefix and model.version >= 5
    return model if is_old or is_new else None


def plain_id(name: str) -> str:
    """A model's id as replies give it, without what a platform or gateway adds."""
    name = name[name.rindex("claude-") :].removesuffix("@default")
    if _LEGACY.search(name):
        return name
    name = re.sub(r"-v\d(?::\w+)*(?=@|$)", "", name)
    return re.sub(r"[@.]", "-", name)

"""The SDK release and the other packages that migrated code needs, and the edits that pin them."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from pathlib import Path

from codemods.analysis.modules import Module
from codemods.analysis.syntax import distinct
from codemods.files.changes import FileChange
from codemods.rewrite.draft import LedgerSetup
from codemods.settings import Platform

THINKING_FLOOR = "0.47"  # older releases cannot parse a thinking block
MIDDLEWARE_FLOOR = "0.108"
CLIENT_HEADERS_FLOOR = "2.17"  # before it, a middleware would lose the client's own betas
BEDROCK_STREAMS_FLOOR = "2.21"  # before it, a middleware cannot read Bedrock's streams
ENCRYPTION = "cryptography"


class Dependencies:
    """Each floor and requirement, with the files whose code needs it."""

    def __init__(self) -> None:
        self._floors: dict[str, list[Path]] = defaultdict(list)
        self._requirements: dict[str, list[Path]] = defaultdict(list)

    def add(self, module: Module, helpers: Collection[str], ledger: LedgerSetup | None) -> None:
        self._floors[_sdk_floor(module, helpers, ledger)].append(module.source.path)
        if ledger and ledger.is_lasting:
            self.require(module, ENCRYPTION)

    def require(self, module: Module, requirement: str) -> None:
        self._requirements[requirement].append(module.source.path)

    def pin(self, within: Sequence[Path]) -> tuple[list[FileChange], list[str]]:
        """The edits, and notes on what is left to a person."""
        from packaging.version import Version

        from codemods.files.pins import raise_pin
        from codemods.files.requirements import add_requirement

        edits: dict[Path, FileChange] = {}
        notes: list[str] = []
        for floor in sorted(self._floors, key=Version):
            files, advice = raise_pin(self._floors[floor], floor, within)
            edits |= {file.path: file for file in files}
            notes += advice
        if edits and any(Version(floor).major >= 1 for floor in self._floors):
            notes.append("anthropic 1.0 removed `temperature`, `top_p` and `top_k`.")
        for requirement, users in self._requirements.items():
            files, advice = add_requirement(users, requirement, within, edits)
            edits |= {file.path: file for file in files}
            notes += advice
        return list(edits.values()), distinct(notes)


def _sdk_floor(module: Module, helpers: Collection[str], ledger: LedgerSetup | None) -> str:
    """The first SDK release with what the helpers use."""
    if ledger is None and not {"Ledger", "Recover"}.intersection(helpers):
        return THINKING_FLOOR
    if ledger and Platform.BEDROCK in ledger.platforms:
        return BEDROCK_STREAMS_FLOOR
    has_headers = module.project.mentions_near(module, "default_headers")
    return CLIENT_HEADERS_FLOOR if has_headers else MIDDLEWARE_FLOOR

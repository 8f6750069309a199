"""Writes the edits that several conversations may share, once their drafts are merged."""

from codemods.rewrite.draft import Draft
from codemods.rewrite.ledgers import write_ledger
from codemods.rewrite.requests import prepare


def complete(draft: Draft) -> None:
    for request, preparation in draft.preparations.items():
        prepare(draft, request, preparation)
    for setup in draft.ledgers.values():
        write_ledger(draft, setup)

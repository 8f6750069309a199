"""A safety net under a loop that `Prefix` keeps append-only."""

from .ledger import Ledger


class Recover(Ledger):
    """Leaves out the thinking that an unforeseen edit spoils, instead of failing."""

    def __init__(self) -> None:
        super().__init__(store="memory")

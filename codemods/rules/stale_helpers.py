"""A copy of the helpers that is unsafe, outdated or missing."""

from collections.abc import Iterable

from codemods.files import release
from codemods.files.copies import Copy, State
from codemods.files.paths import relative
from codemods.findings import Severity
from codemods.rules.rule import Rule

START_OVER = (
    "Revert the commit that migrated this program. Or undo those edits by hand, and delete the "
    "`append_only` folder.",
    "Run `appendonly fix` again.",
)
MOVE_EDITS = (
    "Move what you changed or added into your own code, and delete those files from the "
    "`append_only` folder. If only a formatter changed them, delete the folder, and exclude it "
    "from formatting.",
    "Run `appendonly fix` again.",
)


def fault(copy: Copy, imported: Iterable[str]) -> tuple[Severity, str] | None:
    """What is wrong with a copy, given the files that the program imports from it."""
    folder = relative(copy.folder)
    if copy.state in (State.FOREIGN, State.NEWER):
        return None
    if copy.state is State.UNSAFE:
        return "error", (
            f"{folder} is of release {copy.version}, which is UNSAFE: it can show the model "
            "deleted text or another conversation's, hide text from it, or cause a 400"
        )
    if copy.state is State.ABSENT:
        return "error", f"the helpers are imported, but {folder} is missing"
    if copy.state is State.OUTDATED:
        # Files of another release may import one another differently.
        lacking = (set(imported) & release.sources().keys()) - copy.files.keys()
    else:
        lacking = release.package(imported).keys() - copy.files.keys()
    if lacking:
        return "error", f"{folder} is missing {', '.join(sorted(lacking))}"
    if copy.state is State.OUTDATED:
        return "warning", f"{folder} is outdated: it is not a copy of release {release.VERSION}"
    return None


RULE = Rule(
    name="stale-helpers",
    summary="The program's copy of the helpers is unsafe, outdated or missing",
    why=(
        "A copy gets no corrections until it is refreshed. Release 0.1.0 is unsafe: it told "
        "conversations and edits apart by their words, so it could show the model deleted text "
        "or another conversation's."
    ),
    becomes=(
        "An unedited copy is replaced whole, and a missing file is added. `fix` does this by "
        "default, for a warning too. A copy with an edited file is left alone, and so is one "
        "from which the program imports a name that is gone."
    ),
    remedy="writes this release's copy of the helpers",
    cost="none, unless the changelog names one",
    steps=START_OVER,
    example="",
)

"""Each rule's explanation, drawn from the rule and from the example that the tests run."""

from pathlib import Path

from codemods.files.changes import FileChange
from codemods.report.diffs import add_diff
from codemods.report.terminal import Page
from codemods.rules import RULES
from codemods.settings import UsageError


def rule_list() -> Page:
    page = Page()
    width = max(map(len, RULES)) + 2
    for rule in RULES.values():
        page.paragraph(rule.summary, label=rule.name.ljust(width), label_style="bold")
    return page


def rule_page(name: str) -> Page:
    if name not in RULES:
        raise UsageError(f"unknown rule {name!r}; the rules are {', '.join(RULES)}")
    rule = RULES[name]
    page = Page().heading(rule.name).paragraph(rule.summary).blank()
    for label, text in (("Why", rule.why), ("Fix", rule.becomes), ("Cost", rule.cost)):
        if text:
            page.paragraph(text, label=label.ljust(6), label_style="bold").blank()
    if files := example(rule.example):
        page.heading(f"Before and after: {rule.example}")
    for file in files:
        add_diff(page, file.path.as_posix(), file)
    return page.paragraph(f"To keep a line as it is: # appendonly: ignore[{name}]", "dim")


def example(case: str) -> list[FileChange]:
    """The program files that `fix` changes in before_after/<case>."""
    if not case:
        return []
    before, after = (example_folder(case) / side for side in ("before", "after"))
    names = sorted(path.relative_to(before) for path in before.rglob("*.py"))
    files = [FileChange(n, (before / n).read_bytes(), (after / n).read_bytes()) for n in names]
    return [file for file in files if file.before != file.after]


def example_folder(case: str) -> Path:
    package = Path(__file__).parents[1]
    # A wheel carries the examples inside the package; a checkout has them beside it.
    home = package if (package / "before_after").is_dir() else package.parent
    return home / "before_after" / case

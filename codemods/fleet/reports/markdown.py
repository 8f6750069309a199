"""The result table as Markdown, for a tracking issue or a job summary."""

import re
from collections.abc import Iterator

from codemods.fleet.results import Result, Results
from codemods.report.markdown import prose


def render(results: Results) -> Iterator[str]:
    yield f"## appendonly batch\n\n{results.summary()} {prose(results.heading.describe())}\n\n"
    if on_warnings := results.on_warnings():
        yield f"{prose(on_warnings)}\n\n"
    yield "| Service | Result | Reason | Change |\n|---|---|---|---|\n"
    for result in results:
        cells = [_cell(result.name), result.status, _cell(result.reason), _change(result)]
        yield f"| {' | '.join(cells)} |\n"


def _cell(text: str) -> str:
    # A table is split at each "|" before its code spans are read, so a cell has none.
    return prose(text.replace("`", "'"))


def _change(result: Result) -> str:
    is_link = re.fullmatch(r"https://[\w./:-]+", result.delivery)
    return f"<{result.delivery}>" if is_link else _cell(result.delivery)

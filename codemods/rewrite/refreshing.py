"""Reports the copies of the helpers that need refreshing, and says if `fix` can do it."""

import ast
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from codemods.analysis.modules import locate
from codemods.findings import Finding
from codemods.rewrite.supply import Supply
from codemods.rules.stale_helpers import RULE, fault


def stale_copies(
    supply: Supply, is_wanted: Callable[[ast.AST], bool]
) -> Iterator[tuple[Path, Finding]]:
    """One finding for each copy, at the first import of it."""
    for folder, imports in supply.imports.items():
        found = fault(supply.copy(folder), (each.file for each in imports))
        if found is None or not is_wanted(imports[0].statement):
            continue
        severity, message = found
        place = locate(imports[0].statement)
        finding = Finding(RULE.name, place, place, severity, "rewrite", message, RULE.remedy)
        if hindrance := supply.hindrance(folder):
            finding = replace(finding, fix="manual", remedy=hindrance.reason, steps=hindrance.steps)
        yield folder, finding

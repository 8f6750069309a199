"""The whole result as JSON, which `batch-merge` reads back."""

import json
from collections.abc import Iterator
from dataclasses import asdict

from codemods.fleet.results import Results


def render(results: Results) -> Iterator[str]:
    yield f'{{"run": {json.dumps(asdict(results.heading))},\n'
    yield f'"counts": {json.dumps(results.counts())},\n'
    yield '"services": ['
    for number, result in enumerate(results):
        record = asdict(result)
        if not result.warnings:
            del record["warnings"]  # release 0.1.0 refuses a key that it does not know
        yield f"{',' if number else ''}\n{json.dumps(record, indent=2)}"
    yield "\n]}\n"

"""Random programs keep the promises. `PROMISE_SEEDS=1000` runs more of them."""

import os
import tempfile

import pytest

from tests.promises import with_ledger, with_prefix
from tests.promises.oracle import Tally

SEEDS = range(int(os.environ.get("PROMISE_SEEDS", 40)))


@pytest.mark.parametrize("programs", [with_ledger, with_prefix], ids=["ledger", "prefix"])
def test_random_programs_keep_the_promises(programs):
    tally, failures = Tally(), {}
    for seed in SEEDS:
        with tempfile.TemporaryDirectory() as folder:
            try:
                programs.run(seed, tally, folder)
            except Exception as error:
                failures[seed] = error
    print(f"\n{len(SEEDS)} seeds: {tally}")
    if failures:
        raise AssertionError(f"seeds {list(failures)} fail") from failures[min(failures)]

    # The rest of the calm requests are those at which a limit is applied in one large step.
    assert tally.calm_kept > 0.9 * tally.calm_requests
    assert tally.calm_requests > 0.3 * tally.requests
    assert tally.summaries > len(SEEDS) / 2

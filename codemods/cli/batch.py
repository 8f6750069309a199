"""`appendonly batch` and `appendonly batch-merge`"""

import os
from pathlib import Path
from typing import Annotated

import typer

from codemods.cli import options
from codemods.fleet.reports import ReportFormat
from codemods.settings import UsageError

_OUTPUT = Path("appendonly-batch")

OutputOption = Annotated[
    Path, typer.Option("--output", "-o", metavar="FOLDER", help="Where reports and patches go.")
]
FormatOption = Annotated[
    ReportFormat, typer.Option("--format", help="The report to print. All of them are saved.")
]


def batch(
    context: typer.Context,
    services: Annotated[
        list[str],
        typer.Argument(
            metavar="SERVICE",
            help="Repositories, git URLs, monorepo folders, lists of them, or .toml manifests.",
        ),
    ],
    branch: Annotated[
        str | None, typer.Option(metavar="NAME", help="The branch to make in each repository.")
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Make no branch; write a patch for each service.")
    ] = False,
    test: Annotated[
        str | None,
        typer.Option(metavar="COMMAND", help="Must pass in a migrated service for it to be kept."),
    ] = None,
    push: Annotated[bool, typer.Option("--push", help="Push the branch; never by force.")] = False,
    pull_request: Annotated[
        bool, typer.Option("--pr", help="Push, and open a pull request with gh.")
    ] = False,
    sign: Annotated[bool, typer.Option("--sign", help="Sign the commits.")] = False,
    jobs: Annotated[
        int | None,
        typer.Option(
            "--jobs",
            "-j",
            min=1,
            max=128,
            metavar="N",
            help="Services at once. [default: the CPUs, at least 4]",
        ),
    ] = None,
    timeout: Annotated[
        int,
        typer.Option(min=1, metavar="SECONDS", help="Limit for each of clone, migrate and push."),
    ] = 300,
    test_timeout: Annotated[
        int, typer.Option(min=1, metavar="SECONDS", help="Limit for one service's tests.")
    ] = 600,
    shard: Annotated[
        str, typer.Option(metavar="I/N", help="Take only part I of N, for a CI matrix.")
    ] = "1/1",
    output: OutputOption = _OUTPUT,
    output_format: FormatOption = ReportFormat.TEXT,
    model: options.ModelOption = None,
    platform: options.PlatformOption = None,
    compaction: options.CompactionOption = None,
    on_mismatch: options.OnMismatchOption = None,
    runtime: options.RuntimeOption = None,
    select: options.SelectOption = None,
    ignore: options.IgnoreOption = None,
    errors_only: options.ErrorsOnlyOption = None,
    exclude: options.ExcludeOption = None,
) -> None:
    """Migrate many repositories, each with one commit on a branch.

    Checkouts and uncommitted work are never touched. Exits with 1 if any service failed or has
    findings left. Warnings are mended, and affect that, only with --no-errors-only.
    """
    if os.name != "posix":
        raise UsageError("batch needs Linux or macOS; on Windows, run it under WSL")
    if branch is None and not dry_run:
        raise UsageError("give --branch NAME, or --dry-run to write patches")
    if dry_run and (push or pull_request):
        raise UsageError("--dry-run makes no branch, so it cannot go with --push or --pr")

    from codemods.fleet.batch import run_batch
    from codemods.fleet.model import Options, Shard

    chosen = Options(
        branch=None if dry_run else branch,
        output=output.resolve(),
        jobs=jobs or max(4, os.cpu_count() or 1),
        timeout=timeout,
        test_timeout=test_timeout,
        push=push or pull_request,
        pull_request=pull_request,
        sign=sign,
        shard=Shard.parse(shard),
    )
    raise typer.Exit(run_batch(services, options.given(context, "test"), chosen, output_format))


def batch_merge(
    reports: Annotated[
        list[Path], typer.Argument(metavar="REPORT", help="The JSON report of each shard.")
    ],
    output: OutputOption = _OUTPUT,
    output_format: FormatOption = ReportFormat.TEXT,
) -> None:
    """Join the reports of a sharded batch run.

    Exits with 1 if any service failed or has findings left, or if a shard is missing.
    """
    from codemods.fleet.merge import run_merge

    raise typer.Exit(run_merge(reports, output.resolve(), output_format))

"""`appendonly build-runtime`"""

from pathlib import Path
from typing import Annotated

import typer


def build_runtime(
    name: Annotated[
        str, typer.Argument(metavar="NAME", help="A distribution name that you control.")
    ],
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FOLDER", help="Where the wheel goes.")
    ] = Path("dist"),
) -> None:
    """Build the helpers as a wheel, for `fix --runtime`.

    Needs no network, and prints the wheel's path.
    """
    from codemods.files.release import VERSION
    from codemods.files.wheel import build_wheel

    typer.echo(build_wheel(name, output))
    advice = f"Publish it to your own index, then run: appendonly fix --runtime {name}=={VERSION}"
    typer.echo(advice, err=True)

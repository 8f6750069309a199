"""`verify` and `serve`: a stand-in with a judge attached."""

import itertools
import json
import os
import shlex
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from codemods.proof import program
from codemods.proof.conclusion import concluded
from codemods.proof.floor import Floor
from codemods.proof.judge import Judge, Outcome
from codemods.proof.terminal import Terminal
from codemods.settings import UsageError
from codemods.standin import Exchange, StandIn
from codemods.standin.script import Reply, read_reply


def verify(
    command: list[str], script: Path | None, model: str | None, timeout: float | None
) -> Outcome:
    with (
        closing(Judge()) as judge,
        closing(Floor()) as floor,
        TemporaryDirectory(prefix="appendonly-") as scratch,
    ):

        def watch(exchange: Exchange) -> None:
            floor.add(exchange)  # first, as the judge lets go of the request
            judge.consume(exchange)

        with _listening(script, model) as api:
            api.on_exchange = watch
            env = os.environ | program.overrides(api, Path(scratch), os.environ)
            try:
                ending = program.run(command, env, timeout)
            except OSError as error:
                raise UsageError(f"cannot run {command[0]}: {error.strerror}") from error
    terminal = Terminal()
    terminal.timelines(judge.entries)
    verdict = concluded(judge, floor, ending, command)
    terminal.verdict(verdict)
    return verdict.outcome


def serve(script: Path | None, model: str | None, port: int) -> Outcome:
    terminal = Terminal()
    with closing(Judge()) as judge:
        with _listening(script, model, port) as api, program.Interruption() as interruption:
            api.on_exchange = lambda exchange: terminal.live(judge.consume(exchange))
            names = ("ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY")
            terminal.listening([f"export {name}={shlex.quote(api.env[name])}" for name in names])
            interruption.wait()
        verdict = judge.verdict()
    terminal.verdict(verdict)
    return verdict.outcome


@contextmanager
def _listening(script: Path | None, model: str | None, port: int = 0) -> Iterator[StandIn]:
    # Distinct texts tell conversations apart in a program that keeps only the text of a reply.
    numbered = map("Stand-in reply {}.".format, itertools.count(1))
    replies = itertools.chain(read_script(script) if script else (), numbered)
    with ExitStack() as stack:
        try:
            api = stack.enter_context(StandIn(replies, model, port=port))
        except ValueError as error:
            raise UsageError(f"{error}; give an id such as claude-opus-5-6") from error
        except OSError as error:
            raise UsageError(f"cannot listen on port {port}: {error.strerror}") from error
        yield api


def read_script(path: Path) -> list[Reply]:
    try:
        replies = json.loads(path.read_bytes())
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}") from error
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{path}: not valid JSON: {error}") from error
    if not isinstance(replies, list):
        raise UsageError(f"{path}: a script is a JSON array of replies")
    for number, reply in enumerate(replies, 1):
        try:
            read_reply(reply)
        except ValueError as error:
            raise UsageError(f"{path}: reply {number}: {error}") from error
    return replies

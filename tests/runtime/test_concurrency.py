"""Threads and processes that share a ledger. Users say the same things; only prompts differ."""

import multiprocessing
import os
import random
import re
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial

import anthropic
import pytest

from codemods.runtime import records
from codemods.runtime.ledger import Ledger
from codemods.runtime.prompts import own_wording
from codemods.standin import StandIn
from tests.runtime.loop import MODEL, LedgerChat, assistant, user


def prompt(name, step):
    return f"You serve <{name}>.\n\nStep {step}."


def assert_kept_apart_with_all_thinking(exchanges):
    for exchange in [e for e in exchanges if e.body]:  # a killed worker's may be cut off
        replies = sum(message["role"] == "assistant" for message in exchange.body["messages"])
        assert (exchange.refused, exchange.thinking_replayed) == (False, replies)
        assert len(set(re.findall(r"<(\w)>", str(exchange.body)))) == 1


@pytest.fixture
def frequent_switches(request):
    request.addfinalizer(partial(sys.setswitchinterval, sys.getswitchinterval()))
    sys.setswitchinterval(1e-5)


def test_threads_that_overflow_the_memory(lasting_store, frequent_switches, monkeypatch, caplog):
    monkeypatch.setattr(records, "MEMORY", 40_000)
    chat = LedgerChat(store=lasting_store)

    def talk(name):
        history = []
        for step in range(15):
            history.append(user("hi"))
            history.append(assistant(chat.send(history, system=prompt(name, step)).content))

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(talk, "ABCDEFGH"))
    assert_kept_apart_with_all_thinking(chat.api.exchanges)
    assert not caplog.records


def test_forks_of_one_conversation_on_threads(frequent_switches):
    chat = LedgerChat().talk([0])

    def talk(name):
        fork = chat.history.copy()
        for step in range(5):
            fork.append(user("go on"))
            fork.append(assistant(chat.send(fork, system=prompt(name, step)).content))

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(talk, "ABCDEF"))
    assert_kept_apart_with_all_thinking(chat.api.exchanges[1:])


def serve(pipe, client):
    while True:
        system, history = pipe.recv()
        reply = client.messages.create(
            model=MODEL, max_tokens=9, system=own_wording(system), messages=history
        )
        pipe.send(reply.to_dict()["content"])


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_worker_processes_killed_in_mid_request(lasting_store):
    chance, context = random.Random(0), multiprocessing.get_context("fork")
    doomed = []

    def start():
        ours, theirs = context.Pipe()
        client = Ledger(lasting_store).install(anthropic.Anthropic(base_url=api.url, api_key="key"))
        process = context.Process(target=serve, args=(theirs, client), daemon=True)
        process.start()
        theirs.close()
        return process, ours

    def kill(_):
        with suppress(IndexError):
            os.kill(doomed.pop(), signal.SIGKILL)

    with StandIn() as api:
        api.on_exchange = kill
        workers, histories = [start(), start()], {name: [user("hi")] for name in "ABCD"}
        for step in range(30):
            names, is_fatal = chance.sample("ABCD", 2), step % 5 == 4
            if is_fatal:
                doomed.append(workers[0][0].pid)
            for name, (_, pipe) in zip(names, workers, strict=True):
                pipe.send((prompt(name, step), histories[name]))
            for name, (_, pipe) in zip(names, workers, strict=True):
                assert pipe.poll(30)
                with suppress(EOFError, ConnectionError):
                    histories[name] += [assistant(pipe.recv()), user("hi")]
            if is_fatal:
                workers[0][0].join()
                workers[0] = start()
        for process, _ in workers:
            process.kill()
    assert sum(map(len, histories.values())) >= 2 * 54
    assert_kept_apart_with_all_thinking(api.exchanges)

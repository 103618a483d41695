import asyncio
import contextlib
import dataclasses
import datetime
import socket
import threading
import urllib.request
from decimal import Decimal

import httpx
import openai
import pytest
import requests
from conftest import ROOT

from deed import Deed, Denied, Held, Undecided, current_attempt


def test_every_kind_of_function_is_guarded(deed, shop):
    ran = []

    def plain(amount):
        ran.append(amount)

    async def coroutine(amount):
        plain(amount)

    def generator(amount):
        yield plain(amount)

    async def async_generator(amount):
        yield plain(amount)

    async def drain(items):
        return [item async for item in items]

    kinds = [
        (plain, lambda result: result),
        (coroutine, asyncio.run),
        (lambda amount: coroutine(amount), asyncio.run),
        (generator, list),
        (async_generator, lambda items: asyncio.run(drain(items))),
    ]
    for amount, (function, finish) in enumerate(kinds):
        finish(deed.guard(function, tool="refund")(amount))
        with pytest.raises(Denied, match="Accounts stay open"):
            finish(deed.guard(function, tool="close_account")(-1))
    assert ran == [0, 1, 2, 3, 4]
    assert [a["execution"] for a in deed.actions(run=shop.run.id, tool="refund")] == ["ok"] * 5


def test_arguments_are_judged_by_name_and_exactly(deed, shop):
    @dataclasses.dataclass
    class Note:
        on: datetime.date

    class Till:
        @deed.guard(ignore=["connection"])
        def refund(self, connection, amount, currency="EUR", **more):
            current_attempt().claim = {"refunded": amount}

    amount = Decimal("0.10000000000000000001")
    with deed.stating(rationale="The parcel was lost."):
        Till().refund(object(), amount, id=2**70, note=Note(datetime.date(2026, 1, 2)))
    action = shop.actions()["refund"]
    assert action["arguments"] == {
        "amount": amount,
        "currency": "EUR",
        "id": 2**70,
        "note": {"on": "2026-01-02"},
    }
    assert (action["claim"], action["rationale"]) == ({"refunded": amount}, "The parcel was lost.")


@pytest.mark.parametrize("amount", [object(), float("inf"), "\ud800"], ids=ascii)
def test_what_cannot_be_judged_does_not_run(deed, shop, amount):
    with pytest.raises(Undecided, match="JSON"):
        deed.guard(shop.tools[0])(1, amount)


@pytest.mark.parametrize(
    ("error", "execution"),
    [
        (ValueError(), "error"),
        (ConnectionRefusedError(), "error"),
        (TimeoutError(), "unknown"),
        (KeyboardInterrupt(), "unknown"),
        (ExceptionGroup("tasks", [ValueError(), ConnectionResetError()]), "unknown"),  # noqa: F821
    ],
)
def test_errors_are_reported_and_raised(deed, shop, error, execution):
    with pytest.raises(type(error)), deed.attempt("notify", {}):
        raise error
    assert shop.actions()["notify"]["execution"] == execution


@pytest.mark.parametrize(
    "post",
    [
        lambda url: requests.post(url),
        lambda url: httpx.post(url),
        lambda url: urllib.request.urlopen(url, b""),
        lambda url: openai.OpenAI(base_url=url, api_key="none", max_retries=0).models.list(),
    ],
    ids=["requests", "httpx", "urllib", "a library over another"],
)
def test_a_lost_reply_is_unknown_however_a_library_wraps_it(deed, shop, post):
    def hang_up():
        with listener.accept()[0] as connection:
            connection.recv(1 << 16)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        threading.Thread(target=hang_up).start()
        with contextlib.suppress(Exception), deed.attempt("unanswered", {}):
            post(url)
    with socket.socket() as deaf, contextlib.suppress(Exception), deed.attempt("refused", {}):
        deaf.bind(("127.0.0.1", 0))
        post(f"http://127.0.0.1:{deaf.getsockname()[1]}")
    assert {tool: a["execution"] for tool, a in shop.actions().items()} == {
        "unanswered": "unknown",
        "refused": "error",
    }


@pytest.mark.parametrize(
    "reply",
    [
        (429, b""),
        (500, b'{"id":"1","decision":"allow"}'),
        (302, b""),
        (200, b"<html>"),
        (200, b'{"decision":"allow"}'),
        None,
    ],
)
def test_no_decision_is_never_an_allow(proxy, shop, reply):
    proxy.fault = lambda path, forward: reply
    with pytest.raises(Undecided):
        proxy.deed().guard(shop.tools[0])(1, 1)
    assert shop.ran == []


def test_a_timeout_is_never_an_allow(proxy, shop):
    over = threading.Event()
    proxy.fault = lambda path, forward: over.wait() and None
    with pytest.raises(Undecided, match="timed out"):
        proxy.deed(timeout=0.05).guard(shop.tools[0])(1, 1)
    over.set()
    assert shop.ran == []


def test_the_words_of_a_lost_reply(deed, shop):
    cases = (ROOT / "sdk/testdata/failures.txt").read_text().splitlines()
    client, got = deed.bind(run=shop.run.id), []
    for n, case in enumerate(cases):
        text = case.partition(" ")[2]
        with pytest.raises(RuntimeError), client.attempt("notify", {"n": n}) as attempt:
            raise RuntimeError(text)
        got.append(f"{deed.action(attempt.id)['execution']} {text}")
    assert got == cases


def test_a_lost_decision_is_asked_for_again_as_the_same_action(deed, proxy, shop):
    proxy.fault = lambda path, forward: forward() and proxy.mend()
    proxy.deed().bind(run=shop.run.id).guard(shop.tools[0])(1, 1)
    assert [a["execution"] for a in deed.actions(run=shop.run.id)] == ["ok"]


def answer_when_polled(proxy, answer, approve, meanwhile=lambda: None):
    def fault(path, forward):
        if "?wait=" in path:
            meanwhile()
            answer(path.split("?")[0].split("/")[-1], approve)
        return forward()

    proxy.fault = fault


def test_an_approved_hold_runs_once(deed, proxy, answer, shop):
    answer_when_polled(proxy, answer, True)
    proxy.deed().bind(run=shop.run.id).guard(shop.tools[0])(1, 20000)
    assert shop.ran == [("refund", 1, 20000)]
    assert [(a["approval"], a["execution"]) for a in deed.actions(run=shop.run.id)] == [("used", "ok")]


def test_a_rejected_hold_is_denied(proxy, answer, shop):
    answer_when_polled(proxy, answer, False)
    with pytest.raises(Denied):
        proxy.deed().guard(shop.tools[0])(2, 20000)
    assert shop.ran == []


def test_arguments_that_change_during_a_hold_do_not_run(proxy, answer):
    arguments = {"amount": 30000}
    answer_when_polled(proxy, answer, True, lambda: arguments.update(amount=90000))
    with pytest.raises(Undecided, match="changed"), proxy.deed().attempt("refund", arguments):
        pytest.fail("it ran")


def test_a_repeat_uses_a_late_approval(server, answer, shop):
    refund = Deed(server.url, server.key, wait=0).guard(shop.tools[0])
    with pytest.raises(Held, match="repeat exactly the same call") as held:
        refund(3, 20000)
    answer(held.value.action["id"], True)
    refund(3, 20000)
    assert shop.ran == [("refund", 3, 20000)]


def test_an_approval_is_spent_from_a_later_run(server, answer, shop):
    deed = Deed(server.url, server.key, wait=0)
    refund = deed.guard(shop.tools[0])
    with pytest.raises(Held) as held, deed.run("Today"):
        refund(4, 20000)
    answer(held.value.action["id"], True)
    with deed.run("Tomorrow"):
        refund(4, 20000)
    assert shop.ran == [("refund", 4, 20000)]


def test_a_run_left_by_an_exception_ends_its_holds(server, shop):
    deed = Deed(server.url, server.key, wait=0)
    with pytest.raises(ZeroDivisionError), deed.run("Given up"):
        with pytest.raises(Held) as held:
            deed.guard(shop.tools[0])(5, 20000)
        raise ZeroDivisionError
    assert deed.action(held.value.action["id"], wait=60)["approval"] == "expired"


def test_a_cancelled_call_ends_its_hold(deed, proxy):
    polled = threading.Event()
    proxy.fault = lambda path, forward: polled.set() if "?wait=" in path else forward()

    async def cancel(run):
        call = asyncio.create_task(proxy.deed().acall("refund", {"amount": 20006}, run=run.id))
        await asyncio.to_thread(polled.wait)
        call.cancel()
        await asyncio.wait([call])

    with deed.run("Cancelled") as run:
        asyncio.run(cancel(run))
    [held] = deed.actions(run=run.id)
    assert deed.action(held["id"], wait=60)["approval"] == "expired"


def test_a_run_narrows_its_calls_and_closes(deed, shop):
    async def work():
        async with deed.run("Look only", tools=["look"]) as run:
            run.revise("Look at the order.")
            with pytest.raises(Denied):
                deed.guard(shop.tools[0])(1, 1)
        return run

    run = asyncio.run(work())
    assert deed.flush(60)
    closed = deed.request("GET", f"/v1/runs/{run.id}")
    assert (closed["status"], closed["plan"]) == ("closed", "Look at the order.")


def test_deed_makes_a_call(deed):
    action = deed.call("shop_query", {"sql": "SELECT 9007199254740993 AS id"})
    assert action["execution"] == "ok"
    assert "9007199254740993" in str(action["output"])

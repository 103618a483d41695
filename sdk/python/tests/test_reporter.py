import subprocess
import sys

import pytest


def test_claims_outlive_their_process_and_arrive_once(deed, server, proxy, shop, tmp_path):
    proxy.fault = lambda path, forward: forward() and None  # every reply is lost
    program = f"""
import os, deed
client = deed.Deed({proxy.url!r}, {server.key!r})
for n in range(3):
    client.claim("notify", {{"n": n}}, run={shop.run.id!r})
assert not client.flush(0.2)
os._exit(0)
"""
    subprocess.run([sys.executable, "-c", program], check=True)
    assert len(list(tmp_path.rglob("*.report"))) == 3

    proxy.mend()
    heirs = [proxy.deed(), proxy.deed()]
    assert all(heir.flush(60) for heir in heirs)
    claims = [deed.action(a["id"])["arguments"]["n"] for a in deed.actions(run=shop.run.id)]
    assert sorted(claims) == [0, 1, 2]
    assert not list(tmp_path.rglob("*.report"))


def test_a_result_waits_for_the_server(proxy, shop):
    client = proxy.deed().bind(run=shop.run.id)
    with client.attempt("notify", {}) as attempt:
        proxy.fault = lambda path, forward: (503, b"")
        attempt.output = "sent"
    assert shop.actions()["notify"]["execution"] != "ok"
    proxy.mend()
    assert client.flush(60)
    assert shop.actions()["notify"]["output"] == "sent"


def test_a_refused_claim_is_kept_and_holds_up_no_other(deed, shop, tmp_path):
    deed.claim("", {})
    deed.claim("notify", {})
    assert deed.flush(60)
    assert list(shop.actions()) == ["notify"]
    assert len(list(tmp_path.rglob("*.refused"))) == 1


def test_claims_arrive_whatever_they_hold_and_without_a_disk(proxy, shop, tmp_path):
    (tmp_path / "file").touch()
    client = proxy.deed(spool=tmp_path / "file" / "spool").bind(run=shop.run.id)
    cycle = []
    cycle.append(cycle)
    client.claim("odd", {"nan": float("nan"), "text": "\ud800"}, output=cycle)
    client.claim("large", {}, output="x" * (17 << 20))
    assert client.flush(60)
    assert shop.actions()["odd"]["arguments"] == {"nan": "nan", "text": "\ufffd"}
    assert shop.actions()["large"]["output"]["omitted"]["bytes"] == (17 << 20) + 2


def test_waiting_files_are_private_and_hold_no_key(server, proxy, shop, tmp_path):
    class GraphInterrupt(Exception):
        pass

    spool = tmp_path / "spool"
    client = proxy.deed(spool=spool).bind(run=shop.run.id)
    with pytest.raises(GraphInterrupt), client.attempt("ask", {}):
        raise GraphInterrupt
    with client.attempt("notify", {}) as attempt:
        proxy.fault = lambda path, forward: forward() and None  # every reply is lost
        attempt.output = f"printed {server.key}"
    client.claim("env", {"of": server.key})
    files = sorted(spool.iterdir(), key=lambda file: file.suffix)
    assert [file.suffix for file in files] == [".paused", ".report", ".report"]
    assert [path.stat().st_mode & 0o777 for path in [spool, *files]] == [0o700, 0o600, 0o600, 0o600]
    assert not any(server.key in file.read_text() for file in files)
    proxy.mend()
    assert client.flush(60)
    assert shop.actions()["notify"]["output"] == "printed [redacted:deed_key]"
    assert not list(spool.glob("*.refused"))

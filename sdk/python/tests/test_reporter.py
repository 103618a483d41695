import json
import subprocess
import sys
from pathlib import Path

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
    assert len(list(tmp_path.rglob("*.sealed"))) == 3

    proxy.mend()
    heirs = [proxy.deed(), proxy.deed()]
    assert all(heir.flush(60) for heir in heirs)
    claims = [deed.action(a["id"])["arguments"]["n"] for a in deed.actions(run=shop.run.id)]
    assert sorted(claims) == [0, 1, 2]
    assert not list(tmp_path.rglob("*.sealed"))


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


def nested(levels):
    return [nested(levels - 1)] if levels else "end"


@pytest.mark.parametrize(
    ("output", "recorded"),
    [({1: "a", "1": "b"}, '{"1": "b"}'), (nested(300), "[" * 200 + '"' + "[" * 100 + r"\"end\"")],
    ids=["equal keys", "deep"],
)
def test_a_result_arrives_whatever_its_output(deed, shop, output, recorded):
    with deed.attempt("notify", {}, run=shop.run.id) as attempt:
        attempt.output = output
    deed.claim("export", {"filter": output}, output=output, run=shop.run.id)
    assert deed.flush(60)
    for tool in ("notify", "export"):
        assert json.dumps(shop.actions()[tool]["output"]).startswith(recorded)


def test_words_arrive_with_half_a_character(deed):
    with deed.run("cut \ud83d") as run:
        deed.record("user", "cut \ud83d")
        deed.claim("refund", {"amount": 90}, rationale="cut \ud83d")
        assert deed.check_reply("I've refunded you $90. \ud83d")["verdict"] == "supported"
    assert deed.request("GET", f"/v1/runs/{run.id}")["task"] == "cut \ufffd"
    assert deed.request("GET", f"/v1/runs/{run.id}/messages")["messages"][0]["text"] == "cut \ufffd"


def test_waiting_files_are_private_and_hold_no_secret(server, proxy, shop, tmp_path):
    class GraphInterrupt(Exception):
        pass

    spool = tmp_path / "spool"
    client = proxy.deed(spool=spool).bind(run=shop.run.id)
    with pytest.raises(GraphInterrupt), client.attempt("ask", {}):
        raise GraphInterrupt
    with client.attempt("notify", {}) as attempt:
        proxy.fault = lambda path, forward: forward() and None  # every reply is lost
        attempt.output = f"swordfish {server.key}"
    client.claim("env", {"of": server.key, "word": "swordfish"})
    files = sorted(spool.iterdir(), key=lambda file: file.suffix)
    assert [file.suffix for file in files] == [".paused", ".sealed", ".sealed"]
    assert [path.stat().st_mode & 0o777 for path in [spool, *files]] == [0o700, 0o600, 0o600, 0o600]
    assert not any(word.encode() in file.read_bytes() for file in files for word in (server.key, "swordfish"))
    proxy.mend()
    assert client.flush(60)
    assert shop.actions()["notify"]["output"] == "swordfish [redacted:deed_key]"
    assert not list(spool.glob("*.refused"))


def test_a_folder_that_others_left_is_delivered(deed, proxy, tmp_path, monkeypatch):
    sealed = (Path(__file__).parents[2] / "testdata/claim.sealed").read_bytes()
    spool = tmp_path / "left"
    spool.mkdir()
    for n, content in enumerate([sealed, sealed[:-1], sealed[:14], b""], 1):
        (spool / f"{n}.sealed").write_bytes(content)
    (spool / "5.report").write_text('/v1/claims\n{"tool":"plain","arguments":{}}')

    def deliver():
        assert proxy.deed(spool=spool).flush(60)
        return " ".join(sorted(file.name for file in spool.iterdir()))

    assert deliver() == "1.sealed 2.sealed 3.refused 4.refused"
    assert len(list(deed.actions(tool="plain"))) == 1
    monkeypatch.setenv("DEED_OLD_KEY", "old key")
    assert deliver() == "2.refused 3.refused 4.refused"
    (action,) = deed.actions(tool="sealed")
    assert deed.action(action["id"])["arguments"] == {"name": "Zoë"}

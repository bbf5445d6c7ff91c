"""`perch status`, and what the commands make of a daemon that is busy."""

import re
import signal

from daemons import eventually, finish


def test_no_daemon_is_an_answer(daemon):
    done = daemon.perch("status", "--json", env={"PERCH_SERVER": ""})
    assert (done.returncode, done.stdout.split()) == (0, ["{", '"running":', "false", "}"])


def test_it_counts_hits_of_both_kinds_and_failures(daemon):
    daemon.start()
    assert daemon.status()["hit_rate"] is None
    elsewhere = {"PERCH_CACHE_DIR": str(daemon.folder / "empty")}
    for text, env in [("one", {}), ("one", {}), ("one", {}), ("one", elsewhere)]:
        assert daemon.compile(text, env).stdout == text
    for text in ["crash", "crash", "reject", "reject"]:
        assert daemon.compile(text).returncode == 1

    status = daemon.status()
    expected = {
        "requests": 6,
        "hits": 1,
        "direct_hits": 2,
        "hit_rate": 3 / 8,
        "failures": {"bad request": 2, "crash": 2},
        "remembered": 1,
        "cache_entries": 1,
        "saved_microseconds": 3 * status["compile_times"]["total_microseconds"],
    }
    assert {name: status[name] for name in expected} == expected
    assert status["saved_microseconds"] > 0 and 0 < status["cache_bytes"] < status["cache_limit"]
    assert (status["compile_times"]["count"], status["queue_waits"]["count"]) == (1, 4)
    text = daemon.perch("status").stdout
    for row in [r"hit rate +37\.5%", "direct hits +2", r"failed +2 \(1 remembered\)", "crash +2"]:
        assert re.search(f"^{row}$", text, re.MULTILINE), text
    assert " hit " not in daemon.log()


def test_it_shows_the_queue_by_client_and_a_drain(daemon):
    daemon.start("--jobs", "1")
    orders = [daemon.order(f"gated {number}", {"PERCH_CLIENT": "nightly"}) for number in range(3)]
    eventually(lambda: daemon.status()["queued"] == 2)
    daemon.send(signal.SIGTERM)
    eventually(lambda: daemon.status()["draining"])
    text = daemon.perch("status").stdout
    for row in [".*, and draining", r"queued +2 \(2 awaited, 0 prefetched, 0 abandoned\)"]:
        assert re.search(f"^{row}$", text, re.MULTILINE), text
    assert re.search(r"^uid:\d+ +nightly +1 +2 +0 +0 ", text, re.MULTILINE), text
    daemon.open_gate()
    assert [finish(order).returncode for order in orders] == [0, 0, 0]


def test_busy_passes(daemon):
    daemon.start("--queue-length", "1")
    held = daemon.order("gated")
    eventually(daemon.workers)
    module = daemon.folder / "later.ll"
    module.write_text("later")
    for command in ("explain", "prefetch"):
        refused = daemon.perch(command, module)
        assert refused.returncode == 1 and "busy: its queue holds the limit of 1 " in refused.stderr
    daemon.open_gate()
    finish(held)
    assert "1 compiled" in daemon.perch("prefetch", module).stdout

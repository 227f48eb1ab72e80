"""`inspect` for Windows, under Wine. It gives what the system tells, and says what it cannot see.

Wine searches every process for the owner of each socket on the machine, which is slow. So there is
one inspection, of a parent whose children each do something else.
"""

import os

from support import LAUNCHER, repro, run_tests


def test_a_tree_of_clients(stage):
    plans = {"open": ("trickle", "127.0.0.1", "rest"),
             "ended": ("send_part_and_fin", "127.0.0.1", "rest"),
             "spinning": ("send_part_and_fin", "127.0.0.1", "spin"),
             "suspended": ("send_part", "127.0.0.1", "suspended")}
    ports = {name: stage.program("serve", *plan[:2]).said for name, plan in plans.items()}
    parent = stage.start(*LAUNCHER, os.environ["ROUSE_CLIENT"], "parent",
                         *(f"{plan[1]} {ports[name]} {plan[2]}" for name, plan in plans.items()))
    ids = dict(parent.stdout.readline().split() for _ in range(len(plans) + 1))
    report = stage.inspect(ids["parent"], "--watch=2s", "--full")
    by_port = {entry["remote"].rpartition(":")[2]: entry for entry in report["connections"]}
    assert sorted(by_port) == sorted(ports.values()), report.text
    found = {name: by_port[port] for name, port in ports.items()}
    assert (report["stuck"], report["unknown"]) == (2, 2), report.text

    entry = found["open"]
    assert (entry["state"], entry["remote"]) == ("ESTABLISHED", f"127.0.0.1:{ports['open']}"), entry
    for key in "diagnosis", "unread", "unsent", "quiet_ms", "thread":
        assert entry[key] is None, entry
    assert "queues" in report["not_seen"][0] and "Not seen:" in report.text

    entry = found["ended"]
    assert (entry["state"], entry["diagnosis"]) == ("CLOSE_WAIT", "undetermined"), entry
    assert entry["possible"] == ["eof-missed", "stuck-after-wake"], entry
    assert "spinning" in found["spinning"]["possible"], report.text

    assert [name for name in found if found[name]["process"]["stopped"]] == ["suspended"]
    assert found["suspended"]["process"]["pid"] == int(ids["suspended"])


def test_no_such_process(stage):
    done = repro("inspect", 2147483644)
    assert done.returncode == 2 and "there is no process" in done.stderr, done


run_tests(globals())

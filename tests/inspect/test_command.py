"""`inspect` as a command: wrong use, missing rights, a crowd, and that it only looks."""

import os
import resource
import subprocess

from support import repro, run_tests, wait_until

# Root keeps its user, and loses its privileges.
UNPRIVILEGED = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] if os.getuid() == 0 else []


def refused(words, *arguments, **options):
    done = repro("inspect", *arguments, **options)
    assert (done.returncode, done.stdout) == (2, "") and words in done.stderr, done


def test_wrong_use(stage):
    pid = stage.start("sleep", 1000).pid
    refused("needs the id of a process")
    for word in "redis", "0", "12x", "", "99999999999999999999", str((1 << 32) + pid):
        refused(f"not '{word}'", word)
    refused("there is no process 2147483647", 2147483647)
    refused("unexpected '2'", pid, 2)
    refused("text or json", "--format=tap", pid)
    refused("--jobs does not apply", pid, "--jobs=2")
    refused("--watch", pid, "--watch=1ms")


def test_a_thread_and_a_process_that_has_ended(stage):
    client = stage.pair("send_part", "read_in_a_thread")[1]
    refused(f"inspect its process, {client.pid}", client.said)
    client.kill()
    wait_until(lambda: os.waitid(os.P_PID, client.pid, os.WEXITED | os.WNOWAIT), "the end")
    refused("has ended", client.pid)


def test_a_missing_right_is_named(stage):
    refused("CAP_SYS_PTRACE", stage.program("make_private").pid, prefix=UNPRIVILEGED)


def test_the_watch_is_as_long_as_asked(stage):
    report = stage.inspect(stage.start("sleep", 1000).pid, "--watch=1500ms")
    assert report["watched_ms"] >= 1499 and "no TCP connection" in report.text
    assert "Locks" in report.text and "rouse-gdb.py" in report.text


def test_a_name_stays_text(stage):
    report = stage.inspect(stage.program("take_a_strange_name").pid)
    assert report["process"]["name"] == 'a) "\x1b[2J\\xff\n ('
    assert report.text.startswith(r'a) "\x1b[2J\xff\n ( (pid')


def test_the_process_does_not_notice(stage):
    def switches(process):
        with open(f"/proc/{process.pid}/status") as status:
            return [line for line in status if "ctxt_switches" in line]

    server, client = stage.pair("send_part", "read_by_select")
    stage.stuck(client.pid, "peer-open")
    before = switches(server), switches(client)
    quiet_ms = stage.stuck(client.pid, "peer-open")["quiet_ms"]
    assert (switches(server), switches(client)) == before and quiet_ms >= 5900


def test_another_network_namespace(stage):
    if subprocess.run(["unshare", "--net", "true"], capture_output=True).returncode:
        return print("SKIP another_network_namespace: making one takes CAP_SYS_ADMIN")
    program = stage.program("hang_on_itself", prefix=["unshare", "--net"])
    stage.stuck(program.pid, "peer-open")
    refused("CAP_SYS_ADMIN", program.pid, prefix=["setpriv", "--bounding-set=-sys_admin"])


def test_ten_thousand_connections(stage):
    client = stage.pair("keep", "ask_on_ten_thousand")[1]
    spent = stage.folder / "spent"
    timed = ["bash", "-c", f'TIMEFORMAT="%U %S"; {{ time "$@" 2>&3; }} 3>&2 2>{spent}', "bash"]
    report = stage.inspect(client.pid, prefix=timed)
    assert report["stuck"] == len(report["connections"]) == 10000
    assert len(report.text.splitlines()) <= 24 and "peer-open (10000)" in report.text
    assert max(map(len, report.text.splitlines())) <= 100
    # The watch is 3 s of the 5 that it may take. A busy machine stretches the rest, but not this.
    seconds = sum(map(float, spent.read_text().split()))
    print(f"10,000 connections took {seconds:.2f} s of CPU")
    assert seconds < 2 or os.environ.get("ROUSE_TEST_SANITIZED")


os.environ["LC_ALL"] = "C.UTF-8"
limit = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
resource.setrlimit(resource.RLIMIT_NOFILE, (limit, limit))
run_tests(globals())

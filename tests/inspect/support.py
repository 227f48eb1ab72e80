"""Starts programs, inspects them, and runs a file's tests side by side, since each mostly waits."""

import concurrent.futures
import contextlib
import json
import os
import pathlib
import re
import signal
import socket
import subprocess
import sys
import tempfile
import time
import traceback

HERE = pathlib.Path(__file__).resolve().parent
LAUNCHER = [word for word in os.environ.get("ROUSE_TEST_LAUNCHER", "").split("|") if word]
PATIENCE_SECONDS = 240 if LAUNCHER else 60
DIAGNOSES = "peer-open eof-missed write-blocked spinning undetermined stuck-after-wake".split()


def repro(*arguments, prefix=()):
    return subprocess.run([*prefix, *LAUNCHER, os.environ["ROUSE_REPRO"], *map(str, arguments)],
                          capture_output=True, text=True, timeout=PATIENCE_SECONDS)


def wait_until(condition, what):
    give_up = time.monotonic() + PATIENCE_SECONDS
    while not (result := condition()):
        assert time.monotonic() < give_up, f"gave up waiting for {what}"
        time.sleep(0.02)
    return result


def state_of(pid):
    return pathlib.Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]


def accepts(port):
    with contextlib.suppress(ConnectionRefusedError), socket.create_connection(("127.0.0.1", port)):
        return True


class Report(dict):
    """The JSON of one inspection, with its text."""

    text = ""

    def having(self, status):
        return [entry for entry in self["connections"] if entry["status"] == status]


class Stage(contextlib.ExitStack):
    """What one test has started. Each program leads a process group, which ends with the test."""

    def __init__(self):
        super().__init__()
        self.folder = pathlib.Path(self.enter_context(tempfile.TemporaryDirectory()))

    def start(self, *command, **options):
        options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "text": True, **options}
        process = self.enter_context(
            subprocess.Popen(list(map(str, command)), start_new_session=True, **options))
        self.callback(self.end, process)
        return process

    @staticmethod
    def end(process):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)

    def program(self, behaviour, *arguments, prefix=()):
        """One of programs.py, once it has said its line. That is in `said`."""
        process = self.start(*prefix, sys.executable, "-SB", HERE / "programs.py", behaviour,
                             *arguments)
        process.said = process.stdout.readline().strip()
        assert process.said, f"{behaviour} ended with {process.wait()}"
        return process

    def pair(self, server, client, host="127.0.0.1"):
        serving = self.program("serve", server, host)
        return serving, self.program("connect", client, host, serving.said)

    def free_port(self):
        holder = self.enter_context(socket.socket())
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        return holder.getsockname()[1]

    def redis(self):
        port = self.free_port()
        server = self.start("redis-server", "--bind", "127.0.0.1", "--port", port, "--save", "",
                            "--dir", self.folder, "--unixsocket", self.folder / "redis.sock",
                            stdout=subprocess.DEVNULL)
        ping = ["redis-cli", "-p", str(port), "PING"]
        wait_until(lambda: subprocess.run(ping, capture_output=True).stdout == b"PONG\n", "Redis")
        # Stopped any sooner, it would still hold that client's connection, ESTABLISHED or in CLOSE_WAIT.
        held = re.compile(rf": 0100007F:{port:04X} \S+ 0[18] ")
        wait_until(lambda: not held.search(pathlib.Path("/proc/net/tcp").read_text()), "the end of the ping")
        server.port = port
        return server

    @staticmethod
    def stop(process):
        process.send_signal(signal.SIGSTOP)
        wait_until(lambda: state_of(process.pid) == "T", "the stop")

    def inspect(self, pid, *options, prefix=()):
        path = self.folder / "report.json"
        done = repro("inspect", pid, "--format=json", "--output", path, *options, prefix=prefix)
        assert done.stderr == "", done.stderr
        report = Report(json.loads(path.read_text()))
        report.text = done.stdout
        assert done.returncode == (report["stuck"] > 0), done
        if os.environ.get("ROUSE_TEST_SHOW"):
            print(report.text, flush=True)
        return report

    def stuck(self, pid, diagnosis, words="", prefix=()):
        """Checks that one thing is stuck, and why. A program may still be on its way to its hang."""
        for _ in range(5):
            report = self.inspect(pid, prefix=prefix)
            if report["stuck"]:
                break
        assert [entry["diagnosis"] for entry in report.having("stuck")] == [diagnosis], report.text
        entry = report.having("stuck")[0]
        assert words in entry["summary"] and entry["fix"], report.text
        named = [word for word in DIAGNOSES if word in report.text]
        assert sorted(named) == sorted([diagnosis, *entry["possible"]]), report.text
        assert diagnosis == "undetermined" or not entry["possible"], report.text
        entry["text"] = re.sub(r"\s+", " ", report.text)
        return entry

    def healthy(self, pid, **counts):
        """Checks that no cause is named, once the program has come to the given counts."""
        for _ in range(5):
            report = self.inspect(pid)
            assert not [word for word in DIAGNOSES if word in report.text], report.text
            assert not [entry for entry in report["connections"] if entry["diagnosis"]], report.text
            if all(report[status] == count for status, count in counts.items()):
                report.text = re.sub(r"\s+", " ", report.text)
                return report
        raise AssertionError(f"wanted {counts}:\n{report.text}")


def run_tests(names):
    """Runs the functions test_*, or those whose names hold a word of the command line."""
    tests = [test for name, test in names.items() if name.startswith("test_") and
             any(word in name for word in sys.argv[1:] or [""])]

    def passes(test):
        try:
            with Stage() as stage:
                test(stage)
            return True
        except Exception:
            print(f"FAIL {test.__name__}\n{traceback.format_exc()}", flush=True)
            return False

    with concurrent.futures.ThreadPoolExecutor(12) as pool:
        passed = sum(pool.map(passes, tests))
    print(f"{passed} of {len(tests)} passed")
    sys.exit(not tests or passed < len(tests))

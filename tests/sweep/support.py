"""A small server with a framed protocol, and ways to run rouse-repro against it."""

import collections
import concurrent.futures
import contextlib
import json
import os
import socket
import subprocess
import tempfile
import threading
import unittest
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
REPRO = Path(os.environ["ROUSE_REPRO"])
COMMAND = [*filter(None, os.environ.get("ROUSE_TEST_LAUNCHER", "").split("|")), str(REPRO)]
VALUES = {b"a": b"apple", b"b": b"banana", b"c": b"cherry"}
COUNTS = collections.Counter()


def answer(connection):
    """To "get a\n" it says "5\napple", and to "put 3\nxyz" it says "2\nok".
    "incr k\n" adds one to that count, and gives it."""
    with connection.makefile("rb") as requests:
        for line in requests:
            verb, word = line.split()
            if verb == b"incr":
                COUNTS[word] += 1
                value = b"%d" % COUNTS[word]
            else:
                value = VALUES[word] if verb == b"get" else requests.read(int(word)) and b"ok"
            connection.sendall(b"%d\n%s" % (len(value), value))


@contextlib.contextmanager
def server(handle=answer, one_at_a_time=False, host="127.0.0.1"):
    """Gives HOST:PORT."""
    def visit(connection):
        with connection, contextlib.suppress(OSError, ValueError):
            handle(connection)

    def accept():
        with contextlib.suppress(OSError):
            while True:
                visitor = threading.Thread(target=visit, args=listener.accept()[:1], daemon=True)
                visitor.start()
                if one_at_a_time:
                    visitor.join()

    family, form = (socket.AF_INET6, "[%s]:%d") if ":" in host else (socket.AF_INET, "%s:%d")
    with socket.create_server((host, 0), family=family, backlog=128) as listener:
        threading.Thread(target=accept, daemon=True).start()
        yield form % listener.getsockname()[:2]
        listener.shutdown(socket.SHUT_RDWR)


def client(behaviour, *more):
    return ["--", REPRO.with_name("sweep_client"), behaviour, "{port}", "{timeout_s}", *more]


def run(*arguments, **options):
    return subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, text=True,
                          timeout=500, **options)


class Report:
    def __init__(self, *arguments, **options):
        done = run("--format=json", *arguments, **options)
        assert done.stderr == "", done.stderr
        report = json.loads(done.stdout)
        self.cases = {case["name"]: case for case in report["cases"]}
        self.failures = {name for name, case in self.cases.items() if case["verdict"] == "fail"}
        self.passes = {name for name, case in self.cases.items() if case["verdict"] == "pass"}
        self.notes = "\n".join(report["notes"])
        self.text = done.stdout
        assert done.returncode == bool(self.failures), done

    def spans(self, name):
        return [(span["turn"], span["first"], span["last"]) for span in self.cases[name]["spans"]]


def sweep(upstream, *arguments, **options):
    return Report("sweep", "--upstream", upstream, "--patience=3s", *arguments, **options)


class Case(unittest.TestCase):
    """A sweep mostly waits, so the methods named check_* all run at once."""

    def __init_subclass__(cls):
        cls.test_all_at_once = Case.run_checks

    def run_checks(self):
        def check(name):
            with tempfile.TemporaryDirectory() as folder:
                getattr(self, name)(Path(folder))

        names = [name for name in dir(self)
                 if name.startswith("check_") and os.environ.get("ROUSE_CHECK", "") in name]
        self.assertTrue(names)
        with concurrent.futures.ThreadPoolExecutor(len(names)) as pool:
            for name, outcome in [(name, pool.submit(check, name)) for name in names]:
                with self.subTest(name):
                    outcome.result()

    def assert_failures(self, report, *names):
        self.assertEqual(report.failures, set(names), report.text)

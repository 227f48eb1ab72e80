"""The examples that drive libcurl and libpq with rouse_poll, against nginx and PostgreSQL."""

import contextlib
import os
import shutil
import signal
import socket
import subprocess
import time
from pathlib import Path

from support import (BACKENDS, HEAD, PATIENCE_SECONDS, Case, address_of, command, on, reserve_port,
                     run, running, wait_for_listener)
from test_nginx import CONFIGURATION

LONG_MS = 1000 * PATIENCE_SECONDS
DEADLINE_MS = 400

# Or libcurl would send its requests to a proxy, and libpq would take settings from outside.
for name in list(os.environ):
    if name.lower().endswith("_proxy") or name.startswith("PG"):
        del os.environ[name]


class LibraryCase(Case):
    @classmethod
    def require(cls, path, package):
        if not path or not Path(path).exists():
            raise AssertionError(f"this test needs {package}: install it, and build again")
        return path

    def expect_the_deadline_and_no_thread(self, program, *arguments):
        for backend in BACKENDS:
            with self.subTest(backend=backend):
                start = time.monotonic()
                threads = set()
                with running(command(program, DEADLINE_MS, *arguments), env=on(backend),
                             stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
                    while process.poll() is None and time.monotonic() < start + PATIENCE_SECONDS:
                        threads.update(os.listdir(f"/proc/{process.pid}/task"))
                        time.sleep(0.01)
                    self.assertEqual(process.poll(), 3)
                    self.assertIn(b"deadline", process.stderr.read())
                self.assertGreaterEqual(time.monotonic() - start, DEADLINE_MS / 1000)
                self.assertEqual(threads, {str(process.pid)})


class Curl(LibraryCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.require(HEAD.with_name("example-curl"), "libcurl's development package")
        port = cls.keep(reserve_port())
        cls.site = f"http://{address_of(port)}"
        server = (f"server {{ listen {address_of(port)}; root .; "
                  "location = /slow { limit_rate 1000; alias large; } }")
        (cls.folder / "nginx.conf").write_text(CONFIGURATION % server)
        (cls.folder / "large").write_bytes(os.urandom(3_000_000))
        program = shutil.which("nginx") or "/usr/sbin/nginx"
        nginx = cls.keep(running([program, "-p", cls.folder, "-c", "nginx.conf", "-e", "stderr"]))
        wait_for_listener(nginx, port)

    def test_twenty_downloads_come_whole(self):
        urls = [f"{self.site}/large?{number}" for number in range(20)]
        for backend in BACKENDS:
            with self.subTest(backend=backend):
                result = run("example-curl", LONG_MS, *urls, backend=backend)
                self.expect(result, 0)
                self.assertCountEqual(result.stdout.decode().splitlines(),
                                      [f"{url}: 3000000 bytes" for url in urls])

    def test_a_refusal_fails_its_own_download_alone(self):
        refused = f"http://{address_of(self.keep(reserve_port()))}/"
        result = run("example-curl", LONG_MS, refused, f"{self.site}/large")
        self.expect(result, 1, stderr=b"1 failed")
        self.assertIn(b"large: 3000000 bytes", result.stdout)
        self.assertIn(b"connect to server", result.stdout)

    def test_the_deadline_ends_a_download_that_trickles(self):
        self.expect_the_deadline_and_no_thread("example-curl", f"{self.site}/slow")


class Postgres(LibraryCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.require(HEAD.with_name("example-postgres"), "libpq's development package")
        found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"),
                                              default=None)
        initdb = Path(cls.require(found, "the PostgreSQL server")).resolve()
        options = {"cwd": cls.folder, "stdout": subprocess.DEVNULL}
        if os.geteuid() == 0:  # as whom PostgreSQL refuses to run
            shutil.chown(cls.folder, "nobody")
            options["user"] = "nobody"
        subprocess.run([initdb, "--no-sync", "--auth=trust", "--username=rouse", "data"],
                       check=True, **options)
        port = cls.keep(reserve_port())
        cls.port = port.getsockname()[1]
        server = cls.keep(running(
            [initdb.with_name("postgres"), "-D", "data", "-h", "127.0.0.1", "-p", cls.port,
             "-k", "", "-F", "-c", "log_min_messages=panic"], **options))
        # SIGTERM would wait for the queries that a deadline has left running.
        cls.addClassCleanup(server.send_signal, signal.SIGQUIT)
        wait_for_listener(server, port)
        # It listens before it takes queries.
        give_up = time.monotonic() + PATIENCE_SECONDS
        while b"starting up" in cls.ask("select").stderr and time.monotonic() < give_up:
            time.sleep(0.05)

    @classmethod
    def settings(cls, *ports):
        ports = ports or [cls.port]
        return (f"hostaddr={','.join('127.0.0.1' for _ in ports)} port={','.join(map(str, ports))} "
                "user=rouse dbname=postgres gssencmode=disable")

    @classmethod
    def ask(cls, sql, *ports, **options):
        return run("example-postgres", LONG_MS, cls.settings(*ports), sql, **options)

    def test_a_long_query_and_a_large_result_come_whole(self):
        sql = f"select length('{'x' * 100_000}'); select n, -n from generate_series(1, 50000) n"
        rows = "100000\n" + "".join(f"{n}\t{-n}\n" for n in range(1, 50001))
        for backend in BACKENDS:
            with self.subTest(backend=backend):
                self.expect(self.ask(sql, backend=backend), 0, rows.encode())

    def test_after_a_refusal_libpq_goes_on_with_a_new_socket(self):
        refusing = self.keep(reserve_port()).getsockname()[1]
        for backend in BACKENDS:
            with self.subTest(backend=backend):
                self.expect(self.ask("select 1", refusing, self.port, backend=backend), 0, b"1\n")
        self.expect(self.ask("select 1", refusing), 1, b"", b"refused")

    def test_an_error_of_the_server_is_shown(self):
        self.expect(self.ask("select 1/0"), 1, b"", b"division by zero")

    def test_the_deadline_ends_a_slow_query(self):
        self.expect_the_deadline_and_no_thread("example-postgres", self.settings(),
                                               "select pg_sleep(600)")

    def test_the_deadline_ends_a_connect_that_gets_no_answer(self):
        with contextlib.closing(socket.create_server(("127.0.0.1", 0))) as silent:
            self.expect_the_deadline_and_no_thread(
                "example-postgres", self.settings(silent.getsockname()[1]), "select 1")

"""The network examples against real peers: examples.py GROUP ROUSE_REPRO [EMULATOR...]"""

import contextlib
import random
import re
import signal
import socket
import struct
import subprocess
import sys
import tempfile
import time
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

group, repro, emulator = sys.argv[1], Path(sys.argv[2]), sys.argv[3:]
PATIENCE_S = 120
BLOCK = random.Random(1).randbytes(1_000_000)

# As a background job this would ignore SIGINT, and so would the examples that it interrupts.
signal.signal(signal.SIGINT, signal.default_int_handler)


def example(name):
    return str(repro.with_name(f"example-{name}{repro.suffix}"))


def signal_when_asleep(process, number):
    """ThreadSanitizer keeps a signal for the task that it interrupts, and so loses one that comes just
    as that task parks."""
    facts = Path(f"/proc/{process.pid}/stat")
    while facts.exists() and facts.read_text().rpartition(") ")[2][0] in "RD":
        time.sleep(0.001)
    process.send_signal(number)


def run(*command):
    return subprocess.run([*emulator, *command], capture_output=True, timeout=PATIENCE_S)


def connect(port):
    return socket.create_connection(("127.0.0.1", port), PATIENCE_S)


def reset(connection):
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    connection.close()


@contextlib.contextmanager
def running(command):
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            yield process
        finally:
            process.kill()


class Case(unittest.TestCase):
    def setUp(self):
        self.stack = contextlib.ExitStack()
        self.addCleanup(self.stack.close)

    def keep(self, resource):
        return self.stack.enter_context(resource)

    def start(self, name, *arguments):
        """Starts a server among the examples, and gives its process and its port."""
        process = self.keep(running([*emulator, example(name), "127.0.0.1:0", *arguments]))
        return process, int(process.stdout.readline().split()[-1])

    def listen(self):
        listener = self.keep(socket.create_server(("127.0.0.1", 0)))
        listener.settimeout(PATIENCE_S)
        return listener, f"127.0.0.1:{listener.getsockname()[1]}"

    def unused_port(self):
        """A port that only a socket with SO_REUSEADDR can take while the test lasts."""
        holder = self.keep(socket.socket())
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        return holder.getsockname()[1]

    def start_redis(self):
        port = self.unused_port()
        folder = self.keep(tempfile.TemporaryDirectory())
        settings = ["--bind", "127.0.0.1", "--port", str(port), "--save", "", "--dir", folder]
        redis = self.keep(running(["redis-server", *settings]))
        self.assertTrue(any(b"Ready to accept" in line for line in redis.stdout))
        return f"127.0.0.1:{port}"

    def proxied_ends(self):
        listener, address = self.listen()
        proxy, port = self.start("proxy", address)
        return proxy, self.keep(connect(port)), self.keep(listener.accept()[0])

    def assert_passes_repro(self, mode, name, *arguments):
        result = run(repro, mode, "--", example(name), "{host}:{port}", *arguments)
        report = (result.stdout + result.stderr).decode(errors="replace")
        self.assertRegex(report, r"\n[1-9]\d+ passed, 0 failed", report)
        self.assertEqual(result.returncode, 0)

    def pass_megabytes(self, source, sink, megabytes):
        """The reader stalls at first, and naps from then on, so every buffer on the way fills."""

        def block(number):
            return number.to_bytes(8, "big") + BLOCK[8:]

        def send():
            for number in range(megabytes):
                source.sendall(block(number))
            source.shutdown(socket.SHUT_WR)

        with ThreadPoolExecutor() as pool, sink.makefile("rb") as reader:
            sender = pool.submit(send)
            time.sleep(0.5)
            try:
                for number in range(megabytes):
                    self.assertTrue(reader.read(len(BLOCK)) == block(number), f"block {number}")
                    time.sleep(0.002)
                self.assertEqual(reader.read(), b"")
            except BaseException:
                source.shutdown(socket.SHUT_RDWR)
                raise
            sender.result()


class Echo(Case):
    def test_passes_repro(self):
        self.assert_passes_repro("server", "echo_server")

    def test_many_clients_on_four_threads(self):
        _, port = self.start("echo_server", "4")
        clients = [self.keep(connect(port)) for _ in range(100)]
        for number, client in enumerate(clients):
            client.sendall(b"client %d" % number)
            client.shutdown(socket.SHUT_WR)
        for number, client in enumerate(clients):
            self.assertEqual(self.keep(client.makefile("rb")).read(), b"client %d" % number)

    def interrupt_beside_a_client(self):
        server, port = self.start("echo_server")
        client = self.keep(connect(port))
        client.sendall(b"1")
        self.assertEqual(client.recv(1), b"1")
        signal_when_asleep(server, signal.SIGINT)
        with self.assertRaises(ConnectionError):
            for _ in range(PATIENCE_S * 20):
                connect(port).close()
                time.sleep(0.05)
        return server, client

    def test_ctrl_c_refuses_new_clients_and_lets_the_others_finish(self):
        server, client = self.interrupt_beside_a_client()
        client.sendall(b"2")
        client.shutdown(socket.SHUT_WR)
        self.assertEqual(self.keep(client.makefile("rb")).read(), b"2")
        self.assertEqual(server.wait(PATIENCE_S), 0)

    def test_a_second_ctrl_c_does_not_wait(self):
        server, _ = self.interrupt_beside_a_client()
        signal_when_asleep(server, signal.SIGINT)
        # Had it waited out its grace, the status would be 1. Wine's own handler exits with 0.
        self.assertEqual(server.wait(PATIENCE_S), 0 if emulator else -signal.SIGINT)

    def test_a_bad_address_is_named(self):
        result = run(example("echo_server"), "127.0.0.1:99999")
        self.assertEqual(result.returncode, 1)
        self.assertIn(b"99999", result.stderr)


class Proxy(Case):
    def test_passes_repro(self):
        _, port = self.start("echo_server")
        self.assert_passes_repro("server", "proxy", f"127.0.0.1:{port}")

    def test_redis_through_the_proxy(self):
        _, port = self.start("proxy", self.start_redis())
        cli = ["redis-cli", "-h", "127.0.0.1", "-p", str(port)]
        subprocess.run([*cli, "-x", "SET", "blob"], input=BLOCK, check=True, timeout=PATIENCE_S)
        fetched = subprocess.check_output([*cli, "--raw", "GET", "blob"], timeout=PATIENCE_S)
        self.assertTrue(fetched == BLOCK + b"\n")

        result = run(example("line_client"), f"127.0.0.1:{port}", "60000", "STRLEN blob", "QUIT")
        self.assertEqual((result.returncode, result.stdout.split()), (0, [b":1000000", b"+OK"]))

    def test_a_slow_reader_gets_all_after_its_half_close(self):
        _, client, server = self.proxied_ends()
        client.shutdown(socket.SHUT_WR)
        self.assertEqual(server.recv(1), b"")
        self.pass_megabytes(server, client, 32)

    def test_a_reset_passes_through(self):
        _, client, server = self.proxied_ends()
        server.sendall(b"x")
        self.assertEqual(client.recv(1), b"x")
        reset(server)
        self.assertRaises(ConnectionResetError, client.recv, 1)

    def test_a_refusing_upstream_resets_the_client(self):
        _, port = self.start("proxy", f"127.0.0.1:{self.unused_port()}")
        for _ in range(2):
            with self.assertRaises(ConnectionResetError):
                self.keep(connect(port)).recv(1)


class Gigabyte(Case):
    def test_passes_intact_in_under_10_mb(self):
        proxy, client, server = self.proxied_ends()
        self.pass_megabytes(server, client, 1000)
        status = Path(f"/proc/{proxy.pid}/status").read_text()
        peak_bytes = int(re.search(r"VmHWM:\s*(\d+) kB", status)[1]) * 1024
        print(f"the proxy's peak resident memory: {peak_bytes / 1e6:.1f} MB")
        self.assertLess(peak_bytes, 10_000_000)


class LineClient(Case):
    def talk(self, idle_ms, *lines):
        listener, address = self.listen()
        command = [*emulator, example("line_client"), address, str(idle_ms), *lines]
        return self.keep(running(command)), self.keep(listener.accept()[0])

    def test_prints_split_long_and_unfinished_lines(self):
        client, server = self.talk(60000, "one", "two words")
        self.assertEqual(self.keep(server.makefile("rb")).read(16), b"one\r\ntwo words\r\n")
        for piece in (b"sp", b"lit\n", b"x" * 10000, b"\nunfinished"):
            server.sendall(piece)
            time.sleep(0.02)
        server.shutdown(socket.SHUT_WR)
        self.assertEqual(client.stdout.read().splitlines(), [b"split", b"x" * 10000, b"unfinished"])
        self.assertEqual(client.wait(), 0)

    def test_each_line_restarts_the_idle_timeout(self):
        client, server = self.talk(2000)
        time.sleep(0.3)
        last_line_time = time.monotonic()
        server.sendall(b"line\n")
        self.assertEqual(client.wait(PATIENCE_S), 3)
        self.assertGreaterEqual(time.monotonic() - last_line_time, 2)
        self.assertEqual(client.stdout.read().splitlines(), [b"line"])

    def test_a_reset_is_a_failure(self):
        client, server = self.talk(60000, "hello")
        server.recv(1)
        reset(server)
        self.assertEqual(client.wait(PATIENCE_S), 1)

    def test_a_bad_timeout_is_wrong_use(self):
        self.assertEqual(run(example("line_client"), "127.0.0.1:1", "5s").returncode, 2)


class FetchHead(Case):
    def test_prints_the_greeting(self):
        listener, address = self.listen()
        client = self.keep(running([*emulator, example("fetch_head"), address]))
        self.keep(listener.accept()[0]).sendall(b"220 ready")
        self.assertEqual((client.stdout.read(), client.wait()), (b"220 ready", 0))

    def test_a_refusal_is_named(self):
        address = f"127.0.0.1:{self.unused_port()}"
        result = run(example("fetch_head"), address)
        self.assertEqual((result.returncode, result.stdout), (1, b""))
        self.assertIn(address.encode(), result.stderr)


class FileServer(Case):
    def setUp(self):
        super().setUp()
        folder = Path(self.keep(tempfile.TemporaryDirectory()))
        self.banner = folder / "banner"
        self.banner.write_bytes(b"first\n")
        (folder / "file").write_bytes(8 * BLOCK)
        self.server, self.port = self.start("file_server", self.banner, folder / "file")

    def fetch(self):
        command = ["curl", "-sS", "--noproxy", "*", f"http://127.0.0.1:{self.port}/"]
        return subprocess.run(command, stdout=subprocess.PIPE, check=True, timeout=PATIENCE_S).stdout

    def test_curl_gets_the_file_while_other_clients_stall_or_leave(self):
        for leaves in False, False, False, True:
            client = self.keep(connect(self.port))
            client.sendall(b"GET / HTTP/1.0\r\n\r\n")
            if leaves:
                client.close()
        self.assertTrue(self.fetch() == b"first\n" + 8 * BLOCK)

    if repro.suffix != ".exe":  # Windows has no SIGHUP

        def test_each_sighup_reloads_and_sigterm_still_stops(self):
            for banner in b"second\n", b"third\n":
                self.banner.write_bytes(banner)
                signal_when_asleep(self.server, signal.SIGHUP)
                give_up = time.monotonic() + PATIENCE_S
                while not self.fetch().startswith(banner):
                    self.assertLess(time.monotonic(), give_up)
            self.server.terminate()
            self.assertEqual(self.server.wait(PATIENCE_S), 0)


class Netcat(Case):
    def test_passes_the_strict_cases(self):
        result = run(repro, "client", "--strict", "--", example("netcat"), "{host}:{port}",
                     "{timeout_ms}")
        report = (result.stdout + result.stderr).decode(errors="replace")
        self.assertRegex(report, r"\n2\d passed, 0 failed", report)
        self.assertEqual(result.returncode, 0)

    def talk(self, address, request):
        return subprocess.run([*emulator, example("netcat"), address, f"{PATIENCE_S}000"],
                              input=request, stdout=subprocess.PIPE, timeout=PATIENCE_S)

    def test_megabytes_come_back_from_an_echo_server_as_they_were(self):
        result = self.talk(f"127.0.0.1:{self.start('echo_server')[1]}", 3 * BLOCK)
        self.assertEqual(result.returncode, 0)
        self.assertTrue(result.stdout == 3 * BLOCK)

    def test_the_timeout_ends_it_while_stdin_stays_open_and_silent(self):
        command = [*emulator, example("netcat"), self.listen()[1], "300"]
        netcat = self.keep(subprocess.Popen(command, stdin=subprocess.PIPE))
        self.assertEqual(netcat.wait(PATIENCE_S), 3)

    if repro.suffix != ".exe":  # there a local socket is a named pipe, which Redis does not offer

        def test_reaches_redis_through_its_unix_socket(self):
            folder = self.keep(tempfile.TemporaryDirectory())
            redis = self.keep(running(["redis-server", "--port", "0", "--save", "", "--dir", folder,
                                       "--unixsocket", f"{folder}/socket"]))
            self.assertTrue(any(b"ready to accept" in line.lower() for line in redis.stdout))
            result = self.talk(f"{folder}/socket", b"PING\r\n")
            self.assertEqual((result.returncode, result.stdout), (0, b"+PONG\r\n"))


class Timeout(Case):
    windows = repro.suffix == ".exe"

    def shell(self, timeout_ms, line):
        return run(example("timeout"), str(timeout_ms), *(["cmd", "/c"] if self.windows else ["sh", "-c"]), line)

    def test_stamps_each_line_and_passes_the_exit_status_on(self):
        result = self.shell(PATIENCE_S * 1000, "echo one&& echo two>&2&& exit 7")
        self.assertRegex(result.stdout, rb"^ +\d+ ms  one\r?\n +\d+ ms  two\r?\n$")
        self.assertEqual(result.returncode, 7)

    def test_names_a_missing_program(self):
        result = run(example("timeout"), "1000", "rouse-no-such-program")
        self.assertEqual(result.returncode, 125)
        self.assertIn(b"rouse-no-such-program", result.stderr)

    def test_ends_a_command_whose_child_holds_its_pipe(self):
        line = "ping -n 1000 127.0.0.1" if self.windows else "sleep 1000 & sleep 1000"
        self.assertEqual(self.shell(300, line).returncode, 124)

    if not windows:

        def test_turns_ctrl_c_into_a_request_to_end(self):
            with tempfile.TemporaryDirectory() as folder:
                line = f"trap 'touch {folder}/asked; exit' TERM; echo ready; while :; do sleep 1; done"
                with running([example("timeout"), str(PATIENCE_S * 1000), "sh", "-c", line]) as process:
                    self.assertIn(b"ready", process.stdout.readline())
                    signal_when_asleep(process, signal.SIGINT)
                    self.assertEqual(process.wait(PATIENCE_S), 125)
                self.assertTrue(Path(folder, "asked").exists())


class OtherNetcats(Case):
    """The manual says that these two fail where the example passes, even with their timeouts set."""

    def assert_fails(self, case, diagnosis, *command):
        result = run(repro, "client", "--strict", "--filter", case, "--", *command)
        self.assertEqual(result.returncode, 1, result.stdout + result.stderr)
        self.assertIn(diagnosis, result.stdout.decode())

    def test_nc_takes_a_reset_for_an_end(self):
        self.assert_fails("part.reset.parked", "truncation-hidden",
                          "nc.openbsd", "-N", "-w", "{timeout_s}", "{host}", "{port}")

    def test_socat_takes_a_timeout_for_an_end(self):
        self.assert_fails("part.silence", "truncation-hidden", "socat", "-T", "{timeout_s}",
                          "-t", "{timeout_s}", "-", "TCP:{host}:{port},connect-timeout={timeout_s}")


unittest.main(argv=[sys.argv[0], group], verbosity=2)

"""rouse-head as its users call it."""

import contextlib
import itertools
import json
import os
import pty
import resource
import socket
import socketserver
import subprocess
import tempfile
import threading
import time
import tty

from support import BACKENDS, CAN_CAP_MEMORY, IS_WINDOWS, Case, address_of, command, head, reserve_port, run

HOSTILE = b"\x1b[2J\x07ok\rhidden\x9b\xc2\x9b\"\\\x00\xff caf\xc3\xa9\r\nsecond\n"


@contextlib.contextmanager
def serving(script, threads=True):
    class Server(socketserver.ThreadingTCPServer if threads else socketserver.TCPServer):
        daemon_threads = True
        request_queue_size = 256

        def finish_request(self, request, client_address):
            script(request)

    with Server(("127.0.0.1", 0), None) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        try:
            yield address_of(server.socket)
        finally:
            server.shutdown()


def greeting(text):
    return serving(lambda connection: connection.sendall(text))


def fields(result):
    return [line.split("\t") for line in result.stdout.decode().split("\n")[:-1]]


class Head(Case):
    @classmethod
    def setUpClass(cls):
        cls.hello = cls.keep(greeting(b"hello\r\n"))
        cls.hostile = cls.keep(greeting(HOSTILE))
        cls.closing = cls.keep(greeting(b""))
        cls.refusing = address_of(cls.keep(reserve_port()))
        cls.silent = address_of(cls.keep(socket.create_server(("127.0.0.1", 0))))

    def test_one_address_gives_the_bytes_unchanged(self):
        with greeting(bytes(range(256))) as address:
            for backend in BACKENDS:
                self.expect(head(address, backend=backend), 0, bytes(range(256)))
            self.expect(head(address, "--bytes=3"), 0, b"\0\1\2")

    def test_each_kind_of_failure_has_its_code(self):
        started = time.monotonic()
        self.expect(head("--timeout", "0.2s", self.silent), 3, b"", self.silent.encode())
        self.assertGreaterEqual(time.monotonic() - started, 0.2)
        self.expect(head(self.refusing), 4, b"", self.refusing.encode())
        self.expect(head(self.closing), 1, b"", self.closing.encode())

    def test_wrong_use_names_its_cause(self):
        for arguments, cause in [
            ([], "no address"),
            (["--timeout", "5", self.hello], "with its unit"),
            (["--bytes", "0", self.hello], "--bytes"),
            (["--send", r"\x4", self.hello], r"not '\x4'"),
            (["--\x1b[2J"], r"'--\x1b[2J' is not an option"),
            (["127.0.0.1"], "port"),
        ]:
            with self.subTest(arguments):
                self.expect(head(*arguments), 2, b"", cause.encode())
        self.assertIn(b"--timeout", run("rouse-head", "--help").stdout)
        self.assertRegex(run("rouse-head", "--version").stdout, rb"^rouse-head \d+\.\d+\.\d+\n$")

    def test_send_takes_escapes_and_utf8(self):
        wanted = "é€\r\n\t\0\\A".encode()
        with serving(lambda peer: peer.sendall(peer.recv(len(wanted), socket.MSG_WAITALL))) as echo:
            self.expect(head("--send", r"é€\r\n\t\0\\\x41", echo), 0, wanted)

    def test_many_addresses_get_a_line_each_in_order(self):
        addresses = [self.hello, self.refusing, "no\tport", self.closing, self.hostile]
        result = head(*addresses)
        self.expect(result, 4)
        lines = fields(result)
        self.assertEqual([line[0] for line in lines], [a.replace("\t", r"\t") for a in addresses])
        self.assertEqual([line[1] for line in lines], ["ok", "refused", "invalid", "closed", "ok"])
        self.assertEqual(lines[0][2], r"hello\r\n")
        self.assertTrue(all(field.isprintable() for line in lines for field in line))

    def test_addresses_are_probed_side_by_side(self):
        everyone = threading.Barrier(40, timeout=30)
        with serving(lambda peer: peer.sendall(b"%d" % everyone.wait())) as address:
            result = head(*[address] * 40)
        self.assertEqual(sorted(int(line[2]) for line in fields(result)), list(range(40)))

    def test_the_timeout_starts_when_an_address_gets_its_turn(self):
        result = head("--jobs", 1, "--timeout", "1s", self.silent, self.hello)
        self.assertEqual([line[1] for line in fields(result)], ["timeout", "ok"])

    def test_output_keeps_pace_with_the_probes(self):
        replies, lags = itertools.count(), []
        with tempfile.TemporaryFile() as file:
            line_size = len(head(stdin=self.hello.encode()).stdout)

            def note_the_lag(peer):
                lags.append(next(replies) - os.fstat(file.fileno()).st_size // line_size)
                peer.sendall(b"hello\r\n")

            with serving(note_the_lag, threads=False) as address:
                result = head("--jobs", 20, stdin=f"{address}\n".encode() * 600, stdout=file)
        self.expect(result, 0)
        self.assertEqual(len(lags), 600)
        self.assertLess(max(lags), 150)

    def test_only_so_much_output_waits_behind_a_slow_address(self):
        started, seen = [], []

        def answer_once_the_others_have_stopped(peer):
            while not seen or not started or seen[-1] != len(started):
                seen.append(len(started))
                time.sleep(1)
            peer.sendall(b"late")

        def flood(peer):
            started.append(peer)
            with contextlib.suppress(OSError):
                peer.sendall(bytes(16384))  # which --json makes at least 128 KiB

        with serving(answer_once_the_others_have_stopped) as slow, serving(flood) as fast:
            result = head("--json", "--jobs", 4, "--bytes", 16384, slow, *[fast] * 200,
                          stdout=subprocess.DEVNULL)
        self.expect(result, 0)
        self.assertEqual(len(started), 200)
        self.assertLess(seen[-1], 140)

    def test_json_holds_the_exact_bytes(self):
        result = head("--json", self.hostile, self.refusing)
        first, second = map(json.loads, result.stdout.splitlines())
        self.assertEqual((first["status"], first["bytes"]), ("ok", len(HOSTILE)))
        self.assertEqual(bytes.fromhex(first["hex"]), HOSTILE)
        self.assertTrue(first["data"].endswith("café\r\nsecond\n"))
        self.assertEqual((second["address"], second["status"]), (self.refusing, "refused"))
        self.assertIn(self.refusing, second["error"])

    def test_a_list_may_be_saved_in_any_usual_way(self):
        clean = f"{self.hello}\n{self.hostile}\n"
        wanted = head(self.hello, self.hostile).stdout
        windows = "\ufeff# café\n\n".replace("\n", "\r\n") + clean.replace("\n", "\r\n")
        for saved in [
            clean.rstrip().encode(),
            clean.replace("\n", "\r").encode(),
            windows.encode() + b"\x1a",
            windows.encode("utf-16-le"),
            windows.encode("utf-16-be"),
            f'  "{self.hello}",, # web\n\ufeff{self.hostile}\u00a0;\t\n'.encode(),
        ]:
            with self.subTest(saved):
                self.expect(head(stdin=saved), 0, wanted)
        self.expect(head(self.hello, "-", stdin=self.hostile.encode()), 0, wanted)
        self.expect(head("-", self.hostile, stdin=self.hello.encode()), 0, wanted)
        self.expect(head(stdin=self.hello.encode()), 0, wanted.splitlines(True)[0])
        self.expect(head(stdin=clean.encode("utf-32")), 2, b"", b"UTF-8")

    if not IS_WINDOWS:  # Wine redraws a terminal with control sequences of its own

        def test_a_terminal_gets_no_control_character(self):
            screen, terminal = pty.openpty()
            tty.setraw(terminal)
            self.expect(head(self.hostile, stdout=terminal), 0)
            self.assertEqual(os.read(screen, 4096).decode().split("\n"),
                             [r'\x1b[2J\x07ok\rhidden\x9b\xc2\x9b"\\x00\xff café', "second", ""])
            os.close(screen)
            os.close(terminal)

        def test_a_full_disk_is_a_failure(self):
            with open("/dev/full", "wb") as full:
                self.expect(head(self.hello, stdout=full), 1, stderr=b"cannot write")

    if CAN_CAP_MEMORY:

        def test_a_lack_of_memory_is_a_failure_in_its_own_name(self):
            cap = 256 << 20
            result = subprocess.run(
                command("rouse-head", "--bytes", 16 << 20, *[self.silent] * 100), capture_output=True,
                preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (cap, cap)), timeout=60)
            self.expect(result, 1, stderr=b"rouse-head: out of memory\n")

"""`rouse-repro serve --upstream`: a faithful relay, and the scripts that the manual shows."""

import contextlib
import os
import queue
import re
import select
import socket
import struct
import subprocess
import time

from support import COMMAND, ROOT, Case, run, server

DATA = os.urandom(3_000_000)
MANUAL = dict(re.findall(r"```peer\n# (\w+):(.*?)```", (ROOT / "docs/sweep.md").read_text(), re.S))


@contextlib.contextmanager
def proxy(folder, script, upstream):
    """Gives a connection through it."""
    (folder / "proxy.peer").write_text(script)
    with subprocess.Popen([*COMMAND, "serve", "--upstream", upstream, "--connections=1", "--quiet",
                           folder / "proxy.peer"], stdout=subprocess.PIPE) as process:
        try:
            with socket.create_connection(("127.0.0.1", int(process.stdout.readline())), 60) as link:
                yield link
            assert process.wait(60) == 0
        finally:
            process.kill()


def read_all(connection):
    """Gives the pieces that came, and how the stream ended."""
    pieces = []
    try:
        while piece := connection.recv(1 << 20):
            pieces.append(piece)
    except ConnectionResetError:
        return pieces, "reset"
    return pieces, "fin"


def abort(connection):
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    connection.close()


def fetch(folder, script, size):
    """Asks a server that sends `size` bytes and closes. Gives read_all's two and the seconds."""
    def reply(connection):
        connection.recv(1)
        connection.sendall(DATA[:size])

    with server(reply) as upstream:
        with proxy(folder, script, upstream) as link:
            started = time.monotonic()
            link.sendall(b"?")
            return *read_all(link), time.monotonic() - started


def toxic(name):
    return "#" + MANUAL[name]


class Relay(Case):
    def check_the_reply_comes_after_a_half_close(self, folder):
        def reverse(connection):
            connection.sendall(b"".join(read_all(connection)[0])[::-1])

        with server(reverse) as upstream, proxy(folder, "relay", upstream) as link:
            link.sendall(DATA)
            link.shutdown(socket.SHUT_WR)
            pieces, ending = read_all(link)
        self.assertTrue((b"".join(pieces), ending) == (DATA[::-1], "fin"))

    def check_the_servers_half_close_leaves_the_other_way_open(self, folder):
        got = queue.Queue()

        def listen(connection):
            connection.shutdown(socket.SHUT_WR)
            got.put(read_all(connection))

        with server(listen) as upstream, proxy(folder, "relay", upstream) as link:
            self.assertEqual(read_all(link), ([], "fin"))
            link.sendall(b"x")
        self.assertEqual(got.get(timeout=60), ([b"x"], "fin"))

    def check_the_servers_reset_comes_behind_its_bytes(self, folder):
        def reply_and_abort(connection):
            connection.recv(1)
            connection.sendall(b"last words")
            abort(connection)

        with server(reply_and_abort) as upstream:
            with proxy(folder, "slice 1 byte every 20ms\nrelay", upstream) as link:
                link.sendall(b"?")
                pieces, ending = read_all(link)
        self.assertEqual((b"".join(pieces), ending), (b"last words", "reset"))

    def check_the_programs_reset_stays_a_reset(self, folder):
        got = queue.Queue()

        def listen(connection):
            connection.sendall(b"!")
            got.put(read_all(connection))

        with server(listen) as upstream, proxy(folder, "relay", upstream) as link:
            link.recv(1)
            abort(link)
        self.assertEqual(got.get(timeout=60), ([], "reset"))

    def check_a_reset_reaches_a_server_that_has_stopped_reading(self, folder):
        got = queue.Queue()

        def wait_for_an_error(connection):
            watch = select.poll()
            watch.register(connection, 0)
            got.put(watch.poll(40_000))

        with server(wait_for_an_error) as upstream, proxy(folder, "relay", upstream) as link:
            link.settimeout(1)
            with contextlib.suppress(TimeoutError):
                for _ in range(100):
                    link.sendall(DATA)
            abort(link)
            self.assertTrue(got.get(timeout=60))

    def check_a_reader_that_stops_holds_the_server_up(self, folder):
        blocked = queue.Queue()

        def flood(connection):
            connection.settimeout(1)
            sent = 0
            with contextlib.suppress(TimeoutError):
                while sent < 200_000_000:
                    sent += connection.send(DATA)
            blocked.put(sent)

        with server(flood) as upstream, proxy(folder, "latency 1ms\nrelay", upstream):
            self.assertLess(blocked.get(timeout=60), 100_000_000)

    def check_a_dead_upstream_gives_a_reset(self, folder):
        with socket.socket() as unused:
            unused.bind(("127.0.0.1", 0))
            with proxy(folder, 'expect "?"\nrelay', "%s:%d" % unused.getsockname()) as link:
                link.sendall(b"?")
                self.assertEqual(read_all(link), ([], "reset"))

    def check_turns_and_other_steps_mix(self, folder):
        script = 'relay turn\nexpect "get b\\n"\nsend "4\\nlime"\nrelay turn\nrelay request\nreset'
        with server() as upstream, proxy(folder, script, upstream) as link:
            for key, reply in (b"a", b"5\napple"), (b"b", b"4\nlime"), (b"c", b"6\ncherry"):
                link.sendall(b"get %s\n" % key)
                self.assertEqual(link.recv(100), reply)
            link.sendall(b"get a\n")
            self.assertEqual(read_all(link), ([], "reset"))

    def check_a_limit_on_the_upload(self, folder):
        got = queue.Queue()
        with server(lambda connection: got.put(read_all(connection)[0])) as upstream:
            with proxy(folder, "relay 5 bytes upstream", upstream) as link:
                link.sendall(b"0123456789")
                self.assertEqual(b"".join(got.get(timeout=60)), b"01234")

    def check_a_stream_that_ends_before_the_limit(self, folder):
        pieces, ending, _ = fetch(folder, "relay 100 bytes\nreset", 10)
        self.assertEqual((b"".join(pieces), ending), (DATA[:10], "fin"))

    def check_the_manual_shows_the_seven_toxics(self, _):
        self.assertLessEqual({"latency", "bandwidth", "slow_close", "timeout", "reset_peer",
                              "slicer", "limit_data"}, set(MANUAL))

    def assert_toxic(self, folder, name, size, wanted_size, wanted_ending, least_seconds):
        pieces, ending, seconds = fetch(folder, toxic(name), size)
        self.assertTrue(b"".join(pieces) == DATA[:wanted_size])
        self.assertEqual(ending, wanted_ending)
        self.assertGreaterEqual(seconds, least_seconds)
        return pieces

    def check_latency(self, folder):
        self.assert_toxic(folder, "latency", 500_000, 500_000, "fin", 0.25)

    def check_bandwidth(self, folder):
        self.assert_toxic(folder, "bandwidth", 65536, 65536, "fin", 0.95)

    def check_slow_close(self, folder):
        self.assert_toxic(folder, "slow_close", 100, 100, "fin", 0.99)

    def check_timeout(self, folder):
        self.assert_toxic(folder, "timeout", 100, 0, "fin", 0.5)

    def check_reset_peer(self, folder):
        self.assert_toxic(folder, "reset_peer", 100, 0, "reset", 0.19)

    def check_slicer(self, folder):
        pieces = self.assert_toxic(folder, "slicer", 1000, 1000, "fin", 0.49)
        self.assertEqual({len(piece) % 10 for piece in pieces}, {0})

    def check_limit_data(self, folder):
        self.assert_toxic(folder, "limit_data", 100_000, 1000, "fin", 0)

    def check_a_lost_reply(self, folder):
        self.assert_toxic(folder, "lost", 100, 0, "reset", 0)

    def check_wrong_scripts_name_their_cause(self, folder):
        for script, cause in [("relay", "needs 'serve --upstream"),
                              ("relay twice", ":1: 'relay' takes"),
                              ("relay\nlatency 1s", ":2: this step slows only relayed bytes"),
                              ("latency 1s jitter 2s\nrelay", "jitter may be at most"),
                              ("rate 1 KB per hour\nrelay", "'rate' takes"),
                              ("half-close\nrelay", "after the half-close")]:
            (folder / "wrong.peer").write_text(script)
            done = run("serve", folder / "wrong.peer")
            self.assertEqual(done.returncode, 2)
            self.assertIn(cause, done.stderr)

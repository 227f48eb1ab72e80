"""Repeats a finding with a relay that shares no code with rouse-repro."""

import contextlib
import os
import signal
import socket
import struct
import subprocess
import tempfile
import threading
import time
from dataclasses import dataclass
from pathlib import Path

from servers import HOST


@dataclass
class Cut:
    fault: str  # fin, reset or stall
    connection: int
    turn: int
    offset: int


@dataclass
class Run:
    status: int | None  # None if it was still running at the limit
    result: bytes
    head_size: int  # of the first reply, if that is HTTP


class Relay:
    def __init__(self, upstream: int, cut: Cut | None) -> None:
        self.listener = socket.create_server((HOST, 0))
        self.upstream = upstream
        self.cut = cut
        self.first_reply = b""
        self.sockets = [self.listener]
        threading.Thread(target=self.accept, daemon=True).start()

    def accept(self) -> None:
        number = 0
        with contextlib.suppress(OSError):
            while True:
                client, _ = self.listener.accept()
                server = socket.create_connection((HOST, self.upstream))
                self.sockets += [client, server]
                number += 1
                cut = self.cut if self.cut and self.cut.connection == number else None
                spoke = threading.Event()
                spoke.set()
                threading.Thread(target=self.up, args=(client, server, spoke), daemon=True).start()
                threading.Thread(target=self.down, args=(server, client, spoke, cut),
                                 daemon=True).start()

    def up(self, client: socket.socket, server: socket.socket, spoke: threading.Event) -> None:
        with contextlib.suppress(OSError):
            while data := client.recv(65536):
                spoke.set()
                server.sendall(data)
            server.shutdown(socket.SHUT_WR)

    def down(self, server: socket.socket, client: socket.socket, spoke: threading.Event,
             cut: Cut | None) -> None:
        turn = 0
        left = cut.offset if cut else 0
        with contextlib.suppress(OSError):
            while data := server.recv(65536):
                turn += spoke.is_set()
                spoke.clear()
                self.first_reply = self.first_reply or data
                if cut and turn >= cut.turn:
                    if left < len(data):
                        client.sendall(data[:left])
                        return strike(client, cut.fault)
                    left -= len(data)
                client.sendall(data)
            client.shutdown(socket.SHUT_WR)

    def close(self) -> None:
        for each in self.sockets:
            with contextlib.suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
            each.close()


def strike(client: socket.socket, fault: str) -> None:
    if fault == "fin":
        client.shutdown(socket.SHUT_WR)
    elif fault == "reset":
        time.sleep(0.3)
        client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        client.shutdown(socket.SHUT_RD)  # wakes the other thread, whose read keeps the socket open
        client.close()


def run(command: list[str], result: str | None, upstream: int, timeout_s: int,
        cut: Cut | None = None) -> Run:
    """Runs the client once. One that takes ten times its timeout counts as hung."""
    with tempfile.TemporaryDirectory() as folder, contextlib.closing(Relay(upstream, cut)) as relay:
        words = {"{host}": HOST, "{port}": relay.listener.getsockname()[1], "{dir}": folder,
                 "{timeout_s}": timeout_s, "{timeout_ms}": 1000 * timeout_s}

        def fill(text: str) -> str:
            for word, value in words.items():
                text = text.replace(word, str(value))
            return text

        with subprocess.Popen([fill(word) for word in command], stdin=subprocess.DEVNULL,
                              stdout=subprocess.PIPE, stderr=subprocess.DEVNULL,
                              start_new_session=True) as client:
            try:
                output, _ = client.communicate(timeout=10 * timeout_s)
            except subprocess.TimeoutExpired:
                os.killpg(client.pid, signal.SIGKILL)
                return Run(None, b"", 0)
        if result and Path(fill(result)).is_file():
            output += Path(fill(result)).read_bytes()
        return Run(client.returncode, output, relay.first_reply.find(b"\r\n\r\n") + 4)

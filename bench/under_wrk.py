"""HTTP servers and proxies under wrk. Each gives the CPU time that it spends on one request."""

import contextlib
import re
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from running import CORES, TIMEOUT_S, Figures, pinned

FILE_SIZE = 8_000_000
KEPT = ["-c", "100"]
FRESH = ["-c", "100", "-H", "Connection: close"]
LARGE = ["-c", "4"]

NGINX = """
daemon off;
master_process off;
pid nginx.pid;
events { worker_connections 4096; }
http {
    access_log off;
    sendfile on;
    keepalive_requests 100000000;
    client_body_temp_path temporary; proxy_temp_path temporary; fastcgi_temp_path temporary;
    uwsgi_temp_path temporary; scgi_temp_path temporary;
    server {
        listen 127.0.0.1:%d backlog=4096;
        root .;
        location = /small { return 200 "Hello, world.\\n"; }
    }
}
"""
HAPROXY = """
global
    nbthread 1
    maxconn 1000
listen proxy
    mode tcp
    option splice-request
    option splice-response
    timeout connect 10s
    timeout client 600s
    timeout server 600s
    bind 127.0.0.1:%d
    server nginx 127.0.0.1:%d
"""

Server = tuple[int, int]  # the process's id and its port


@contextlib.contextmanager
def started(command: list[str], cores: list[str], port: int = 0) -> Iterator[Server]:
    """Without a `port`, the server prints the one that it has."""
    # The example proxy complains of each connection that wrk drops at its end.
    with subprocess.Popen(pinned(cores, command), stdout=subprocess.PIPE,
                          stderr=None if port else subprocess.DEVNULL) as process:
        try:
            assert process.stdout
            yield process.pid, await_listener(process, port) if port else int(
                process.stdout.readline().split()[-1])
        finally:
            process.kill()


def await_listener(process: "subprocess.Popen[bytes]", port: int) -> int:
    while process.poll() is None:
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return port
        time.sleep(0.01)
    raise subprocess.CalledProcessError(process.returncode, process.args)


@contextlib.contextmanager
def started_with_file(name: str, arguments: list[str], configuration: str, cores: list[str],
                      folder: Path, *other_ports: int) -> Iterator[Server]:
    with socket.socket() as holder:  # only a server with SO_REUSEADDR can take this port
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        port = holder.getsockname()[1]
        (folder / name).write_text(configuration % (port, *other_ports))
        program = shutil.which(name) or f"/usr/sbin/{name}"
        with started([program, *arguments, str(folder / name)], cores, port) as server:
            yield server


def nginx(folder: Path, cores: list[str]) -> contextlib.AbstractContextManager[Server]:
    return started_with_file("nginx", ["-p", str(folder), "-e", "stderr", "-c"], NGINX, cores, folder)


@contextlib.contextmanager
def site() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as name:
        (Path(name) / "file").write_bytes(bytes(FILE_SIZE))
        yield Path(name)


def cpu_ns(process_id: int) -> int:
    return sum(int(path.read_text().split()[0])
               for path in Path(f"/proc/{process_id}/task").glob("*/schedstat"))


def load(server: Server, path: str, options: list[str]) -> Figures:
    process_id, port = server
    before = cpu_ns(process_id)
    report = subprocess.check_output(
        pinned(CORES[1:], ["wrk", "-t", "1", "-d", "1", *options, f"http://127.0.0.1:{port}{path}"]),
        timeout=TIMEOUT_S, text=True)
    spent = cpu_ns(process_id) - before
    requests = re.search(r"(\d+) requests in", report)
    if not requests or "Non-2xx" in report or "Socket errors" in report:
        raise RuntimeError(f"wrk met errors:\n{report}")
    return {"value": spent / 1000 / int(requests[1]), "requests": int(requests[1])}


def serve(programs: Path, name: str, path: str, options: list[str]) -> Figures:
    """The server has one core, and wrk the other."""
    with site() as folder, (
            nginx(folder, CORES[:1]) if name == "nginx" else
            started([f"{programs}/bench-http-rouse", str(folder / "file")], CORES[:1])) as server:
        return load(server, path, options)


def proxy(programs: Path, name: str, path: str, options: list[str]) -> Figures:
    """The proxy has one core. nginx behind it and wrk share the other."""
    with site() as folder, nginx(folder, CORES[1:]) as (_, upstream):
        if name == "haproxy":
            contestant = started_with_file(name, ["-db", "-f"], HAPROXY, CORES[:1], folder, upstream)
        elif name.startswith("epoll"):
            contestant = started([f"{programs}/bench-proxy-epoll", str(upstream), *name.split(", ")[1:]],
                                 CORES[:1])
        else:
            contestant = started([f"{programs}/bench-proxy-rouse", "127.0.0.1:0",
                                  f"127.0.0.1:{upstream}"], CORES[:1])
        with contestant as server:
            return load(server, path, options)

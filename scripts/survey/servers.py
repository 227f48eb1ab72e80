"""nginx, Redis and PostgreSQL on loopback, each with its files in a folder that the caller owns."""

import contextlib
import os
import shutil
import signal
import socket
import subprocess
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

HOST = "127.0.0.1"
PAGE = "".join(f"line {number:04} of the page\n" for number in range(200)).encode()
NGINX_CONFIGURATION = """
daemon off;
master_process off;
pid nginx.pid;
events {}
http {
    access_log off;
    client_body_temp_path temporary; proxy_temp_path temporary; fastcgi_temp_path temporary;
    uwsgi_temp_path temporary; scgi_temp_path temporary;
    server {
        listen 127.0.0.1:%d;
        listen 127.0.0.1:%d ssl;
        ssl_protocols TLSv1.3;
        ssl_certificate certificate.pem;
        ssl_certificate_key key.pem;
        root www;
    }
}
"""


def call(*command: str | Path, user: str | None = None) -> str:
    done = subprocess.run(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT, text=True, timeout=300, user=user,
                          cwd="/" if user else None)
    if done.returncode:
        raise RuntimeError(f"{command[0]} failed:\n{done.stdout}")
    return done.stdout


@contextlib.contextmanager
def reserved_port() -> Iterator[int]:
    """A port that only a server with SO_REUSEADDR can take."""
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind((HOST, 0))
        yield holder.getsockname()[1]


@contextlib.contextmanager
def serving(command: Sequence[str | Path], port: int, log: Path, user: str | None = None,
            ready: str = "") -> Iterator[None]:
    """Runs a server, from when it listens and its log holds `ready`."""
    with log.open("w") as output, subprocess.Popen(command, stdout=output, stderr=output,
                                                   cwd=log.parent, user=user) as server:
        try:
            give_up = time.monotonic() + 60
            while True:
                with socket.socket() as probe:
                    if ready in log.read_text() and probe.connect_ex((HOST, port)) == 0:
                        break
                if server.poll() is not None or time.monotonic() > give_up:
                    raise RuntimeError(f"{command[0]} did not start:\n{log.read_text()}")
                time.sleep(0.02)
            yield
        finally:
            server.send_signal(signal.SIGINT)  # at SIGTERM, PostgreSQL waits for its clients


def make_certificate(folder: Path) -> None:
    call("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
         "-nodes", "-subj", f"/CN={HOST}", "-addext", f"subjectAltName=IP:{HOST}",
         "-keyout", folder / "key.pem", "-out", folder / "certificate.pem")


@contextlib.contextmanager
def nginx(folder: Path) -> Iterator[tuple[int, int]]:
    """Serves folder/www, where /page is PAGE. Gives the ports for HTTP and for HTTPS."""
    (folder / "www").mkdir(parents=True)
    (folder / "www" / "page").write_bytes(PAGE)
    make_certificate(folder)
    with reserved_port() as plain, reserved_port() as secure:
        (folder / "nginx.conf").write_text(NGINX_CONFIGURATION % (plain, secure))
        program = shutil.which("nginx") or "/usr/sbin/nginx"
        with serving([program, "-p", folder, "-c", "nginx.conf", "-e", "stderr"], secure,
                     folder / "log"):
            yield plain, secure


@contextlib.contextmanager
def redis(folder: Path) -> Iterator[int]:
    """Holds the list `fruit`."""
    folder.mkdir()
    with reserved_port() as port, serving(
            ["redis-server", "--bind", HOST, "--port", str(port), "--save", ""], port,
            folder / "log"):
        call("redis-cli", "-p", str(port), "rpush", "fruit", "apple", "banana", "cherry")
        yield port


def postgres_programs() -> Path:
    return max(Path("/usr/lib/postgresql").glob("*/bin/postgres")).parent


@contextlib.contextmanager
def postgres(folder: Path) -> Iterator[int]:
    """Holds the table `t`, offers TLS, and lets the user `survey` in without a password."""
    user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
    folder.mkdir()
    make_certificate(folder)
    if user:
        folder.parent.chmod(0o711)
        for path in folder, *folder.iterdir():
            shutil.chown(path, user)
    programs = postgres_programs()
    call(programs / "initdb", "--no-sync", "-A", "trust", "-U", "survey", folder / "data",
         user=user)
    with reserved_port() as port, serving(
            [programs / "postgres", "-D", folder / "data", "-h", HOST, "-p", str(port), "-k", "",
             "-F", "-l", "--ssl_cert_file=../certificate.pem", "--ssl_key_file=../key.pem",
             "--lc_messages=C"], port, folder / "log", user, "ready to accept connections"):
        call("psql", "-X", "-h", HOST, "-p", str(port), "-U", "survey", "postgres", "-c",
             "create table t as select n, md5(n::text) from generate_series(1, 50) n")
        yield port

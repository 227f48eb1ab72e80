"""rouse's programs, peers on loopback, and certificates that last as long as one test run."""

import contextlib
import os
import socket
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

PATIENCE_SECONDS = 60
HEAD = Path(os.environ["ROUSE_HEAD"])
IS_WINDOWS = HEAD.suffix == ".exe"
LAUNCHER = [word for word in os.environ.get("ROUSE_TEST_LAUNCHER", "").split("|") if word]
# An emulator or a sanitizer needs more address space for itself than any useful cap leaves.
CAN_CAP_MEMORY = not LAUNCHER and not os.environ.get("ROUSE_TEST_SANITIZE")
BACKENDS = os.environ["ROUSE_TEST_BACKENDS"].split()
os.environ["LC_ALL"] = "C.UTF-8"  # by which Wine reads arguments and file names


def command(program, *arguments):
    return [*LAUNCHER, str(HEAD.with_name(program + HEAD.suffix)), *map(str, arguments)]


def on(backend):
    return {**os.environ, "ROUSE_BACKEND": backend}


def run(program, *arguments, backend=BACKENDS[0], stdin=b"", stdout=subprocess.PIPE):
    return subprocess.run(command(program, *arguments), input=stdin, stdout=stdout,
                          stderr=subprocess.PIPE, env=on(backend), timeout=PATIENCE_SECONDS)


def head(*arguments, **options):
    return run("rouse-head", "--timeout", "30s", *arguments, **options)


@contextlib.contextmanager
def running(arguments, **options):
    with subprocess.Popen([str(word) for word in arguments], **options) as process:
        try:
            yield process
        finally:
            process.terminate()


def reserve_port():
    """A port that refuses connections, and that only a server with SO_REUSEADDR can take."""
    holder = socket.socket()
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind(("127.0.0.1", 0))
    return holder


def address_of(bound):
    return "%s:%d" % bound.getsockname()


def wait_for_listener(process, holder):
    give_up = time.monotonic() + PATIENCE_SECONDS
    while process.poll() is None and time.monotonic() < give_up:
        with contextlib.suppress(ConnectionRefusedError):
            return socket.create_connection(holder.getsockname()).close()
        time.sleep(0.01)
    raise AssertionError(f"{process.args[0]} did not start to listen")


class Certificates:
    """Each NAME.pem holds a certificate and its key."""

    def __init__(self, folder):
        self.folder = folder
        self.authority = self.make("autorité", None, "basicConstraints=critical,CA:TRUE")
        self.good = self.make("good", self.authority)
        self.user = self.make("user", self.authority, "subjectAltName=DNS:user")
        self.expired = self.make("expired", self.authority, expired=True)
        self.self_signed = self.make("self-signed", None)
        self.wrong_name = self.make("wrong-name", self.authority, "subjectAltName=DNS:other.test")

    def openssl(self, *arguments, stdin=None):
        return subprocess.run(["openssl", *arguments], input=stdin, cwd=self.folder, check=True,
                              capture_output=True).stdout

    def make(self, name, issuer, extension="subjectAltName=IP:127.0.0.1", expired=False):
        (self.folder / "extensions").write_text(extension)
        request = self.openssl("req", "-new", "-utf8", "-subj", f"/CN={name}", "-nodes", "-newkey",
                               "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-keyout", "key")
        signer = ["-CA", issuer] if issuer else ["-key", "key"]
        # A life of no days is over within the second.
        certificate = self.openssl("x509", "-req", "-days", "0" if expired else "2", *signer,
                                   "-extfile", "extensions", stdin=request)
        path = self.folder / f"{name}.pem"
        path.write_bytes(certificate + (self.folder / "key").read_bytes())
        if expired:
            time.sleep(1.1)
        return path


class Case(unittest.TestCase):
    @classmethod
    def keep(cls, context):
        value = context.__enter__()
        cls.addClassCleanup(context.__exit__, None, None, None)
        return value

    @classmethod
    def setUpClass(cls):
        cls.folder = Path(cls.keep(tempfile.TemporaryDirectory(prefix="rouse-")))

    def expect(self, result, code, stdout=None, stderr=b""):
        self.assertEqual(result.returncode, code, result.stderr)
        if stdout is not None:
            self.assertEqual(result.stdout, stdout)
        self.assertIn(stderr, result.stderr)
        self.assertNotIn(b"Sanitizer", result.stderr)

"""The TLS examples against openssl s_server and s_client, with client certificates."""

import itertools
import os
import subprocess
import threading

from support import (BACKENDS, Case, Certificates, address_of, command, on, reserve_port, run,
                     running, wait_for_listener)

VERSIONS = "-tls1_2", "-tls1_3"
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}


class OpenSsl(Case):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.certificates = Certificates(cls.folder)
        # The examples take their arguments from main, which on Windows are not UTF-8.
        cls.authority = cls.certificates.authority.rename(cls.folder / "authority.pem")

    def test_the_client_talks_to_s_server(self):
        for backend, version in itertools.product(BACKENDS, VERSIONS):
            with self.subTest(backend=backend, version=version), reserve_port() as port:
                arguments = ["openssl", "s_server", "-accept", address_of(port), version, "-rev",
                             "-cert", self.certificates.good, "-CAfile", self.authority,
                             "-Verify", 1, "-verify_return_error"]
                with running(arguments, **PIPES) as server:
                    wait_for_listener(server, port)
                    result = run("example-tls_client", address_of(port), "desserts", self.authority,
                                 self.certificates.user, backend=backend)
                    if version == "-tls1_2":  # where no end after a half-close is sure to be whole
                        self.expect(result, 1, stderr=b"under TLS 1.2")
                    else:
                        self.expect(result, 0)
                    self.assertEqual(result.stdout.rstrip(), b"stressed")

    def s_client(self, port, version, *arguments):
        return running(["openssl", "s_client", "-connect", f"127.0.0.1:{port}", version, "-brief",
                        "-CAfile", self.authority, "-verify_return_error", "-verify_ip",
                        "127.0.0.1", "-alpn", "echo", *arguments], **PIPES)

    def expect_echo(self, client, text):
        def write():
            client.stdin.write(text)
            client.stdin.flush()

        writer = threading.Thread(target=write)
        writer.start()
        self.assertTrue(client.stdout.read(len(text)) == text)
        writer.join()

    def talk(self, port, version):
        with self.s_client(port, version, "-cert", self.certificates.user) as client:
            self.expect_echo(client, os.urandom(200_000).hex().encode() + b"\n")
            if version == "-tls1_3":
                client.stdin.write(b"K\n")  # asks for a key update in both directions
                client.stdin.flush()
                self.assertIn(b"KEYUPDATE\n", iter(client.stderr.readline, b""))
                self.expect_echo(client, b"under new keys\n")
            else:
                self.assertIn(b"Protocol version: TLSv1.2\n", iter(client.stderr.readline, b""))
            client.stdin.close()
            self.assertEqual(client.wait(), 0)

    def test_s_client_talks_to_the_server(self):
        arguments = command("example-tls_echo_server", "127.0.0.1:0", self.certificates.good,
                            self.authority)
        for backend, version in itertools.product(BACKENDS, VERSIONS):
            with self.subTest(backend=backend, version=version):
                with running(arguments, env=on(backend), **PIPES) as server:
                    port = int(server.stdout.readline().split()[-1])
                    with self.s_client(port, version) as stranger:
                        self.assertNotEqual(stranger.wait(), 0)
                    self.assertIn(b"did not return a certificate", server.stderr.readline())
                    self.talk(port, version)

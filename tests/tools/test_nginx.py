"""Fetching from nginx, over plain TCP and TLS."""

import os
import shutil

from support import (BACKENDS, Case, Certificates, address_of, head, reserve_port, run, running,
                     wait_for_listener)

REQUEST = r"GET / HTTP/1.0\r\n\r\n"
CONFIGURATION = """
daemon off;
master_process off;
pid nginx.pid;
events {}
http {
    access_log off;
    client_body_temp_path temporary; proxy_temp_path temporary; fastcgi_temp_path temporary;
    uwsgi_temp_path temporary; scgi_temp_path temporary;
    %s
}
"""
LOCATIONS = 'root .; location = / { return 200 "scheme=$scheme $ssl_protocol"; }'


class Nginx(Case):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        certificates = Certificates(cls.folder)
        cls.authority = certificates.authority
        sites = {
            "plain": None,
            "TLSv1.2": (certificates.good, "TLSv1.2"),
            "TLSv1.3": (certificates.good, "TLSv1.3"),
            "expired": (certificates.expired, "TLSv1.3"),
            "self-signed": (certificates.self_signed, "TLSv1.3"),
            "mismatch": (certificates.wrong_name, "TLSv1.3"),
        }
        ports = {name: cls.keep(reserve_port()) for name in sites}
        cls.address = {name: address_of(port) for name, port in ports.items()}
        servers = ""
        for name, tls in sites.items():
            settings = ";"
            if tls:
                settings = ('ssl; ssl_certificate "{0}"; ssl_certificate_key "{0}"; '
                            "ssl_protocols {1};").format(*tls)
            servers += f"server {{ listen {cls.address[name]} {settings} {LOCATIONS} }}\n"
        (cls.folder / "nginx.conf").write_text(CONFIGURATION % servers)
        cls.content = os.urandom(2_000_000).hex().encode()
        (cls.folder / "large").write_bytes(cls.content)

        program = shutil.which("nginx") or "/usr/sbin/nginx"
        nginx = cls.keep(running([program, "-p", cls.folder, "-c", "nginx.conf", "-e", "stderr"]))
        for port in ports.values():
            wait_for_listener(nginx, port)

    def test_the_head_of_a_reply_comes_over_tcp_and_both_versions_of_tls(self):
        for backend in BACKENDS:
            for site in "plain", "TLSv1.2", "TLSv1.3":
                with self.subTest(backend=backend, site=site):
                    tls = [] if site == "plain" else ["--ca", self.authority]
                    result = head(*tls, "--send", REQUEST, self.address[site], backend=backend)
                    self.expect(result, 0)
                    self.assertTrue(result.stdout.startswith(b"HTTP/1.1 200 OK\r\nServer: nginx"))
                    body = f"scheme=https {site}" if tls else "scheme=http "
                    self.assertTrue(result.stdout.endswith(body.encode()), result.stdout)

    def test_after_a_half_close_a_large_file_comes_whole_or_fails(self):
        """nginx takes a half-close for a client that has left, and stops when it notices."""
        for backend in BACKENDS:
            for site in "TLSv1.2", "TLSv1.3":
                with self.subTest(backend=backend, site=site):
                    result = run("example-tls_client", self.address[site], "GET /large",
                                 self.folder / "good.pem", backend=backend)
                    self.assertTrue(self.content.startswith(result.stdout))
                    if result.returncode or result.stdout != self.content:
                        self.expect(result, 1)
                        self.assertRegex(result.stderr, b"close_notify|TLS 1.2|rouse_read: conn")

    def test_bad_certificates_are_refused_with_the_reason(self):
        for reason in "expired", "self-signed", "mismatch":
            with self.subTest(reason):
                self.expect(head("--ca", self.authority, self.address[reason]), 5, b"",
                            reason.encode())
        self.expect(head("--tls", self.address["TLSv1.3"]), 5, b"", b"issuer")

    def test_tls_to_the_plain_port_says_so(self):
        self.expect(head("--ca", self.authority, self.address["plain"]), 1, b"", b"speak TLS")

    def test_a_ca_file_may_be_saved_on_windows_but_must_exist(self):
        saved = self.folder / "saved.pem"
        saved.write_bytes(b"\xef\xbb\xbf" + self.authority.read_bytes().replace(b"\n", b"\r\n"))
        self.expect(head("--ca", saved, "--send", REQUEST, self.address["TLSv1.3"]), 0)
        self.expect(head("--ca", "absent.pem", self.address["TLSv1.3"]), 2, b"", b"no such file")

"""Unmodified clients against nginx and Redis."""

import os
import subprocess
import sys

from support import COMMAND, ROOT, Case, Report, sweep

sys.path.append(str(ROOT / "scripts" / "survey"))
import servers

URL = "http://{host}:{port}/page"
CURL = ["curl", "-q", "--noproxy", "*", "-sS", "-m", "{timeout_s}"]


def header_size(port):
    return len(servers.call("curl", "-q", "--noproxy", "*", "-sI",
                            f"http://127.0.0.1:{port}/page").replace("\n", "\r\n"))


class Real(Case):
    def check_curl_takes_cut_headers_for_a_reply_and_the_script_shows_it(self, folder):
        with servers.nginx(folder / "nginx") as (port, _):
            report = sweep(f"127.0.0.1:{port}", "--timeout=2s", "--points=12", "--save",
                           folder / "saved", "--", *CURL, URL)
            size = header_size(port)
        self.assert_failures(report, "fin.truncation-hidden")
        ((_, first, last),) = report.spans("fin.truncation-hidden")
        self.assertTrue(0 < first < last < size)
        replay = Report("client", "--script", folder / "saved", "--", *CURL, URL)
        self.assertEqual((replay.passes, replay.failures), ({"healthy"}, {"fin.truncation-hidden"}))
        self.assertIn("inside a reply", replay.cases["fin.truncation-hidden"]["fix"])

    def check_curl_over_https_is_sound(self, folder):
        with servers.nginx(folder / "nginx") as (_, port):
            report = sweep(f"127.0.0.1:{port}", "--timeout=3s", "--points=8", "--", *CURL,
                           "--cacert", folder / "nginx" / "certificate.pem",
                           URL.replace("http", "https"))
        self.assertEqual(report.passes, set(report.cases) - {"stop-reading"}, report.text)

    def check_python_copies_a_cut_body(self, folder):
        with servers.nginx(folder / "nginx") as (port, _):
            report = sweep(f"127.0.0.1:{port}", "--fault=fin", "--points=4", "--jobs=2",
                           "--env=no_proxy=*", "--timeout=10s", "--", sys.executable, "-S",
                           ROOT / "scripts/survey/clients/urlopen_copy.py", URL, "{timeout_s}")
        ((_, first, last),) = report.spans("fin.truncation-hidden")
        self.assertGreater(last - first, len(servers.PAGE) // 2)
        self.assertGreater(last, len(servers.PAGE))

    def check_redis_cli_hangs_at_a_stall(self, folder):
        with servers.redis(folder / "redis") as port:
            report = sweep(f"127.0.0.1:{port}", "--timeout=1s", "--points=4", "--", "redis-cli",
                           "-p", "{port}", "lrange", "fruit", "0", "-1")
        self.assert_failures(report, "stall.deadline-missed")
        self.assertEqual(report.cases["stall.deadline-missed"]["points"], 4)

    def check_a_reply_of_100_mb_takes_little_memory(self, folder):
        with servers.nginx(folder / "nginx") as (port, _):
            with open(folder / "nginx" / "www" / "page", "wb") as page:
                page.truncate(100_000_000)
            process = subprocess.Popen(
                [*COMMAND, "sweep", "--upstream", f"127.0.0.1:{port}", "--fault=fin",
                 "--at=1:99000000", "--save", folder / "saved", "--startup=2min", "--", "sh", "-c",
                 f"curl -q --noproxy '*' -s {URL}; true"], stdout=subprocess.PIPE, text=True)
            with process.stdout:
                report = process.stdout.read()
            _, process.returncode, usage = os.wait4(process.pid, 0)
        self.assertIn("and in a healthy run 100000000", report)
        self.assertIn("not saved", report)
        self.assertLess(usage.ru_maxrss, 50_000)

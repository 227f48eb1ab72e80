"""The command line and the reports."""

import concurrent.futures
import os
import pty
import re
import shlex
import signal
import socket
import subprocess
import threading
import xml.etree.ElementTree as xml

from support import COMMAND, ROOT, Case, client, run, server, sweep

SHORT = ["--fault=fin", "--at=2:4", *client("short")]
SUMMARY = "a FIN after byte 4 of reply 2 is taken for success"


class Commands(Case):
    def assert_refused(self, cause, *arguments):
        done = run(*arguments)
        self.assertEqual((done.returncode, done.stdout), (2, ""), arguments)
        self.assertIn(cause, done.stderr)

    def check_wrong_use_names_its_cause(self, folder):
        good = client("correct")
        with server() as upstream, socket.socket() as unused:
            unused.bind(("127.0.0.1", 0))
            cases = [
                ("HOST:PORT", "--upstream=5432", *good),
                ("HOST:PORT", "--upstream=http://127.0.0.1:80", *good),
                ("from 1 to 65535", "--upstream=127.0.0.1:0", *good),
                ("cannot connect to the upstream", "--upstream=%s:%d" % unused.getsockname(), *good),
                ("no program",),
                ("holds {port}", "--", "true"),
                ("cannot start", "--", folder / "absent", "{port}"),
                ("without connecting", "--", "true", "{port}"),
                ("does not replace {url}", "--", "true", "{url}"),
                ("there is no shell", "--", "true {port}"),
                ("status 3; it says: oh no\n", "--", "sh", "-c",
                 "echo oh >&2; echo no >&2; exit 3 # {port}"),
                ("never connects", "--startup=500ms", "--patience=500ms", "--", "sh", "-c",
                 "sleep 100 # {port}"),
                ("does not come to an end", "--startup=2s", "--", "bash", "-c",
                 "exec 3<>/dev/tcp/{host}/{port}; while echo get a >&3; do "
                 "read -u3 -N100 -t.2; done"),
                ("--fault needs", "--fault=frob", *good),
                ("needs a timeout", "--fault=stall", "--", "true", "{port}"),
                ("--at needs", "--at=1", *good),
                ("that connection has 2 turns", "--fault=fin", "--at=9:0", *good),
                ("a healthy run has 1 connection\n", "--fault=fin", "--at=2:1:0", *good),
                ("that reply has 8 bytes", "--fault=fin", "--at=2:8", *good),
                ("no write blocked", "--fault=stop-reading", "--jobs=1", *good),
                ("leaves no file", "--result", folder / "absent", *good),
                ("--result holds {dir}", "--result={dir}", *good),
                ("cannot write", "--save", folder / "no" / "folder", *good),
                ("--repeat does not apply", "--repeat=2", *good),
            ]
            with concurrent.futures.ThreadPoolExecutor(len(cases)) as pool:
                for outcome in [pool.submit(self.assert_refused, cause, "sweep", "--upstream",
                                            upstream, *arguments) for cause, *arguments in cases]:
                    outcome.result()
        self.assert_refused("--upstream HOST:PORT", "sweep", *good)
        self.assert_refused("--points does not apply", "client", "--points=3", *good)

    def check_stalls_are_skipped_without_a_timeout(self, _):
        program = [word if word != "{timeout_s}" else "30" for word in client("correct")]
        with server() as upstream:
            report = sweep(upstream.replace("127.0.0.1", "localhost"), "--points=1", "--jobs=2",
                           *program)
        self.assertEqual(report.passes, {"fin", "reset", "healthy-afterwards"})
        self.assertIn("the timeout is not known", report.cases["stall"]["reason"])

    def check_the_text_report_and_its_replay(self, _):
        with server() as upstream:
            done = run("sweep", "--upstream", upstream, "--fault=fin", "--points=8", "--jobs=4",
                       *client("short"))
            (replay,) = [line for line in done.stdout.splitlines() if "  replay  " in line]
            again = run(*shlex.split(replay)[2:])
        self.assertEqual((done.returncode, again.returncode), (1, 1))
        self.assertRegex(again.stdout, r"a FIN after byte \d of reply 2 is taken for success")

    def check_the_readme_shows_rows_of_the_survey(self, _):
        rows = re.findall(r"^\|.* (?:sound|\*\*exit 0\*\*) .*$", (ROOT / "README.md").read_text(), re.M)
        self.assertTrue(rows)
        self.assertLessEqual(set(rows), set((ROOT / "docs/sweep.md").read_text().splitlines()))

    def check_junit(self, _):
        with server() as upstream:
            done = run("sweep", "--upstream", upstream, "--format=junit", *SHORT)
        (failure,) = xml.fromstring(done.stdout).iter("failure")
        self.assertEqual(failure.get("message"), f"truncation-hidden: {SUMMARY}")

    def check_tap_and_progress(self, _):
        terminal, line = pty.openpty()
        with server() as upstream:
            done = subprocess.run([*COMMAND, "sweep", "--upstream", upstream, "--format=tap", *SHORT],
                                  stdout=subprocess.PIPE, stderr=line, text=True, timeout=500)
        os.close(line)
        self.assertIn(b"learning: ", os.read(terminal, 4096))
        os.close(terminal)
        self.assertRegex(done.stdout, rf"(?s)1\.\.2\n.*not ok 1 - fin.*{SUMMARY}.*\nok 2 - healthy")

    def check_an_interruption_leaves_nothing_behind(self, folder):
        connected, left = threading.Event(), threading.Event()

        def silent(connection):
            connected.set()
            while connection.recv(100):
                pass
            left.set()

        with server(silent) as upstream, subprocess.Popen(
                [*COMMAND, "sweep", "--upstream", upstream, *client("no-timeout", "{dir}")],
                env={**os.environ, "TMPDIR": str(folder)}, stderr=subprocess.DEVNULL) as process:
            self.assertTrue(connected.wait(60))
            process.send_signal(signal.SIGTERM)
            self.assertEqual(process.wait(60), 128 + signal.SIGTERM)
            self.assertTrue(left.wait(60))
        self.assertEqual(list(folder.iterdir()), [])

"""Runs rouse-repro as its users do: commands.py ROUSE_REPRO [GROUP...]"""

import concurrent.futures
import json
import os
import pathlib
import pty
import re
import signal
import socket
import subprocess
import sys
import tempfile
import time
import unittest
import xml.etree.ElementTree as xml

REPRO = sys.argv.pop(1)
HERE = pathlib.Path(__file__).resolve().parent
EXAMPLES = HERE.parent.parent / "examples" / "clients"
ADDRESS = ["{host}", "{port}", "{timeout_ms}"]
PARKED = "part.half-close.parked"
WITH_DATA = "part.half-close.with-data"


def program(behaviour, *more):
    return ["--", sys.executable, "-S", HERE / "programs.py", behaviour, *ADDRESS[1:], *more]


def run(*arguments):
    return subprocess.run([REPRO, *arguments], capture_output=True, text=True, timeout=200)


def run_json(*arguments):
    done = run("--format=json", *arguments)
    assert done.stderr == "", done.stderr
    cases = json.loads(done.stdout)["cases"]
    assert done.returncode == any(case["verdict"] == "fail" for case in cases), done
    return cases


class Case(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = pathlib.Path(folder.name)

    def script(self, source, name="own.peer"):
        (self.folder / name).write_text(source)
        return self.folder / name

    def assert_all_pass(self, command, *arguments):
        cases = run_json(command, *arguments)
        self.assertTrue(cases)
        self.assertEqual([case for case in cases if case["verdict"] != "pass"], [])

    def assert_diagnoses(self, command, table):
        def judge(row):
            return run_json(command, "--patience=2s", "--filter", row[1], *program(row[0]))

        with concurrent.futures.ThreadPoolExecutor(len(table)) as pool:
            for row, (case,) in zip(table, pool.map(judge, table)):
                with self.subTest(row):
                    self.assertEqual((case["verdict"], case["diagnosis"]), ("fail", row[2]), case)


class CommandLine(Case):
    def test_wrong_use_names_its_cause(self):
        for arguments, cause in [
            (["--nope"], "'--nope' is not an option"),
            (["--jobs"], "needs a value"),
            (["--jobs", "0"], "from 1 to 256"),
            (["--patience", "5"], "with its unit"),
            (["--format", "yaml"], "text, json, junit or tap"),
            (["--backend", "iocp"], "no back end 'iocp'"),
            (["--filter", "nothing-like-it"], "no case is selected"),
            (["--output", self.folder / "no" / "file"], "cannot write"),
            (["frob\x1b[2J"], "'frob\\x1b[2J' is not a command"),
            (["serve", "--repeat=2", "echo"], "--repeat does not apply to 'serve'"),
            (["list", "--script", "echo"], "--script does not apply to 'list'"),
            (["--port=80"], "--port does not apply to 'matrix'"),
            (["client"], "no program"),
            (["client", "--protocol=ftp", "--", "true"], "tls, http or https"),
            (["client", "--deadline=soon", "--", "true"], "total or any"),
            (["client", "--env=PATH", "--", "true"], "NAME=VALUE"),
            (["client", "--", "true", "{url}"], "{url} is replaced only with --protocol"),
            (["client", "--filter=upload.*", "--", "true", "{port}"], "Without --strict"),
            (["client", "--script", HERE, "--", "true", "{port}"], "holds no .peer file"),
            (["server", "--strict", "--", "true"], "--strict does not apply to 'server'"),
            (["--script", "http/reused.close"], "'next-connection' is only for 'client'"),
            (["serve", "--ca", self.folder / "ca", "echo"], "needs a script with a 'tls' step"),
            (["client", "--", "true"], "{port}"),
            (["client", "--", self.folder / "absent", "{port}"], "cannot start"),
            (["client", "--filter", "*.silence", "--", "true", "{port}"], "{timeout_ms}"),
            (["serve", self.script("\nsned 1")], "own.peer:2: unknown step 'sned'"),
            (["serve", self.script("#" * (2**20 + 1), "big.peer")], "at most 1 MB"),
            (["serve", self.folder / "absent"], "cannot read"),
        ]:
            with self.subTest(arguments):
                done = run(*arguments)
                self.assertEqual((done.returncode, done.stdout), (2, ""))
                self.assertIn(cause, done.stderr)

    def test_a_run_that_cannot_start_leaves_no_empty_report(self):
        done = run("client", "--output", self.folder / "report", "--", self.folder, "{port}")
        self.assertEqual((done.returncode, list(self.folder.iterdir())), (2, []))

    def test_a_report_that_cannot_be_written_names_the_cause(self):
        with open("/dev/full", "w") as full:
            done = subprocess.run([REPRO, "list"], stdout=full, stderr=subprocess.PIPE, timeout=200)
        self.assertEqual(done.returncode, 2)
        self.assertIn(b"No space left", done.stderr)

    def test_the_version(self):
        self.assertRegex(run("--version").stdout, r"^rouse-repro \d+\.\d+\.\d+ ")

    def test_a_program_is_told_its_back_end(self):
        (case,) = run_json("client", "--backend=epoll", "--filter", PARKED, "--",
                           "sh", "-c", "echo $ROUSE_BACKEND # {port}")
        self.assertEqual((case["backend"], case["stdout"]), ("epoll", "epoll\n"))

    def test_words_are_replaced_in_the_environment(self):
        for timeout, seconds in ("1500ms", "1.5"), ("10s", "10"):
            (case,) = run_json("client", "--filter=part.silence", "--timeout", timeout, "--env=HOME=x",
                               "--env", "HOME={host} {timeout_s} {url} {ca}", "--env=AT={port}",
                               "--", "printenv", "HOME")
            self.assertEqual(case["stdout"], f"127.0.0.1 {seconds} {{url}} {{ca}}\n")
            self.assertIn("--env 'AT={port}'", case["replay"])

    def test_the_timeout_reaches_the_matrix(self):
        (case,) = run_json("--timeout=1s", "--backend=epoll", "--filter=part.silence/body/token")
        self.assertGreaterEqual(case["elapsed_ms"], 1000)

    def test_scripts_of_one_name_keep_their_folders(self):
        (self.folder / "inner").mkdir()
        names = ["same", "inner/same", "other"]
        scripts = [f"--script={self.script('send 1', name + '.peer')}" for name in names]
        cases = run_json("--backend=epoll", *scripts)
        self.assertEqual([case["name"].removesuffix("/body/deadline") for case in cases],
                         [f"{self.folder}/same", f"{self.folder}/inner/same", "other"])

    def test_the_manuals_have_every_option(self):
        options = set(re.findall(r"--[a-z]+", run("--help").stdout))
        self.assertIn("--patience", options)
        for page in ("repro.md", "man/rouse-repro.1"):
            text = (HERE.parent.parent / "docs" / page).read_text().replace("\\-", "-")
            self.assertEqual(options - set(re.findall(r"--[a-z]+", text)), set(), page)

    def test_a_column_of_controls_can_be_chosen(self):
        for column in ("control", "twin"):
            self.assert_all_pass("matrix", "--backend", column, "--filter=control/abandoned-read")

    def test_a_listed_script_runs_as_a_file(self):
        self.assert_all_pass("matrix", "--script", self.script(run("list", PARKED).stdout))

    def test_the_scripts_in_the_manual_are_valid(self):
        page = (HERE.parent.parent / "docs" / "peer-scripts.md").read_text()
        sources = re.findall(r"```peer\n(.*?)```", page, re.S)
        self.assertTrue(sources)
        for source in sources:
            done = run("--script", self.script(source), "--filter", "none")
            self.assertIn("no case is selected", done.stderr)


class Clients(Case):
    def test_sound_clients_raise_no_alarm(self):
        self.assert_all_pass("client", "--seed=7", *program("sound"))
        for behaviour in ("slow_starter", "half_closes_first", "noisy"):
            self.assert_all_pass("client", "--filter=part.*.parked", "--filter=part.silence",
                                 *program(behaviour))

    def test_each_fault_gets_its_diagnosis(self):
        self.assert_diagnoses("client", [
            ("reads_once_and_hangs", PARKED, "eof-missed"),
            ("edge_triggered", WITH_DATA, "eof-missed"),
            ("polls_for_bytes", WITH_DATA, "eof-missed"),
            ("babbles", WITH_DATA, "eof-missed"),
            ("hangs_after_the_end", PARKED, "stuck-after-wake"),
            ("hangs_after_the_end", WITH_DATA, "stuck-after-wake"),
            ("hangs_after_the_end", "part.close.parked", "stuck-after-wake"),
            ("closes_and_hangs", "part.silence", "stuck-after-wake"),
            ("hangs_in_its_handler", "part.silence", "stuck-after-wake"),
            ("hangs_in_its_handler", "part.reset.parked", "undetermined"),
            ("reads_ahead_of_its_handler", "part.silence", "stuck-after-wake"),
            ("ignores_its_timeout", "part.silence", "deadline-missed"),
            ("hides_errors", "part.reset.parked", "truncation-hidden"),
            ("hides_errors", "part.silence", "truncation-hidden"),
            ("reads_once", "parts.half-close.parked", "data-lost"),
            ("spins_in_a_child", PARKED, "spinning"),
            ("crashes", PARKED, "crashed"),
        ])

    def test_a_program_that_gives_up_on_an_unread_fin(self):
        (case,) = run_json("client", "--filter", PARKED, *program("gives_up_on_the_fin"))
        self.assertEqual(case["diagnosis"], "eof-missed")

    def test_lost_data_has_its_offset_and_replays(self):
        (case,) = run_json("client", "--filter", PARKED, *program("changes_a_byte", "it's\n$x"))
        self.assertEqual((case["diagnosis"], case["offset"]), ("data-lost", 40))
        again = subprocess.run(["bash", "-c", case["replay"]], capture_output=True, text=True)
        self.assertIn("at offset 40", again.stdout)
        self.assertIn("$'it\\'s\\n$x'", again.stdout)

    def test_a_peer_that_never_ends_is_blamed(self):
        script = self.script("send 10\nstall\nwant success")
        (case,) = run_json("client", "--patience=1s", "--script", script, *program("sound"))
        self.assertEqual((case["name"], case["diagnosis"]), ("own", "peer-open"))

    def test_a_blocked_upload_shows_its_send_queue(self):
        (case,) = run_json("client", "--patience=1s", "--script", self.script("stop-reading\nstall"),
                           *program("uploads_without_a_timeout"))
        self.assertEqual(case["diagnosis"], "write-blocked")
        self.assertRegex(case["summary"], r"\d{5} bytes in its send queue")

    def test_an_expect_is_met_wherever_it_stands(self):
        for behaviour, source in [
            ("plays_ping_pong", 'repeat forever\nexpect "ping"\nsend "pong"\nend\n'
                                'want success\nwant output "pongpongpong"'),
            ("says_hello", 'pause 60s\nexpect "hello"\nexpect eof\nwant output any'),
            ("uploads_before_it_reads", 'expect "hello"\nsend 32 MB\nhalf-close\nwant output any'),
        ]:
            with self.subTest(behaviour):
                self.assert_all_pass("client", "--script", self.script(source), *program(behaviour))

    def test_an_expect_fails_though_the_program_left_before_it(self):
        script = self.script('pause 60s\nexpect "goodbye"\nwant output any')
        (case,) = run_json("client", "--script", script, *program("says_hello"))
        self.assertIn("line 2 of the script expects", case["summary"])

    def test_an_ending_does_not_stand_in_for_a_timeout(self):
        close, reset = (self.script(f"pause 1s\n{end}\nwant timeout", end) for end in ("close", "reset"))
        cases = run_json("client", "--timeout=200ms", "--script", close, "--script", reset,
                         *program("ignores_its_timeout"))
        self.assertEqual([case["diagnosis"] for case in cases], ["deadline-missed"] * 2)

    def test_a_program_that_never_connects_is_waited_for_once(self):
        cases = run_json("client", "--startup=500ms", "--jobs=1", *program("never_connects"))
        self.assertIn("without connecting", cases[0]["summary"])
        self.assertEqual({case["verdict"] for case in cases[1:]}, {"skip"})

    def test_timeout_cases_are_skipped_without_the_placeholder(self):
        cases = run_json("client", "--filter=part.silence", "--filter", PARKED, *program("sound")[:-1])
        self.assertEqual([case["verdict"] for case in cases], ["pass", "skip"])


class Servers(Case):
    def test_each_fault_gets_its_diagnosis(self):
        self.assert_diagnoses("server", [
            ("one_read_server", "server/" + PARKED, "eof-missed"),
            ("edge_triggered_server", "server/" + WITH_DATA, "eof-missed"),
            ("leaking_server", "server/" + WITH_DATA, "stuck-after-wake"),
            ("leaking_server", "server/part.close", "stuck-after-wake"),
            ("serial_server", "server/neighbour.stalls", "stuck-after-wake"),
            ("serial_server", "server/neighbour.never-reads", "stuck-after-wake"),
            ("truncating_server", "server/" + PARKED, "data-lost"),
            ("fragile_server", "server/neighbour.resets", "crashed"),
            ("resetting_server", "server/nothing.half-close", "undetermined"),
            ("one_client_server", "server/neighbour.resets", "undetermined"),
        ])

    def test_a_script_may_wait_for_the_server_to_close(self):
        script = self.script('send "GET / HTTP/1.0\\r\\n\\r\\n"\nexpect eof\nwant output contains "200 OK"')
        self.assert_all_pass("server", "--script", script, "--", sys.executable, "-m", "http.server",
                             "-d", self.folder, "-b", "{host}", "{port}")

    def test_a_sound_server_raises_no_alarm(self):
        self.assert_all_pass("server", *program("sound_server"))


class Reports(Case):
    def report(self, form, *more):
        script = self.script("send 5", 'a<&"#\x1b.peer')
        done = run("client", "--format", form, "--script", script, *more, *program("noisy_and_wrong"))
        self.assertEqual(done.returncode, 1)
        self.assertLess(len(done.stdout), 20000)
        self.assertNotRegex(done.stdout, "[\x00-\x09\x0b-\x1f]")
        return done.stdout

    def test_json(self):
        report = json.loads(self.report("json", "--repeat=2", "--seed=5"))
        self.assertEqual((report["format_version"], report["platform"]), (1, "linux"))
        self.assertEqual([case["seed"] for case in report["cases"]], [5, 6])
        self.assertEqual(report["cases"][0]["name"], 'a<&"#\x1b')
        self.assertGreater(report["cases"][0]["stderr_bytes"], 1000000)

    def test_junit_in_a_file(self):
        self.assertIn("1 failed", self.report("junit", "--output", self.folder / "report.xml"))
        root = xml.parse(self.folder / "report.xml").getroot()
        # These are all the attributes that Jenkins's schema allows on the root.
        self.assertEqual(set(root.attrib), {"name", "time", "tests", "failures", "errors"})
        self.assertIn("Likely cause: ", root.find("testsuite/system-out").text)
        case = root.find("testsuite/testcase")
        self.assertEqual(case.get("name"), 'a<&"#\\x1b')
        self.assertIn('"<&]]>', case.find("failure").text)

    def test_tap(self):
        lines = [line for line in self.report("tap").splitlines() if line[0] not in "# "]
        self.assertEqual(lines, ["TAP version 13", "1..1", 'not ok 1 - a<&"\\#\\x1b (client)'])

    def test_only_a_terminal_gets_colour(self):
        for no_color in ("", "1"):
            ours, theirs = pty.openpty()
            subprocess.run([REPRO, "--filter", PARKED + "/body/none"], stdout=theirs, stderr=theirs,
                           env={**os.environ, "TERM": "xterm", "NO_COLOR": no_color}, check=True)
            os.close(theirs)
            shown = b""
            while b"passed" not in shown:
                shown += os.read(ours, 65536)
            os.close(ours)
            self.assertIn(b"cases done", shown)
            self.assertEqual(b"\x1b[" in shown, not no_color)


class Processes(Case):
    def assert_gone(self, ids):
        self.assertEqual([os.path.exists(f"/proc/{id}") for id in ids.read_text().split()],
                         [False, False])

    def test_descendants_end_with_the_run(self):
        ids = self.folder / "ids"
        self.assert_all_pass("client", "--filter", PARKED, *program("leaves_children", ids))
        self.assert_gone(ids)

    def test_descendants_end_with_an_interruption(self):
        for number in (signal.SIGINT, signal.SIGTERM):
            ids = self.script("", "ids")
            script = self.script("pause 60s")
            with subprocess.Popen([REPRO, "client", "--script", script,
                                   *program("leaves_children", ids)]) as harness:
                while len(ids.read_text().split()) < 2 and harness.poll() is None:
                    time.sleep(0.02)
                harness.send_signal(number)
            self.assertEqual(harness.returncode, 128 + number)
            self.assert_gone(ids)

    def test_a_child_from_before_the_run_is_spared(self):
        shell = 'sleep 60 >&- 2>&- & echo $!; exec "$0" --filter control/fatal-end >/dev/null'
        elder = int(subprocess.check_output(["sh", "-c", shell, REPRO]))
        self.assertNotIn(") Z", pathlib.Path(f"/proc/{elder}/stat").read_text())
        os.kill(elder, signal.SIGKILL)


class Serve(Case):
    def serve(self, *arguments):
        peer = subprocess.Popen([REPRO, "serve", *arguments], stdout=subprocess.PIPE,
                                stderr=subprocess.PIPE, text=True)
        self.addCleanup(peer.communicate)
        self.addCleanup(peer.terminate)
        return peer, ("127.0.0.1", int(peer.stdout.readline()))

    def test_each_connection_gets_the_script(self):
        script = self.script('expect "go"\nsend "one"\nexpect eof\nsend "two"')
        peer, address = self.serve(script, "--connections=2")
        clients = [socket.create_connection(address, 60) for _ in range(2)]
        for client in reversed(clients):
            with client, client.makefile("rb") as stream:
                client.sendall(b"ready, go")
                self.assertEqual(stream.read(3), b"one")
                client.shutdown(socket.SHUT_WR)
                self.assertEqual(stream.read(), b"two")
        self.assertEqual(peer.wait(60), 0)

    def test_it_logs_and_fails_an_expect_that_was_never_met(self):
        for visits, status in ([b"hello"], 0), ([b"bye"], 1), ([b"", b"hello"], 0), ([b""], 1):
            peer, address = self.serve(self.script('expect "hello"'), f"--connections={len(visits)}")
            for words in visits:
                with socket.create_connection(address, 60) as client:
                    client.sendall(words)
            self.assertEqual(peer.wait(60), status, visits)
            log = peer.stderr.read()
            self.assertIn(f"connection {len(visits)}: program connected", log)
            self.assertEqual("line 1 of the script expects" in log, visits != [b"hello"], log)
            self.assertEqual('begins with "bye"' in log, visits == [b"bye"], log)

    def test_a_check_of_the_port_uses_up_no_part(self):
        _, address = self.serve(self.script('expect 1\nsend "a"\nnext-connection\nexpect 1\nsend "b"'))
        socket.create_connection(address, 60).close()
        for wanted in b"a", b"b", b"b":
            with socket.create_connection(address, 60) as client:
                client.sendall(b"?")
                self.assertEqual(client.recv(10), wanted)

    def test_a_proxy_in_front_of_the_echo_peer(self):
        _, (host, port) = self.serve("echo", "--quiet")
        self.assert_all_pass("server", "--", "socat", "-t30", "TCP-LISTEN:{port},bind={host},fork",
                             f"TCP:{host}:{port}")


class Examples(Case):
    def test_asyncio(self):
        self.assert_all_pass("client", "--strict", "--", sys.executable,
                             EXAMPLES / "asyncio_client.py", *ADDRESS)
        self.assert_all_pass("server", "--", sys.executable, EXAMPLES / "asyncio_echo_server.py",
                             *ADDRESS[:2])

    def test_node(self):
        self.assert_all_pass("client", "--strict", "--", "node", EXAMPLES / "node_client.js", *ADDRESS)

    def test_go(self):
        subprocess.run(["go", "build", EXAMPLES / "go_client.go"], cwd=self.folder, check=True)
        self.assert_all_pass("client", "--strict", "--deadline=total", "--",
                             self.folder / "go_client", *ADDRESS)

    def test_the_shell_and_socat(self):
        cases = run_json("client", "--", "bash", "-c", "exec cat </dev/tcp/{host}/{port}")
        self.assertEqual({case["verdict"] for case in cases}, {"pass", "skip"})
        self.assert_all_pass("client", "--filter=*close*", "--", "socat", "-u", "TCP:{host}:{port}", "-")

    def test_curl(self):
        command = ["--script", EXAMPLES / "http-cut-short.peer", "--", "curl", "-qsS", "--noproxy",
                   "*", "http://{host}:{port}/"]
        self.assert_all_pass("client", *command)
        (case,) = run_json("client", *command, "--ignore-content-length")
        self.assertEqual(case["diagnosis"], "truncation-hidden")


if __name__ == "__main__":
    unittest.main()

"""What counts as the result, what the runs share, and a server that does not keep well."""

import itertools
import os
import threading
import time

from support import VALUES, Case, answer, client, server, sweep


class Results(Case):
    def check_times_and_random_words_cause_no_alarm(self, _):
        with server() as upstream:
            report = sweep(upstream, "--points=3", "--jobs=6", *client("noisy"))
        self.assert_failures(report)
        self.assertIn("stall", report.passes)

    def check_they_hide_no_short_value_either(self, _):
        with server() as upstream:
            report = sweep(upstream, "--fault=fin", "--jobs=4", *client("short-noisy"))
        self.assertEqual(report.spans("fin.truncation-hidden"), [(1, 2, 7)])

    def check_the_line_that_is_quoted_has_the_damage(self, _):
        with server() as upstream:
            report = sweep(upstream, "--fault=fin", "--at=3:4", *client("each-short-stamped"))
        self.assertRegex("\n".join(report.cases["fin.truncation-hidden"]["evidence"]),
                         r'stdout lacks a part.*\nline 3 is "\d+ c = ch", and .* "\d+ c = cherry"')

    def check_only_a_reply_with_no_length_is_blamed_on_the_protocol(self, _):
        for reply, is_blamed in (b"Server: x\r\n\r\nbody", True), (b"CONTENT-length: 1\n\nb", False):
            with server(lambda connection: connection.sendall(reply)) as upstream:
                report = sweep(upstream, "--fault=fin", f"--at=1:{len(reply) - 1}", "--", "bash",
                               "-c", "cat </dev/tcp/{host}/{port}")
            self.assert_failures(report, "fin.truncation-hidden")
            self.assertEqual("the fault is the protocol's" in report.text, is_blamed)

    def check_a_value_that_changes_during_the_sweep(self, _):
        visits = itertools.count()

        def ticks_over(connection):
            connection.recv(100)
            connection.sendall(b"5\n12:59" if next(visits) < 12 else b"5\n13:00")

        with server(ticks_over) as upstream:
            report = sweep(upstream, "--fault=fin", "--jobs=1", *client("retries"))
        self.assert_failures(report)
        self.assertIn("changed during the sweep", report.notes)

    def check_files_count_once_they_are_named(self, folder):
        environment = {**os.environ, "TMPDIR": str(folder)}
        program = client("short-file", "{dir}/out")
        with server() as upstream:
            for result in "{dir}/out", "{dir}":
                report = sweep(upstream, "--fault=fin", "--at=1:4", "--result", result, *program,
                               env=environment)
                self.assertIn("{dir}/out lacks a part: it has 2 bytes, and in a healthy run 6",
                              report.cases["fin.truncation-hidden"]["evidence"])
            report = sweep(upstream, "--fault=fin", "--at=1:4", *program, env=environment)
        self.assert_failures(report)
        self.assertIn("--result", report.notes)
        self.assertEqual(list(folder.iterdir()), [])

    def check_a_file_outside_dir_is_removed_between_runs(self, folder):
        with server() as upstream:
            report = sweep(upstream, "--fault=fin", "--points=3", "--result", folder / "out",
                           *client("short-file", folder / "out"))
        self.assert_failures(report, "fin.truncation-hidden")
        self.assertIn("1 at a time", report.notes)

    def check_a_file_that_was_there_before_is_kept(self, folder):
        (folder / "mine").write_text("precious")
        with server() as upstream:
            report = sweep(upstream, "--fault=fin", "--points=1", "--result", folder,
                           *client("correct"))
        self.assertIn("was there before", report.notes)
        self.assertEqual((folder / "mine").read_text(), "precious")

    def check_runs_that_get_in_each_others_way_take_turns(self, folder):
        with server() as upstream:
            report = sweep(upstream, "--fault=fin", "--points=3", "--timeout=20s",
                           *client("locks", folder / "lock"))
        self.assertIn("did not agree", report.notes)
        self.assertEqual(report.cases["fin"]["points"], 3)

    def check_a_server_that_takes_one_client_at_a_time(self, _):
        with server(one_at_a_time=True) as upstream:
            report = sweep(upstream, "--fault=stall", "--points=4", "--jobs=4", *client("correct"))
        self.assert_failures(report)
        self.assertEqual(report.cases["stall"]["points"], 4, report.text)

    def check_a_server_that_suffers(self, _):
        broken = threading.Event()

        def frail(connection):
            if broken.is_set():
                return
            for key in b"a", b"b":
                if not connection.recv(100):
                    return broken.set()
                connection.sendall(b"%d\n%s" % (len(VALUES[key]), VALUES[key]))

        with server(frail) as upstream:
            report = sweep(upstream, "--jobs=1", *client("correct"))
        self.assert_failures(report, "healthy-afterwards")
        self.assertIn("the server has suffered", report.cases["healthy-afterwards"]["summary"])
        self.assertIn("ended early", report.text)

    def check_the_program_is_not_blamed_for_a_server_that_now_lies(self, _):
        visits = itertools.count()

        def goes_wrong(connection):
            connection.recv(100)
            connection.sendall(b"5\nright" if next(visits) < 8 else b"5\nwrong")

        with server(goes_wrong) as upstream:
            report = sweep(upstream, "--fault=fin", "--points=2", "--jobs=1", *client("retries"))
        self.assert_failures(report, "healthy-afterwards")

    def check_a_slow_server_gets_a_longer_timeout(self, _):
        def slow(connection):
            time.sleep(1.2)
            answer(connection)

        with server(slow) as upstream:
            report = sweep(upstream, "--fault=fin", "--at=2:4", *client("short"))
        self.assertRegex(report.cases["fin.truncation-hidden"]["replay"], "--timeout [39]000ms")

    def check_a_greeting_is_a_turn(self, _):
        def greets(connection):
            connection.sendall(b"2\nhi")
            answer(connection)

        with server(greets) as upstream:
            report = sweep(upstream, "--fault=fin", "--jobs=1", "--", "bash", "-c",
                           "exec 3<>/dev/tcp/{host}/{port}; head -c4 <&3; echo get a >&3; "
                           "head -c7 <&3")
        self.assertEqual(report.spans("fin.truncation-hidden"), [(1, 0, 3), (2, 0, 6)])

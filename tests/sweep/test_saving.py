"""A saved script is a regression test: with no server, it fails the faulty client and passes each
mended one."""

import os
import shlex

from support import Case, Report, client, server, sweep


def replay(script, program):
    """Runs the command in the script's heading, with this program."""
    words = shlex.split(script.read_text().splitlines()[1])
    (case,) = Report(*words[2:words.index("--")], *program).cases.values()
    return case


class Saving(Case):
    def assert_saved(self, folder, options, faulty, *mended, more=()):
        with server() as upstream:
            report = sweep(upstream, "--save", folder / "saved", *options.split(),
                           *client(faulty, *more))
        (name,) = report.failures
        script, healthy = folder / "saved" / f"{name}.peer", folder / "saved" / "healthy.peer"
        self.assertEqual(set(script.parent.iterdir()), {script, healthy}, report.notes)
        for path in script, healthy, script.parent:
            self.assertEqual(path.stat().st_mode & 0o077, 0)
        for behaviour in mended:
            case = replay(script, client(behaviour, *more))
            self.assertEqual(case["verdict"], "pass", (behaviour, case, script.read_text()))
        self.assertEqual(replay(healthy, client(mended[0], *more))["verdict"], "pass")
        self.assertEqual(replay(healthy, ["--", "false", "{port}"])["verdict"], "fail")
        case = replay(script, client(faulty, *more))
        self.assertEqual(case["diagnosis"], report.cases[name]["diagnosis"], script.read_text())
        return case

    def check_a_fin(self, folder):
        case = self.assert_saved(folder, "--fault=fin --at=2:4", "short", "correct", "resumes")
        self.assertIn("end of stream inside a reply", case["fix"])

    def check_a_fin_that_goes_into_a_file(self, folder):
        case = self.assert_saved(folder, "--fault=fin --at=1:4 --result={dir}", "short-file", "file",
                                 "resumes-file", more=["{dir}/out"])
        self.assertIn("{dir}/out", case["replay"])
        self.assertIn("end of stream inside a reply", case["fix"])

    def check_the_retry_of_a_single_request_is_served(self, folder):
        program = ["--", "bash", "-c", "get() { exec 3<>/dev/tcp/{host}/{port}; echo get a >&3; "
                   "v=$(head -c7 <&3); }; get; [[ $0 = short || ${#v} = 7 ]] || get; echo $v"]
        with server() as upstream:
            sweep(upstream, "--save", folder, "--fault=fin", "--at=1:4", *program, "short")
        case = replay(folder / "fin.truncation-hidden.peer", [*program, "mended"])
        self.assertEqual((case["verdict"], case["remark"]), ("pass", "2 connections"), case)

    def check_a_stall(self, folder):
        case = self.assert_saved(folder, "--fault=stall --at=2:0 --patience=1s", "no-timeout",
                                 "correct", "resumes")
        self.assertEqual(case["stdout"], "")

    def check_a_timeout_that_is_far_too_late(self, folder):
        self.assert_saved(folder, "--fault=stall --at=1:0 --timeout=500ms --patience=20s",
                          "slow-timeout", "correct")

    def check_a_late_reply(self, folder):
        case = self.assert_saved(folder, "--fault=late-reply --at=1:0 --timeout=2s", "each-reuses",
                                 "each-resumes", "each-reconnects")
        self.assertEqual(case["stdout"], "b = apple\nc = banana\n")

    def check_a_blocked_write(self, folder):
        case = self.assert_saved(folder, "--fault=stop-reading --at=1:0 --timeout=2s",
                                 "upload-blocks", "upload", more=[2_000_000])
        self.assertEqual(case["diagnosis"], "write-blocked")

    def check_a_retry_that_repeats_its_output(self, folder):
        self.assert_saved(folder, "--fault=reset --at=2:1:4", "retry-repeats", "retry-drops")

    def check_a_retry_that_counts_twice(self, folder):
        case = self.assert_saved(folder, "--fault=reset --at=2:1", "counts-resumes", "counts")
        self.assertEqual(case["stdout"], "1 3\n")

    def check_a_binary_protocol(self, folder):
        program = ["--", "bash", "-c", "cat </dev/tcp/{host}/{port}"]
        with server(lambda connection: connection.sendall(bytes(range(32)))) as upstream:
            report = sweep(upstream, "--save", folder, "--fault=fin", "--at=1:9", *program)
        self.assertNotIn("the cut", report.text)
        self.assertEqual(replay(folder / "healthy.peer", program)["verdict"], "pass")
        self.assertEqual(replay(folder / "fin.truncation-hidden.peer", program)["stdout"],
                         bytes(range(9)).decode())

    def check_a_script_that_passes_the_faulty_client_is_dropped(self, folder):
        with server() as upstream:
            report = sweep(upstream, "--save", folder / "saved", "--fault=late-reply", "--at=1:0",
                           "--timeout=2s", *client("each-reuses-and-fails"))
        self.assertIn("not saved: a replay of its script did not fail", report.notes)
        self.assertEqual(list(folder.iterdir()), [])

    def check_a_server_that_echoes_a_random_number_cannot_be_played(self, folder):
        (folder / "fin.truncation-hidden.peer").write_text("older")
        with server(lambda connection: connection.sendall(connection.recv(8) + b"value")) as upstream:
            report = sweep(upstream, "--save", folder, "--fault=fin", "--at=1:10", "--", "bash", "-c",
                           "exec 3<>/dev/tcp/{host}/{port}; n=$(printf %08x $SRANDOM); "
                           "printf $n >&3; [[ $(head -c8 <&3) = $n ]] && cat <&3")
        self.assertIn("Nothing was saved", report.notes)
        self.assertEqual([path.read_text() for path in folder.iterdir()], ["older"])

    def check_client_removes_its_dir(self, folder):
        script = folder / "one.peer"
        script.write_text('expect hex 0a or eof\nsend "2\\nhi"\nwant output any')
        report = Report("client", "--script", script, *client("file", "{dir}/out"),
                        env={**os.environ, "TMPDIR": str(folder)})
        self.assertEqual((report.passes, list(folder.iterdir())), ({"one"}, [script]))

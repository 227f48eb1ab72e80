"""What a pass from `rouse-repro client` means: contract.py ROUSE_REPRO [GROUP...]

The faults that have a control and a twin are tested by the matrix, on Linux and under Wine."""

import concurrent.futures
import json
import os
import unittest

from commands import PARKED, Case, program, run, run_json


def only(*names):
    return [f"--filter={name}" for name in names]


def side_by_side(*runs):
    with concurrent.futures.ThreadPoolExecutor(len(runs)) as pool:
        return list(pool.map(lambda arguments: run_json("client", *arguments), runs))


def outcomes(cases):
    return [case["diagnosis"] or case["verdict"] for case in cases]


class Verdicts(Case):
    def test_sound_habits_raise_no_alarm(self):
        for cases in side_by_side(
            [*only("*.silence"), *program("prints_at_the_end")],
            [*only("mid-line.*"), *program("copies_lines")],
            ["--strict", *only("nothing.close.early", "upload.*"), *program("uploads_first")],
            ["--strict", "--timeout=500ms", *only("part.silence"), *program("half_closes_and_lives_on")],
        ):
            self.assertEqual(set(outcomes(cases)), {"pass"}, cases)

    def test_only_strict_minds_a_late_timeout_or_a_blocked_write(self):
        late = ["--patience=20s", *only("part.silence"), *program("times_out_late")]
        strict, lenient, upload = side_by_side(
            ["--strict", "--timeout=2s", *late], ["--timeout=500ms", *late],
            ["--strict", "--patience=1s", *only("upload.never-read"), *program("uploads_its_stdin")])
        self.assertEqual(outcomes(strict + lenient + upload), ["deadline-missed", "pass", "write-blocked"])
        self.assertIn("--strict", strict[0]["replay"])

    def test_an_upload_of_stdin_must_be_whole(self):
        (whole,), (start,), (gap,) = side_by_side(*(
            ["--strict", *only("upload.read-late"), *program(name)] for name in
            ("uploads_all_of_its_stdin", "uploads_the_start_of_its_stdin", "leaves_a_gap_in_its_upload")))
        self.assertEqual(outcomes([whole, start, gap]), ["pass", "pass", "data-lost"])
        self.assertNotIn("did not upload", whole.get("remark", ""))
        self.assertIn("did not upload its stdin", start["remark"])
        self.assertEqual(gap["offset"], 65536)

    def test_an_upload_that_comes_too_late_to_be_checked_is_not_called_missing(self):
        (late,) = run_json("client", "--strict", *only("upload.read-late"), *program("uploads_after_the_answer"))
        self.assertEqual(late["verdict"], "pass")
        self.assertIn("began after the answer", late["remark"])
        self.assertNotIn("did not upload", late["remark"])

    def test_an_early_timeout_is_the_likely_cause_of_the_failures_that_it_brings(self):
        # The long timeout keeps a slow start from passing for a timeout that came on time.
        first = self.script('send "with the FIN"\nhalf-close', "a.peer")
        done = run("client", "--timeout=1min", "--script", first, "--script", self.script("send 1\npause 1min", "b.peer"),
                   "--script=part.silence", *program("times_out_early"))
        self.assertRegex(done.stdout, r"Likely cause: .*before its timeout of 60000 ms .*fits 2 of 2")

    def test_a_case_can_be_excluded(self):
        cases = run_json("client", *only("part.*.parked"), "--exclude=*reset*", "--exclude=*.close.*", *program("sound"))
        self.assertEqual([case["name"] for case in cases], [PARKED])
        self.assertIn("no case is left after --exclude", run("client", "--exclude=*", *program("sound")).stderr)

    def test_a_run_says_what_it_left_out(self):
        done = run("client", *only(PARKED, "upload.*", "*.drip"), *program("sound"))
        self.assertIn("Without --strict, this run left out upload.read-late, upload.never-read", done.stdout)
        self.assertIn("Without --deadline total, this run left out part.drip", done.stdout)

    def test_a_program_that_always_fails_passes_nothing(self):
        done = run("client", "--format=json", *only(PARKED, "part.reset.parked"), *program("has_a_typing_error"))
        report = json.loads(done.stdout)
        self.assertEqual(outcomes(report["cases"]), ["undetermined", "skip"])
        self.assertIn("even in the healthy case", report["likely_cause"]["summary"])

    def test_a_failed_run_ends_with_one_cause(self):
        done = run("client", "--patience=1s", *only(PARKED, "part.reset.parked"), *program("polls_for_bytes"))
        self.assertRegex(done.stdout, r"1 undetermined.*\nLikely cause: eof-missed: .*fits 2 of 2 failures\)\nFix: .*\n$")

    def test_a_stall_on_purpose_is_not_the_peers_fault(self):
        for cases in side_by_side(*(
            ["--patience=1s", "--script", self.script(f"send 10\nstall\nwant {want}", want[:3]), *program("sound")[:-1]]
            for want in ("failure", "success", "timeout 100ms")
        )):
            self.assertEqual(outcomes(cases), ["deadline-missed"])

    def test_skips_are_no_success(self):
        slow = ["--", "sh", "-c", "sleep 0.1; exit 1 # {port} {timeout_ms}"]
        done = run("client", "--timeout=10ms", *only("part.silence"), *slow)
        self.assertEqual(done.returncode, 2)
        self.assertIn("every case was skipped", done.stderr)
        some = [*only(PARKED, "part.silence"), *program("sound")[:-1]]
        self.assertEqual([run("client", *flag, *some).returncode for flag in ([], ["--fail-on-skip"])], [0, 1])

    def test_each_want_of_a_folder_of_scripts(self):
        (self.folder / "reply.bin").write_bytes(b"from a \0 file")
        reset = "pause 200ms\nreset\n"
        scripts = {
            "a.peer": ('send file reply.bin\nsend hex 21 0a\nwant output "from a \\0 file!\\n"', "pass"),
            "b.PEER": ('send "xy"\nsend 100 KB\nsend "end"\nwant output contains "end"', "pass"),
            "c.peer": ('send "xy"\nwant output contains "yx"', "data-lost"),
            "d.peer": (reset + 'want exit 1\nwant stderr "ConnectionResetError"', "pass"),
            "e.peer": (reset + "want exit 7", "undetermined"),
            "f.peer": (reset + 'want stderr "timed out"', "undetermined"),
            "g.peer": ('expect "hello" within 200ms', "deadline-missed"),
            "h.peer": ("stall\nwant timeout 1.2s", "pass"),
        }
        for name, (source, _) in scripts.items():
            self.script(source, name)
        cases = run_json("client", "--script", self.folder, *program("sound"))
        self.assertEqual([case["name"] for case in cases], [name[0] for name in scripts])
        self.assertEqual(outcomes(cases), [outcome for _, outcome in scripts.values()], cases)
        self.assertGreaterEqual(cases[-1]["elapsed_ms"], 1200)


class Connections(Case):
    def test_the_script_is_played_on_each(self):
        some = only(PARKED, "part.reset.parked", "part.silence")
        checked, pooled, retried = side_by_side(
            *([*some, *program(name)] for name in ("checks_the_port_first", "keeps_a_pool", "retries")))
        self.assertEqual(set(outcomes(checked + pooled + retried)), {"pass"}, checked + pooled + retried)
        self.assertEqual([each["unused"] for each in checked[0]["connections"]], [True, False])
        self.assertEqual([each["peer_ending"] for each in retried[1]["connections"]], ["reset"] * 2)

    def test_a_retry_is_served_but_not_demanded(self):
        wanted = {"sound": "the program did not try again",
                  "keeps_a_pool": "the program did not try again",
                  "retries": "which a script can forbid with 'want output'",
                  "retries_and_prints_the_last": "2 connections"}
        runs = side_by_side(*([*only("retry.*"), *program(name)] for name in wanted))
        for remark, cases in zip(wanted.values(), runs):
            self.assertEqual(outcomes(cases), ["pass"] * 2, cases)
            self.assertTrue(cases[0]["remark"].endswith(remark), cases)

    def test_a_later_part_serves_a_retry(self):
        reset = self.script("send 40\nsettle\npause 200ms\nreset\nnext-connection\nsend 100", "reset")
        stall = self.script("send 40\nstall\nnext-connection\nsend 100", "stall")
        wanted = {"retries": "pass", "retries_and_prints_the_last": "pass", "retries_and_doubles": "data-lost",
                  "hides_errors": "truncation-hidden", "sound": "undetermined"}
        runs = side_by_side(*(["--script", reset, "--script", stall, *program(name)] for name in wanted))
        self.assertEqual([outcomes(cases) for cases in runs], [[each] * 2 for each in wanted.values()], runs)

    def test_a_connection_that_never_comes_is_mentioned(self):
        script = self.script('send "all"\nnext-connection\nsend "more"')
        (case,) = run_json("client", "--script", script, *program("sound"))
        self.assertEqual((case["verdict"], case["remark"]), ("pass", "the next connection never came"))

    def test_retries_without_end_are_stopped(self):
        (case,) = run_json("client", "--patience=1s", *only("nothing.reset.parked"), *program("retries_for_ever"))
        self.assertIn("connected again and again", case["summary"])


CURL = ["--", "curl", "-qsS", "--noproxy", "*"]


class Http(Case):
    def test_a_mistake_in_a_script_is_easy_to_find(self):
        reply = 'send "HTTP/1.0 200 OK\\r\\n\\r\\nhi"'
        self.script('expect "GET "\nexpect "/other" within 1s\n' + reply, "a.peer")
        self.script('expect "GET"\n' + reply + "\nhalf-close", "b.peer")
        unmet, uncopied = run_json("client", "--script", self.folder, *CURL, "http://{host}:{port}/path")
        self.assertIn('what came for line 2 begins with "/path HTTP/1.1', "".join(unmet["evidence"]))
        self.assertIn("'want output any'", uncopied["fix"])

    def test_curl_with_two_requests_and_a_timeout_of_its_own(self):
        cases = run_json("client", "--protocol=http", "--strict", "--deadline=total", "--timeout=2s",
                         *CURL, "--fail-early", "-m2", "{url}", "{url}")
        self.assertEqual(set(outcomes(cases)), {"pass"}, cases)
        reused = next(case for case in cases if case["name"] == "http/reused.close")
        self.assertEqual(len(reused["connections"]), 2)

    def test_other_kinds_of_request(self):
        some = ["--protocol=http", *only("http/sized.whole", "http/sized.cut", "http/chunked.in-pieces"), *CURL]
        body = self.script("x\r\n\r\n" * 400000, "body")
        runs = side_by_side([*some, "-I", "{url}"], [*some, "-0", "{url}"],
                            [*some, "--expect100-timeout", "60", "-T", body, "{url}"],
                            [*some, "-H", "Transfer-Encoding: chunked", "-T", body, "{url}"])
        self.assertEqual([outcomes(cases) for cases in runs],
                         [["pass", "pass", "skip"], ["pass", "skip", "pass"], ["pass"] * 3, ["pass"] * 3], runs)

    def test_a_body_is_checked_if_the_healthy_case_printed_it(self):
        some = ["--protocol=http", *only("http/sized.whole", "http/sized.megabyte")]
        cases = run_json("client", *some, *program("prints_the_first_piece_of_a_reply"))
        self.assertEqual(outcomes(cases), ["pass", "data-lost"])
        done = run("client", *some, *CURL, "-o", os.devnull, "{url}")
        self.assertEqual(done.returncode, 0)
        self.assertIn("its output was not checked", done.stdout)


class Tls(Case):
    def test_a_sound_client_and_one_that_trusts_nothing(self):
        some = ["--protocol=tls", *only(PARKED, "mega*", "part.reset.parked", "tls/*")]
        self.assert_all_pass("client", "--timeout=2s", "--env=CA={ca}", *some, *program("reads_tls"))
        cases = run_json("client", *some[:2], *program("reads_tls"))
        self.assertRegex(cases[0]["summary"], "handshake failed: .*unknown ca")

    def test_curl_and_the_certificate_is_removed(self):
        self.assert_all_pass("client", "--protocol=https", "--timeout=2s", *CURL, "-m", "{timeout_s}",
                             "--cacert", "{ca}", "{url}")
        (case,) = run_json("client", "--protocol=tls", *only(PARKED), "--", "echo", "{ca}", "{url}")
        path, url = case["stdout"].split()
        self.assertFalse(os.path.exists(os.path.dirname(path)))
        self.assertRegex(url, r"^tls://127\.0\.0\.1:\d+$")

    def test_a_script_can_start_tls_late(self):
        start = 'expect "STARTTLS"\nsend "go"\npause 100ms\ntls {}\nsend "hi"\n'
        self.script(start.format("") + 'want output "TLSv1.3\\nhi"', "a.peer")
        self.script(start.format("1.2") + 'half-close no-notify\nwant stderr "EOF"\nwant exit 1\n'
                    'want output contains "TLSv1.2"', "b.peer")
        self.assert_all_pass("client", "--script", self.folder, "--env=CA={ca}", *program("starts_tls"))


unittest.main()

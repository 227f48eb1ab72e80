"""Each kind of fault in a client is found and named, and its correct twin passes."""

from support import Case, client, server, sweep

# A small request blocks no write, so stop-reading is a skip.
EVERYTHING = {"fin", "reset", "stall", "late-reply", "healthy-afterwards"}


def swept(behaviour, *options, more=()):
    with server() as upstream:
        return sweep(upstream, "--jobs=6", *options, *client(behaviour, *more))


class Verdicts(Case):
    def check_a_correct_client_passes(self, _):
        report = swept("correct", "--points=3")
        self.assertEqual(report.passes, EVERYTHING)
        self.assertIn("no write blocked", report.cases["stop-reading"]["reason"])

    def check_a_retry_is_fine(self, _):
        self.assertEqual(swept("retries", "--points=3").passes, EVERYTHING)

    def check_a_short_value_is_found_with_its_exact_bytes(self, _):
        report = swept("short", "--fault=fin", "--points=8")
        self.assert_failures(report, "fin.truncation-hidden")
        self.assertEqual(report.spans("fin.truncation-hidden"), [(2, 2, 7)])
        case = report.cases["fin.truncation-hidden"]
        self.assertEqual(case["summary"],
                         "a FIN anywhere in bytes 2 to 7 of reply 2 is taken for success")
        self.assertRegex("\n".join(case["evidence"]), r'the cut: "6\\nb?a?n?a?n?" \| "b?a?n?a?n?a"')

    def check_an_upstream_on_ipv6(self, _):
        with server(host="::1") as upstream:
            report = sweep(upstream, "--fault=fin", "--at=2:4", *client("short"))
        self.assert_failures(report, "fin.truncation-hidden")
        self.assertIn(f"'{upstream}'", report.cases["fin.truncation-hidden"]["replay"])

    def check_a_retry_that_repeats_its_output(self, _):
        report = swept("retry-repeats", "--fault=reset", "--at=2:1:4")
        self.assert_failures(report, "reset.truncation-hidden.extra")
        self.assertIn("on connection 2", report.cases["reset.truncation-hidden.extra"]["summary"])

    def check_a_retry_that_reports_itself_on_stdout(self, _):
        report = swept("each-resumes-logs", "--fault=reset", "--at=2:1")
        case = report.cases["reset.truncation-hidden.extra"]
        self.assertIn("a retry that leaves extra output", case["summary"])
        self.assertIn('line 2 is "retrying", and in a healthy run "b = banana"', case["evidence"])
        self.assertIn("the program opened 1 more connection after the fault", case["evidence"])

    def check_a_retry_that_counts_twice(self, _):
        case = swept("counts-resumes", "--fault=reset", "--at=2:1").cases[
            "reset.truncation-hidden.altered"]
        self.assertIn("a retry that gives other values", case["summary"])
        self.assertIn('line 1 is "1 3", and in a healthy run "1 2"', case["evidence"])

    def check_a_read_with_no_timeout(self, _):
        report = swept("no-timeout", "--points=2")
        self.assert_failures(report, "stall.deadline-missed")
        self.assertEqual(report.cases["stall.deadline-missed"]["stdout"], "")

    def check_a_timeout_that_is_far_too_late(self, _):
        report = swept("slow-timeout", "--fault=stall", "--at=1:0", "--timeout=100ms",
                       "--patience=20s")
        self.assert_failures(report, "stall.deadline-missed.slow")

    def check_a_late_reply_that_is_taken_for_the_next(self, _):
        report = swept("each-reuses", "--fault=late-reply", "--at=1:0", "--timeout=2s")
        self.assert_failures(report, "late-reply.truncation-hidden.stale")
        self.assertIn("b = apple", report.cases["late-reply.truncation-hidden.stale"]["stdout"])

    def check_that_failing_in_the_end_does_not_excuse_it(self, _):
        report = swept("each-reuses-and-fails", "--fault=late-reply", "--at=1:0", "--timeout=2s")
        self.assert_failures(report, "late-reply.truncation-hidden.stale")

    def check_a_new_connection_after_a_timeout_is_fine(self, _):
        report = swept("each-reconnects", "--fault=late-reply", "--points=2")
        self.assertIn("late-reply", report.passes)

    def check_a_blocked_write(self, _):
        report = swept("upload-blocks", "--fault=stop-reading", "--at=1:0", "--timeout=2s",
                       more=[2_000_000])
        self.assert_failures(report, "stop-reading.write-blocked")

    def check_a_write_with_a_timeout(self, _):
        report = swept("upload", "--fault=stop-reading", "--points=8", "--jobs=1", "--timeout=3s",
                       more=[2_000_000])
        self.assert_failures(report)
        self.assertEqual(report.cases["stop-reading"]["points"], 2)

    def check_an_upload_that_fits_into_the_buffers_is_no_pass(self, _):
        report = swept("upload", "--fault=stop-reading", "--fault=fin", "--at=1:0", more=[100_000])
        self.assertIn("no write blocked", report.cases["stop-reading"]["reason"])

    def check_a_spin(self, _):
        report = swept("spins", "--fault=fin", "--at=1:1", "--patience=1s")
        self.assert_failures(report, "fin.spinning")

    def check_a_program_that_reads_the_fin_and_then_blocks(self, _):
        report = swept("sleeps", "--fault=fin", "--at=1:4", "--patience=1s")
        self.assert_failures(report, "fin.stuck-after-wake")

    def check_a_crash(self, _):
        self.assert_failures(swept("crashes", "--fault=reset", "--at=1:1"), "reset.crashed")

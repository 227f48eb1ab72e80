"""The Windows build of rouse-repro sweeps a Winsock client, both under Wine."""

import test_relay
from support import REPRO, Case, server, sweep


def swept(kind, *options):
    with server() as upstream:
        return sweep(upstream, "--jobs=4", "--timeout=2s", *options, "--",
                     REPRO.with_name("sweep_windows_client.exe"), "{port}", "{timeout_ms}", kind)


class Windows(Case):
    def check_the_correct_client_passes(self, _):
        report = swept("correct", "--points=3")
        self.assertEqual(report.passes, set(report.cases) - {"stop-reading"}, report.text)

    def check_a_short_value_is_found(self, _):
        report = swept("faulty", "--fault=fin")
        self.assertEqual(report.spans("fin.truncation-hidden"), [(1, 2, 7)])

    def check_a_hang_is_found(self, _):
        self.assert_failures(swept("faulty", "--fault=stall", "--at=1:4"), "stall.deadline-missed")

    check_a_half_close = test_relay.Relay.check_the_reply_comes_after_a_half_close
    check_a_reset = test_relay.Relay.check_the_programs_reset_stays_a_reset

"""Drives real gdb with rouse-gdb.py: test_gdb.py SCRIPT SUBJECT"""

import pathlib
import re
import resource
import signal
import subprocess
import sys
import tempfile
import time
import unittest

SCRIPT, SUBJECT = sys.argv.pop(1), sys.argv.pop(1)
TREE = r"""\[1\] main on thread 0: rouse_scope_close for (\S+) s
  scope
    \[2\] reader on thread 1: rouse_read for \S+ s, (\S+) s left
      scope, \S+ s left
    \[3\] hog on thread 2: running, cancelled
      scope, cancelled
        \[4\] fresh on thread 2: ready, cancelled
    \[5\] a task \(nameless_sleeper\) on thread 0: rouse_sleep for \S+ s, 1\d\d\d\.\d+ s left
      shield, 1\d\d\d\.\d+ s left
    \[6\] odd \\x1b\[2J name on thread 0: rouse_sleep for \S+ s
"""
COMMANDS = ["thread 2", "up", "backtrace", "info registers", "rouse tasks", "rouse backtrace",
            "rouse backtrace reader", "rouse backtrace nameless*", "rouse backtrace 4",
            "rouse backtrace nobody", "backtrace ", "info registers "]


def gdb(arguments, commands):
    """The output of each command."""
    words = ["gdb", "-nx", "-batch", "-iex", "set debuginfod enabled off", "-x", SCRIPT]
    for command in commands:
        words += ["-ex", r"echo ====\n", "-ex", command]
    done = subprocess.run([*words, *map(str, arguments)], stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT, text=True, timeout=100)
    assert "Python Exception" not in done.stdout, done.stdout
    return dict(zip(commands, done.stdout.split("====\n")[1:], strict=True))


class Gdb(unittest.TestCase):
    def setUp(self):
        self.folder = pathlib.Path(self.enterContext(tempfile.TemporaryDirectory()))

    def start(self, program=SUBJECT, *arguments, **options):
        self.started = time.monotonic()
        process = self.enterContext(
            subprocess.Popen([program, *arguments], stdout=subprocess.PIPE, text=True, **options))
        self.addCleanup(process.kill)
        self.assertEqual(process.stdout.readline(), "ready\n")
        return process

    def check(self, output, process):
        """Returns for how long the first task has waited."""
        tree = re.match(TREE, output["rouse tasks"])
        self.assertTrue(tree, output["rouse tasks"])
        waited, left = map(float, tree.groups())
        age = time.monotonic() - self.started
        self.assertTrue(0.05 <= waited <= age and 1000 - age <= left < 1000, tree.group())

        reader = output["rouse backtrace reader"]
        self.assertRegex(reader, r"(?s)^\[2\] reader .*\n#0 .* in rouse_read \(\).* in read_reply "
                         r".*subject\.c:\d+\n.*greeting = \"hello, gdb.* in reader ")
        self.assertIn(f"kept_in_a_register = {process.pid}\n", reader)
        self.assertNotRegex(reader, r"epoll|\?\?|corrupt|\[3\]")
        self.assertIn(" in nameless_sleeper ", output["rouse backtrace nameless*"])
        self.assertRegex(output["rouse backtrace 4"], r"^\[4\] fresh .*\nIt has not started\.\n")
        self.assertIn('No task is named "nobody"', output["rouse backtrace nobody"])
        everything = output["rouse backtrace"]
        self.assertEqual(re.findall(r"(?m)^\[(\d)\]", everything), list("123456"))
        self.assertIn(reader.partition("\n")[2], everything)
        self.assertRegex(everything, r"(?s)\[3\] hog .*gdb's thread \d.*hog_local = 77.*\[4\]")

        # The thread and the frame that were selected still are, and hold what they held.
        for command in "backtrace", "info registers":
            self.assertTrue(output[command + " "].startswith(output[command]), output[command + " "])
        return waited

    def test_a_live_process_and_its_core_file(self):
        process, core = self.start(), self.folder / "core"
        # With these settings gdb refuses any write to the program.
        read_only = ["set may-write-memory off", "set may-write-registers off"]
        live = gdb([SUBJECT, "-p", process.pid], [*read_only, f"rouse gcore {core}", *COMMANDS])
        waited = self.check(live, process)
        self.assertIsNone(process.poll())
        process.kill()
        self.assertLessEqual(self.check(gdb([SUBJECT, core], COMMANDS), process), waited + 0.1)

    def test_a_core_file_from_the_kernel(self):
        pattern = pathlib.Path("/proc/sys/kernel/core_pattern").read_text()
        limit = resource.getrlimit(resource.RLIMIT_CORE)[1]
        if re.search(r"^[|@]|/", pattern) or limit != resource.RLIM_INFINITY:
            self.skipTest("this machine limits core files, or sends them elsewhere")
        process = self.start(cwd=self.folder)
        resource.prlimit(process.pid, resource.RLIMIT_CORE, (limit, limit))
        process.send_signal(signal.SIGABRT)
        process.wait()
        self.check(gdb([SUBJECT, *self.folder.iterdir()], COMMANDS), process)

    def test_a_core_file_from_plain_gcore_is_whole_or_is_said_not_to_be(self):
        core = self.folder / "core"
        gdb([SUBJECT, "-p", self.start().pid], [f"gcore {core}"])
        self.assertRegex(gdb([SUBJECT, core], ["rouse tasks"])["rouse tasks"],
                         f'{TREE}|write another with "rouse gcore FILE"')

    def test_a_program_with_no_symbols_at_all(self):
        bare = self.folder / "bare"
        subprocess.run(["strip", "-o", bare, SUBJECT], check=True)
        output = gdb([bare, "-p", self.start(bare).pid], ["rouse tasks", "rouse backtrace reader"])
        self.assertRegex(output["rouse tasks"], TREE.replace(r" \(nameless_sleeper\)", ""))
        self.assertIn("#3 ", output["rouse backtrace reader"])

    def test_nothing_to_show(self):
        output = gdb([SUBJECT], ["rouse tasks", "break main", "run", "rouse backtrace"])
        self.assertIn("no process and no core file", output["rouse tasks"])
        self.assertIn("not inside rouse_run", output["rouse backtrace"])
        self.assertIn("has no rouse in it", gdb(["true"], ["starti", "rouse tasks"])["rouse tasks"])

    def test_what_the_library_prints_by_itself(self):
        process = self.start(SUBJECT, "report", stdin=subprocess.PIPE, stderr=subprocess.PIPE)
        while "hog on" not in (line := process.stderr.readline()):
            self.assertTrue(line)
        self.assertRegex(line, r"^rouse: watchdog: hog on thread 2: running for \d+\.\d{3} s; it holds")
        process.stdin.close()
        dump = process.stderr.read()
        self.assertEqual(process.wait(), 0)
        self.assertRegex(dump, r"(?m)^    reader on thread 1: rouse_read for \S+ s, 9\d\d\.\d+ s left$")
        self.assertRegex(dump, r"(?m)^    odd \?\[2J name on thread 0: rouse_sleep")
        self.assertRegex(dump, r"(?m)^hog on thread 2: running for")


unittest.main(verbosity=2)

"""Shows that interface.py fails for each kind of break, and lets the interface grow."""
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

HEADER = """
#include <stddef.h>
enum { ROUSE_ONE = 1, ROUSE_TWO };
typedef long rouse_span;
typedef struct rouse_handle rouse_handle;
typedef int (*rouse_callback)(void *arg);
typedef struct {
    char small;
    size_t large;
    int signed_number;
    union { int whole; char letters[4]; } either;
} rouse_settings;
struct rouse_tagged { short first; };
#define ROUSE_LIMIT 64
#define ROUSE_TWICE(n) ((n) * 2)
int rouse_call(rouse_handle *handle);
static inline int rouse_shortcut(int count) { return count; }
"""

# What is replaced, by what, and the fact that must then be named as lost.
BREAKS = [
    ("ROUSE_ONE = 1,", "ROUSE_ONE = 1, ROUSE_BETWEEN,", "ROUSE_TWO = 2"),
    ("typedef long", "typedef int", "typedef rouse_span"),
    ("(void *arg)", "(void *arg, int more)", "typedef rouse_callback"),
    ("size_t large;", "", "large"),
    ("size_t large;", "size_t huge;", "large"),
    ("char small;", "char small; char in_the_padding;", "large"),
    ("int signed_number;", "unsigned signed_number;", "signed_number"),
    ("typedef struct {", "#pragma pack(1)\ntypedef struct {", "large: size_t at 8"),
    ("letters[4]", "letters[3]", "either.letters"),
    ("short first;", "short zeroth, first;", "struct rouse_tagged 01 first"),
    ("LIMIT 64", "LIMIT 65", "ROUSE_LIMIT = 64"),
    ("* 2", "* 3", "ROUSE_TWICE"),
    ("int rouse_call(rouse_handle *handle);", "", "rouse_call"),
    ("(int count)", "(long count)", "inline rouse_shortcut"),
]


class Interface(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        (self.folder / "record").touch()
        self.assertEqual(self.run_on(HEADER, "record"), (0, ""))

    def run_on(self, header, command="check"):
        (self.folder / "a.h").write_text(header)
        done = subprocess.run([sys.executable, Path(__file__).with_name("interface.py"), command,
                               "--include", self.folder, "--record", self.folder / "record"],
                              capture_output=True, text=True)
        return done.returncode, done.stderr

    def expect_loss(self, header, fact, command="check"):
        status, said = self.run_on(header, command)
        self.assertEqual(status, 1)
        self.assertIn("gone or changed", said)
        self.assertIn(fact, said)

    def test_each_break_is_named(self):
        for old, new, fact in BREAKS:
            with self.subTest(old=old, new=new):
                self.expect_loss(HEADER.replace(old, new), fact)

    def test_recording_does_not_hide_a_lost_header(self):
        (self.folder / "b.h").touch()
        self.assertEqual(self.run_on(HEADER, "record"), (0, ""))
        (self.folder / "b.h").unlink()
        self.expect_loss(HEADER, "header b.h", "record")
        self.expect_loss(HEADER, "header b.h")

    def test_growth_at_the_end_needs_only_to_be_recorded(self):
        grown = HEADER.replace("} rouse_settings", "long last; } rouse_settings")
        grown = grown.replace("LIMIT 64", "LIMIT (1 << 6)").replace("*handle", "*renamed")
        status, said = self.run_on(grown)
        self.assertEqual(status, 1)
        self.assertRegex(said, r"record-interface.*\n  field rouse_settings 05 last: long at 24\n$")
        self.assertEqual(self.run_on(grown, "record"), (0, ""))
        self.assertEqual(self.run_on(grown), (0, ""))


if __name__ == "__main__":
    unittest.main()

"""Shows that scripts/layers.py refuses each thing that it is there to refuse."""
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

SCRIPT = Path(__file__).resolve().parents[2] / "scripts/layers.py"

SOUND = {
    "include/rouse.h": '#include "rouse/scope.h"',
    "include/rouse/scope.h": "",
    "platform/thread.h": "",
    "platform/clock.h": "",
    "platform/posix/native.h": "#ifdef __linux__\n#include <unistd.h>\n#endif",
    "core/base/detail.h": '#include <stdio.h>\n/* not\n#include <unistd.h>\n*/\n#include "platform/clock.h"',
    "core/scope/wait.h": '#ifndef ROUSE_WAIT_H /* not _WIN32 */\n#include "core/base/detail.h"\n#endif',
    "core/patterns/job.h": '#include "core/base/detail.h"\n#include "platform/thread.h"',
    "net/tls/session.h": '#include <openssl/ssl.h>\n#include "core/scope/wait.h"',
    "tools/common/text.h": "",
    "repro/run/trial.h": '#include <rouse.h>\n#include "common/text.h"',
}

FAULTS = [
    ({"core/base/a.c": '\n#include "core/scope/wait.h"'}, "a.c:2: core/base may not include core/scope/wait.h"),
    ({"core/base/a.c": '# include "../scope/wait.h"'}, "may not include core/scope/wait.h"),
    ({"platform/posix/a.c": "#include <core/base/detail.h>"}, "platform may not include"),
    ({"core/run/a.c": '#include "net/tls/session.h"'}, "core/run may not include"),
    ({"core/run/a.c": '#include "platform/posix/native.h"'}, "core/run may not include"),
    ({"net/tls/a.c": '#include "core/patterns/job.h"'}, "net/tls may not include"),
    ({"core/patterns/a.c": '#include "core/scope/wait.h"'}, "core/patterns may not include"),
    ({"core/patterns/a.c": '#include "platform/clock.h"'}, "core/patterns may not include"),
    ({"repro/run/a.c": '#include "platform/clock.h"'}, "repro may not include"),
    ({"tools/head/a.c": '#include "run/trial.h"'}, "tools/head may not include"),
    ({"include/rouse/a.h": '#include "core/base/detail.h"'}, "include may not include"),
    ({"net/tls/a.h": '#include "net/tls/b.h"', "net/tls/b.h": '#include "a.h"'}, "include each other"),
    ({"net/socket/a.c": "#include <sys/socket.h>"}, "sys/socket.h is not portable"),
    ({"core/run/a.c": "#include <openssl/ssl.h>"}, "is not portable"),
    ({"core/run/a.c": "#ifdef _WIN32\n#endif"}, "a test of _WIN32"),
    ({"net/tls/a.c": "#if 0\n#elif 1 && \\\n defined(__APPLE__)\n#endif"}, "a.c:2: a test of __APPLE__"),
    ({f"core/sync/{number}.c": "" for number in range(21)}, "core/sync: it has 21 .c files"),
    ({"net/new/a.c": ""}, "not in the tables"),
    ({"net/tls/inner/a.c": ""}, "not in the tables"),
    ({"core/a.c": ""}, "not in the tables"),
]


def check(files):
    with tempfile.TemporaryDirectory() as root:
        for path, text in {**SOUND, **files}.items():
            Path(root, path).parent.mkdir(parents=True, exist_ok=True)
            Path(root, path).write_text(text)
        done = subprocess.run([sys.executable, SCRIPT, root], capture_output=True, text=True)
    return done.returncode, done.stderr


class Layers(unittest.TestCase):
    def test_a_sound_tree_passes(self):
        self.assertEqual(check({f"core/sync/{number}.c": "" for number in range(20)}), (0, ""))

    def test_each_fault_is_named(self):
        for files, message in FAULTS:
            with self.subTest(files=files):
                status, said = check(files)
                self.assertEqual(status, 1)
                self.assertIn(message, said)
                self.assertEqual(said.count("\n"), 1)


if __name__ == "__main__":
    unittest.main()

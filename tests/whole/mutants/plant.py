"""Plants each fault of mutants.py in a copy of the tree, and fails unless a test then fails."""

from __future__ import annotations

import argparse
import contextlib
import fcntl
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path
from typing import Callable, Iterator

from mutants import MUTANTS, Mutant

CHECKOUT = Path(__file__).resolve().parents[3]
COPY = CHECKOUT / "build/mutants/tree"
BUILD = COPY / "build/default"

# Many faults hang a case. The first tries are short cases, so they need not wait the usual minute.
FIRST_TRY_TIMEOUT_SECONDS = 10

# Runs tests on the copy as it stands, and gives the first failure, or None.
Trial = Callable[[Mutant], "str | None"]


class Trouble(Exception):
    """Something other than a test has failed, so there is no verdict."""


def check_list() -> None:
    problems = []
    names = [mutant.name for mutant in MUTANTS]
    for mutant in MUTANTS:
        source = CHECKOUT / mutant.file
        count = source.read_text().count(mutant.old) if source.is_file() else 0
        if count != 1:
            problems.append(f"{mutant.name}: {mutant.file} has this {count} times: {mutant.old}")
        if mutant.old == mutant.new:
            problems.append(f"{mutant.name}: it changes nothing")
        if names.count(mutant.name) > 1:
            problems.append(f"{mutant.name}: the name is taken")
    if problems:
        raise Trouble("\n".join(["tests/whole/mutants/mutants.py is out of date:", *problems]))


def output_of(*command: str, folder: Path) -> str:
    done = subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                          text=True, errors="replace", check=False)
    if done.returncode:
        raise Trouble(f"{' '.join(command)} failed:\n{done.stdout}")
    return done.stdout


def update_copy() -> None:
    """Leaves alone the files that are the same, so that builds stay incremental."""
    listing = output_of("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard",
                        folder=CHECKOUT)
    wanted = {COPY / name: CHECKOUT / name for name in listing.split("\0")
              if (CHECKOUT / name).is_file()}
    for path in list(COPY.rglob("*")):
        if path.is_file() and path not in wanted and BUILD not in path.parents:
            path.unlink()
    for copy, original in wanted.items():
        if not copy.exists() or copy.read_bytes() != original.read_bytes():
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(original, copy)


@contextlib.contextmanager
def planted(mutant: Mutant) -> Iterator[None]:
    source = COPY / mutant.file
    original = source.read_text()
    try:
        source.write_text(original.replace(mutant.old, mutant.new))
        yield
    finally:
        source.write_text(original)


def build(target: str) -> None:
    output_of("cmake", "--build", str(BUILD), "--target", target, folder=COPY)


def end_group(leader: subprocess.Popen[str]) -> None:
    """Gently at first, so that a test can end the children that it put in groups of their own."""
    with contextlib.suppress(ProcessLookupError):
        os.killpg(leader.pid, signal.SIGTERM)
        for _ in range(30):
            time.sleep(0.1)
            leader.poll()
            os.killpg(leader.pid, 0)
        os.killpg(leader.pid, signal.SIGKILL)


def first_failure(command: list[str], settings: dict[str, str], failure: str) -> str | None:
    """Runs the command until a line of its output matches `failure`, and gives that match's group."""
    lines = []
    with subprocess.Popen(command, cwd=COPY, env={**os.environ, **settings}, text=True,
                          errors="replace", stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT, start_new_session=True) as process:
        assert process.stdout
        try:
            for line in process.stdout:
                if match := re.match(failure, line):
                    return match[1]
                lines.append(line)
            if process.wait():
                raise Trouble(f"{' '.join(command)} failed, but no test did:\n{''.join(lines)}")
            return None
        finally:
            end_group(process)


def settings_of(suite: str) -> dict[str, str]:
    """The environment that CTest gives the suite."""
    tests = json.loads(output_of("ctest", "--show-only=json-v1", "-R", f"^{suite}$", folder=BUILD))
    return dict(setting.split("=", 1) for test in tests["tests"] for item in test["properties"]
                if item["name"] == "ENVIRONMENT" for setting in item["value"])


def try_named_cases(mutant: Mutant) -> str | None:
    suite, *words = mutant.first.split()
    build(f"rouse_test_{suite}")
    settings = {**settings_of(suite), "ROUSE_TEST_TIMEOUT": str(FIRST_TRY_TIMEOUT_SECONDS)}
    failure = first_failure([f"{BUILD}/bin/rouse_test_{suite}", *words], settings, r"FAIL  (.*)")
    return failure and f"{suite} {failure}"


def try_every_test(_: Mutant) -> str | None:
    """A test has to fail twice, lest a chance failure among so many pass for a catch."""
    build("all")
    # The check of the list would "catch" every fault.
    command = ["ctest", "--preset", "default", "--stop-on-failure", "--repeat", "until-pass:2",
               "-E", r"^mutants\."]
    return first_failure(command, {}, r"\t *\d+ - (\S+ \((?!Skipped|Disabled).*\))")


def require_pass(trial: Trial, mutant: Mutant) -> None:
    if failure := trial(mutant):
        raise Trouble(f"with no fault planted, this fails: {failure}")


def survivors_of(trial: Trial, mutants: list[Mutant]) -> list[Mutant]:
    survivors = []
    for mutant in mutants:
        with planted(mutant):
            try:
                failure = trial(mutant)
            except Trouble as trouble:
                raise Trouble(f"{mutant.name}: {trouble}") from None
        print(f"caught  {mutant.name}: {failure}" if failure else f"missed  {mutant.name}", flush=True)
        if not failure:
            survivors.append(mutant)
    return survivors


def hunt(mutants: list[Mutant]) -> list[Mutant]:
    update_copy()
    output_of("cmake", "--preset", "default", folder=COPY)
    print("== the unchanged copy", flush=True)
    for mutant in {mutant.first: mutant for mutant in mutants}.values():
        require_pass(try_named_cases, mutant)
    print("== each fault, against the cases that it names", flush=True)
    missed = survivors_of(try_named_cases, mutants)
    if not missed:
        return []
    print("== the unchanged copy and each missed fault, against every test", flush=True)
    require_pass(try_every_test, missed[0])
    return survivors_of(try_every_test, missed)


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev mutants", description=__doc__)
    parser.add_argument("--check", action="store_true", help="only see that every fault applies")
    parser.add_argument("names", nargs="*", metavar="NAME", help="plant only these")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - {mutant.name for mutant in MUTANTS}:
        parser.error(f"no such fault: {' '.join(sorted(unknown))}")
    check_list()
    if arguments.check:
        print(f"mutants: all {len(MUTANTS)} faults apply")
        return 0

    chosen = [mutant for mutant in MUTANTS if mutant.name in arguments.names] or MUTANTS
    COPY.mkdir(parents=True, exist_ok=True)
    with open(COPY.parent / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        survivors = hunt(chosen)
    for mutant in survivors:
        print(f"SURVIVED  {mutant.name}, in {mutant.file}")
    print(f"mutants: {len(chosen) - len(survivors)} of {len(chosen)} caught")
    return 1 if survivors else 0


if __name__ == "__main__":
    # As an exception, so that the tests, which have a session of their own, are ended too.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        sys.exit(main())
    except Trouble as problem:
        sys.exit(f"mutants: {problem}")

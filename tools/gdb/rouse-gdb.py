"""Shows the tasks of a program that uses rouse, in a live process or in a core file.

    (gdb) source PREFIX/share/rouse/rouse-gdb.py
    (gdb) rouse tasks
    (gdb) rouse backtrace [NAME]
    (gdb) rouse gcore FILE

It only reads the program's memory. It needs neither debug information nor symbols in the library,
which describes its own layout in core/run/roster.c.
"""

import bisect
import fnmatch
import os
import re
import struct
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, BinaryIO, Optional

import gdb  # type: ignore
import gdb.unwinder  # type: ignore

SIGNATURE = b"rouse roster #1\0"
FACT_LIMIT, FACT_NAME_SIZE, FACT_SIZE = 48, 28, 32
NEVER = 2**63 - 1
DEEPEST_INDENT = 32
LONGEST_NOTE = 1024
SMALLEST_PAGE = 4096


def read(address: int, size: int) -> bytes:
    return bytes(gdb.selected_inferior().read_memory(address, size))


def read_text(address: int, limit: int) -> str:
    """Reads in small aligned pieces, since the text may end just before the end of its mapping."""
    data = b""
    while b"\0" not in data and len(data) < limit:
        data += read(address + len(data), 16 - (address + len(data)) % 16)
    text = data[:limit].partition(b"\0")[0].decode("utf-8", "backslashreplace")
    # A name may come from a client, and must not be able to steer the terminal.
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def show(line: str) -> None:
    try:
        gdb.write(line + "\n")
    except UnicodeError:
        gdb.write(line.encode("ascii", "backslashreplace").decode() + "\n")


class Library:
    """One copy of rouse in the program, read through its roster."""

    def __init__(self, roster: int) -> None:
        self.big_endian = "big endian" in gdb.execute("show endian", to_string=True)
        self.facts: dict[str, int] = {}
        at = roster + len(SIGNATURE)
        for fact in range(at, at + FACT_LIMIT * FACT_SIZE, FACT_SIZE):
            self.facts[read_text(fact, FACT_NAME_SIZE)] = self.integer(fact + FACT_NAME_SIZE, 4)
        at += FACT_LIMIT * FACT_SIZE
        self.calendar_offset_ns = self.integer(at, 8, signed=True)
        self.runs = at + 8

    def integer(self, address: int, size: int, signed: bool = False) -> int:
        return int.from_bytes(read(address, size), "big" if self.big_endian else "little",
                              signed=signed)

    def number(self, record: int, field: str, size: int) -> int:
        return self.integer(record + self.facts[field], size, signed=True)

    def word(self, record: int, field: str = "") -> int:
        return self.integer(record + (self.facts[field] if field else 0), self.facts["pointer_size"])

    def members(self, head: int, link: str) -> list[int]:
        """The records of a ring. One that was stopped in the middle of a change may not close."""
        links: dict[int, None] = {}
        at = self.word(head)
        while at and at != head and at not in links:
            links[at] = None
            at = self.word(at)
        return [at - self.facts[link] for at in links]


def find_libraries() -> list[Library]:
    if not gdb.selected_inferior().threads():
        raise gdb.GdbError("There is no process and no core file.")
    libraries = []
    sections = gdb.execute("info files", to_string=True)
    for bounds in dict.fromkeys(re.findall(r"(0x\w+) - (0x\w+) is \.data\b(?!\.)", sections)):
        start, end = (int(bound, 16) for bound in bounds)
        try:
            data = read(start, end - start)
        except gdb.MemoryError:
            continue
        libraries += [Library(start + found.start())
                      for found in re.finditer(re.escape(SIGNATURE), data)]
    if not libraries:
        raise gdb.GdbError("This program has no rouse in it, or one that this script does not know.")
    return libraries


def core_file() -> Optional[str]:
    found = re.search(r"core dump file:\s*`(.*?)',", gdb.execute("info files", to_string=True), re.S)
    return found.group(1) if found else None


def present_ns(library: Library, schedulers: list[int]) -> int:
    """The time on the clock of a run. In a core file it stopped when the file was written."""
    if library.number(schedulers[0], "scheduler.virtual_clock", 1):
        return library.number(schedulers[0], "scheduler.virtual_now_ns", 8)
    core = core_file()
    if core and os.path.exists(core):
        now_ns = os.stat(core).st_mtime_ns - library.calendar_offset_ns
    elif core:
        now_ns = 0
    elif "native" in gdb.execute("maintenance print target-stack", to_string=True):
        now_ns = time.monotonic_ns()
    else:
        now_ns = time.time_ns() - library.calendar_offset_ns
    return max(now_ns, *(library.number(each, "scheduler.turn_ns", 8) for each in schedulers))


def seconds(ns: int) -> str:
    return "%d.%03d s" % divmod(max(ns, 0) // 1000000, 1000)


def time_left(library: Library, scope: int, now_ns: int) -> str:
    deadline_ns = library.number(scope, "scope.deadline_ns", 8)
    left = "" if deadline_ns == NEVER else f", {seconds(deadline_ns - now_ns)} left"
    return left + (", cancelled" if library.number(scope, "scope.cause", 4) else "")


@dataclass
class Task:
    library: Library
    address: int
    number: int
    name: str
    is_running: bool

    def stack(self) -> range:
        lowest = self.library.word(self.address, "task.fiber.stack")
        return range(lowest, lowest + self.library.word(self.address, "task.fiber.stack_size"))


@dataclass
class Node:
    depth: int
    line: str
    task: Optional[Task] = None


def function_name(address: int) -> str:
    found = re.match(r"(\S+) in section", gdb.execute(f"info symbol {address}", to_string=True))
    return found.group(1) if found else ""


class Walk:
    """Goes through the trees of every run, and numbers the tasks on the way."""

    def __init__(self) -> None:
        self.task_count = 0
        self.seen: set[int] = set()
        self.function_names: dict[int, str] = {}

    def describe_task(self, library: Library, address: int, depth: int, now_ns: int) -> Node:
        self.task_count += 1
        scheduler = library.word(address, "task.scheduler")
        name = read_text(address + library.facts["task.name"], library.facts["name_size"])
        task = Task(library, address, self.task_count, name,
                    library.word(scheduler, "scheduler.current") == address)
        if not name:
            function = library.word(address, "task.fn")
            if function not in self.function_names:
                self.function_names[function] = function_name(function)
            task.name = self.function_names[function]
            name = f"a task ({task.name})" if task.name else "a task"
        waiter = library.word(address, "task.waiter")
        state = "running" if task.is_running else "ready"
        if waiter and not task.is_running:
            waited_ns = now_ns - library.number(waiter, "waiter.since_ns", 8)
            state = f"{read_text(library.word(waiter, 'waiter.what'), 64)} for {seconds(waited_ns)}"
        note = library.word(address, "task.note")
        note_text = read_text(note, LONGEST_NOTE) if note else ""
        line = (f"[{task.number}] {name} on thread {library.word(scheduler, 'scheduler.index')}: "
                f"{state}{time_left(library, library.word(address, 'task.scope'), now_ns)}")
        return Node(depth, f"{line}; {note_text}" if note_text else line, task)

    @staticmethod
    def contents(library: Library, scope: int) -> list[tuple[str, int]]:
        """A child on another thread lives in a scope of its own there, which is not shown."""
        facts = library.facts
        remote = library.members(scope + facts["scope.remote_children"], "remote_child.at_home")
        tasks = [task for home in [*(each + facts["remote_child.scope"] for each in remote), scope]
                 for task in library.members(home + facts["scope.children"], "task.sibling")]
        return [*(("task", task) for task in tasks), ("scope", library.word(scope, "scope.nested"))]

    def run(self, library: Library, runtime: int) -> Iterator[Node]:
        """It keeps a stack of its own, since scopes may nest deeper than Python's calls."""
        first = library.word(runtime, "runtime.group.schedulers")
        count = library.word(runtime, "runtime.group.count")
        size = library.facts["scheduler_size"]
        now_ns = present_ns(library, list(range(first, first + count * size, size)))
        pending = [("root", runtime + library.facts["runtime.root"], -1)]
        while pending:
            kind, address, depth = pending.pop()
            if not address or address in self.seen:
                continue
            self.seen.add(address)
            try:
                if kind == "task":
                    yield self.describe_task(library, address, depth, now_ns)
                    inside = [("scope", library.word(address, "task.outermost"))]
                else:
                    shield = library.number(address, "scope.kind", 4) == library.facts["shield_kind"]
                    if kind == "scope":
                        yield Node(depth, ("shield" if shield else "scope") +
                                   time_left(library, address, now_ns))
                    inside = self.contents(library, address)
                pending += [(*each, depth + 1) for each in reversed(inside)]
            except gdb.MemoryError:
                yield Node(max(depth, 0), f"(a {kind} at {address:#x} that cannot be read)")
                if kind == "task" and core_file():
                    yield Node(depth, '(if gcore wrote this file, write another with '
                                      '"rouse gcore FILE")')

    def everything(self) -> Iterator[Node]:
        runs = [(library, runtime) for library in find_libraries()
                for runtime in library.members(library.runs, "runtime.on_roster")]
        if not runs:
            raise gdb.GdbError("The program is not inside rouse_run.")
        for number, (library, runtime) in enumerate(runs, 1):
            if len(runs) > 1:
                yield Node(0, f"run {number} of {len(runs)}:")
            yield from self.run(library, runtime)


def saved_registers(task: Task, architecture: str) -> dict[str, int]:
    """What platform/posix/switch.c left at the top of the task's stack, or glibc's swapcontext."""
    library = task.library
    context = library.word(task.address, "task.fiber.context")
    uses_ucontext = library.facts["uses_ucontext"]
    arm_names = [f"x{number}" for number in range(19, 31)]
    places: dict[str, int]
    if "Windows" in gdb.execute("show osabi", to_string=True):
        raise gdb.GdbError("Windows keeps the registers of a fiber to itself.")
    if "x86-64" in architecture and uses_ucontext:
        places = dict(r12=9, r13=10, r14=11, r15=12, rbp=15, rbx=16, rsp=20, rip=21)
    elif "x86-64" in architecture:
        places = dict(r15=0, r14=1, r13=2, r12=3, rbx=4, rbp=5, rip=6)
    elif "aarch64" in architecture and uses_ucontext:
        places = dict(zip(arm_names, range(42, 54)), sp=54, pc=55)
    elif "aarch64" in architecture:
        places = dict(zip(arm_names, range(12)), pc=11)
    else:
        raise gdb.GdbError(f"The stacks of tasks can be read on x86-64 and AArch64, not {architecture}.")
    registers = {name: library.word(context + 8 * place) for name, place in places.items()}
    if "rip" in registers:
        registers["pc"] = registers.pop("rip")
        registers["sp"] = registers.pop("rsp", context + 7 * 8)
    registers.setdefault("sp", context + 20 * 8)
    return registers


@dataclass
class FrameId:
    sp: Any
    pc: Any


class Graft(gdb.unwinder.Unwinder):  # type: ignore
    """Tells gdb that a task is the caller of the thread's innermost frame. gdb then unwinds the task
    as it would any stack, and no register of the program has to be set."""

    def __init__(self) -> None:
        super().__init__("rouse")
        self.registers: dict[str, int] = {}
        self.thread_sp = 0

    def __call__(self, frame: Any) -> Any:
        if not self.registers or int(frame.read_register("sp")) != self.thread_sp:
            return None

        def value(name: str, number: int) -> Any:
            return gdb.Value(number).cast(frame.read_register(name).type)

        # gdb gives up on a stack whose caller lies below its callee.
        below = value("sp", self.registers["sp"] - 16)
        caller = frame.create_unwind_info(FrameId(below, frame.read_register("pc")))
        for name, number in self.registers.items():
            caller.add_saved_register(name, value(name, number))
        return caller


def frames_within(stack: range) -> list[str]:
    """`backtrace full`, of the frames that lie on this stack, numbered from 0."""
    frame, skipped = gdb.newest_frame(), 0
    while frame and int(frame.read_register("sp")) not in stack:
        frame, skipped = frame.older(), skipped + 1
    lines, level = [], -1
    for line in gdb.execute("backtrace full", to_string=True).splitlines():
        head = re.match(r"#(\d+) +(.*)", line)
        if head:
            level = int(head.group(1)) - skipped
            line = f"#{level:<2} {head.group(2)}"
        if level >= 0 and line not in ("No symbol table info available.", "No locals."):
            lines.append(line)
    return lines


def frames_of(task: Task) -> list[str]:
    stack = task.stack()
    # In the middle of a switch, the stack that a thread is on is not that of the current task.
    for thread in gdb.selected_inferior().threads():
        thread.switch()
        if int(gdb.newest_frame().read_register("sp")) in stack:
            return [f"It is on gdb's thread {thread.num}.", *frames_within(stack)]
    registers = saved_registers(task, gdb.newest_frame().architecture().name())
    if registers["sp"] not in stack:
        return ["It has not started."]
    graft.thread_sp = int(gdb.newest_frame().read_register("sp"))
    graft.registers = registers
    try:
        gdb.invalidate_cached_frames()
        return frames_within(stack)
    finally:
        graft.registers = {}
        gdb.invalidate_cached_frames()


def core_segments(core: BinaryIO) -> list[tuple[range, int]]:
    """The addresses that an ELF core file has room for, and where in the file each run lies."""
    header = core.read(64)
    order = "<" if header[5] == 1 else ">"
    is_wide = header[4] == 2
    table, size, count = struct.unpack_from(order + ("32xQ14xHH" if is_wide else "28xI10xHH"), header)
    core.seek(table)
    entries = [struct.unpack_from(order + ("I4xQQ8xQ" if is_wide else "III4xI"), core.read(size))
               for _ in range(count)]
    loadable = 1
    return [(range(address, address + length), offset)
            for kind, offset, address, length in entries if kind == loadable]


def part_in_use(task: Task) -> range:
    """The frames of a task, and its record, which fills the rest of the stack's last page."""
    stack, context = task.stack(), task.library.word(task.address, "task.fiber.context")
    is_parked = not task.is_running and context in stack
    lowest = max(stack.start, context - SMALLEST_PAGE) if is_parked else stack.start
    return range(lowest, (task.address // SMALLEST_PAGE + 1) * SMALLEST_PAGE)


def add_stacks(core: BinaryIO, tasks: list[Task]) -> None:
    """gcore leaves the rest of a mapping empty once a page of it cannot be read. Since Linux 6.13
    that is so for the stacks of tasks, whose guards lie inside their mapping."""
    segments = sorted(core_segments(core), key=lambda segment: segment[0].start)
    starts = [addresses.start for addresses, _ in segments]
    for task in tasks:
        part = part_in_use(task)
        addresses, offset = segments[bisect.bisect_right(starts, part.start) - 1]
        if part.start not in addresses or part.stop > addresses.stop:
            raise gdb.GdbError(f"The core file has no room for the stack of task {task.number}.")
        core.seek(offset + part.start - addresses.start)
        core.write(read(part.start, len(part)))


class Rouse(gdb.Command):  # type: ignore
    """Show the tasks of a program that uses rouse."""

    def __init__(self) -> None:
        super().__init__("rouse", gdb.COMMAND_STACK, prefix=True)


class Tasks(gdb.Command):  # type: ignore
    """Print the tree of scopes and tasks, with what each task waits for and the time left.
Usage: rouse tasks"""

    def __init__(self) -> None:
        super().__init__("rouse tasks", gdb.COMMAND_STACK, gdb.COMPLETE_NONE)

    def invoke(self, argument: str, from_tty: bool) -> None:
        if argument:
            raise gdb.GdbError("Usage: rouse tasks")
        for node in Walk().everything():
            show("  " * min(node.depth, DEEPEST_INDENT) + node.line)
        if core_file():
            show("The times are as of the core file's date of modification.")


class Backtrace(gdb.Command):  # type: ignore
    """Print the stacks of tasks, with their local variables.
Usage: rouse backtrace [NAME]

NAME is a task's name, a pattern with * and ?, or a number from "rouse tasks".
A task with no name goes by that of its function. Without NAME, every task is shown."""

    def __init__(self) -> None:
        super().__init__("rouse backtrace", gdb.COMMAND_STACK, gdb.COMPLETE_NONE)

    def invoke(self, argument: str, from_tty: bool) -> None:
        name = argument[1:-1] if re.fullmatch(r"""(["']).*\1""", argument) else argument
        chosen = [(node.line, task) for node in Walk().everything() if (task := node.task) and
                  (name in ("", task.name, str(task.number)) or fnmatch.fnmatchcase(task.name, name))]
        if not chosen and not name:
            raise gdb.GdbError('No task can be read. "rouse tasks" says more.')
        if not chosen:
            raise gdb.GdbError(f'No task is named "{name}". "rouse tasks" lists them.')
        thread, level = gdb.selected_thread(), gdb.selected_frame().level()
        try:
            for heading, task in chosen:
                for line in [heading, *frames_of(task), ""]:
                    show(line)
        finally:
            thread.switch()
            gdb.execute(f"select-frame {level}")


class Gcore(gdb.Command):  # type: ignore
    """Write a core file that has the stacks of tasks, which gcore alone can miss.
Usage: rouse gcore FILE"""

    def __init__(self) -> None:
        super().__init__("rouse gcore", gdb.COMMAND_FILES, gdb.COMPLETE_FILENAME)

    def invoke(self, argument: str, from_tty: bool) -> None:
        if not argument:
            raise gdb.GdbError("Usage: rouse gcore FILE")
        tasks = [node.task for node in Walk().everything() if node.task]
        path = os.path.expanduser(argument)
        gdb.execute(f"gcore {path}")
        with open(path, "r+b") as core:
            add_stacks(core, tasks)
        show(f"It has the stacks of {len(tasks)} tasks.")


graft = Graft()
gdb.unwinder.register_unwinder(None, graft, replace=True)
Rouse()
Tasks()
Backtrace()
Gcore()

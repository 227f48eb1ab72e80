"""What is compared, how each contestant is run, and the targets."""

import os
import subprocess
import tempfile
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Callable, Optional

import under_wrk
from running import CORES, TIMEOUT_S, Figures, pinned, run

Runner = Callable[[], Figures]

NO_ROOM = 3  # BENCH_NO_ROOM in bench.h


@dataclass(frozen=True)
class Target:
    """A bound on the ratio of rouse's value to a rival's, or, with no rival, on one of its figures."""

    rival: Optional[str]
    bound: float
    at_least: bool = False
    figure: str = "value"


@dataclass(frozen=True)
class Row:
    name: str
    unit: str
    contestants: dict[str, Runner]
    targets: list[Target]
    # Run once, apart from the timed runs, since counting slows a server down.
    counters: Optional[dict[str, Runner]] = None


def echo(programs: Path, server: list[str], connections: int, counted: bool = False) -> Figures:
    """Runs the server on one core and the load on the other."""
    with tempfile.NamedTemporaryFile() as counts:
        counts.truncate(4096)
        shared = {"BENCH_COUNTS": counts.name} if counted else {}
        preload = ["env", f"LD_PRELOAD={programs}/libbench-count.so"] if counted else []
        command = preload + [part.format(connections) for part in server]
        with subprocess.Popen(pinned(CORES[:1], command), stdout=subprocess.PIPE,
                              env={**os.environ, **shared}) as process:
            try:
                assert process.stdout
                port = str(int(process.stdout.readline()))
                figures = run(CORES[1:], f"{programs}/bench-load", port, str(connections),
                              str(process.pid), environment=shared)
                if process.wait(TIMEOUT_S):
                    raise subprocess.CalledProcessError(process.returncode, command)
                del figures["process_cpu_ms"]  # the load's; cpu_ns is the server's
                return figures
            finally:
                process.kill()


def echo_row(programs: Path, connections: int, targets: list[Target]) -> Row:
    native = {name: [f"{programs}/bench-echo-{name}", "{}"] for name in ("rouse", "epoll", "libuv")}
    commands = {**native, "epoll, tasks": [f"{programs}/bench-echo-tasks", "{}"],
                "go": [f"{programs}/bench-go", "echo", "{}", "1"]}
    return Row(
        f"echo, {connections:,} connections", "requests/s",
        {name: partial(echo, programs, server, connections) for name, server in commands.items()},
        [*targets, Target(None, 2.1, figure="system_calls"), Target(None, 0, figure="allocations")],
        {name: partial(echo, programs, server, connections, True) for name, server in native.items()})


def task_row(programs: Path, name: str, unit: str, work: str, count: int, target: Target,
             **floors: Runner) -> Row:
    arguments = (work, str(count), "1")
    return Row(name, unit, {
        "rouse": partial(run, CORES[:1], f"{programs}/bench-tasks", *arguments),
        "go": partial(run, CORES[:1], f"{programs}/bench-go", *arguments),
        **floors,
    }, [target])


def stream_row(programs: Path, name: str, unit: str, rival: str, *arguments: str) -> Row:
    return Row(name, unit, {
        "rouse": partial(run, CORES, f"{programs}/bench-io-rouse", *arguments),
        rival: partial(run, CORES, f"{programs}/bench-io-plain", *arguments),
    }, [Target(rival, 0.95, at_least=True)])


def proxy_row(programs: Path, name: str, path: str, options: list[str], *floors: str) -> Row:
    return Row(f"proxy, {name}", "us of CPU a request", {
        rival: partial(under_wrk.proxy, programs, rival, path, options)
        for rival in ("rouse", "haproxy", *floors)
    }, [Target("haproxy", 0.9)])


def server_row(programs: Path, name: str, path: str, options: list[str]) -> Row:
    return Row(f"HTTP server, {name}", "us of CPU a request", {
        rival: partial(under_wrk.serve, programs, rival, path, options) for rival in ("rouse", "nginx")
    }, [Target("nginx", 1)])


def tls_memory_row(programs: Path, name: str, pem: str, size: int) -> Row:
    return Row(f"memory of an idle TLS connection{name}", "bytes", {
        rival: partial(run, CORES, f"{programs}/bench-io-{program}", work, pem, str(size))
        for rival, program, work in (("rouse", "rouse", "keep"), ("rouse, task", "rouse", "park"),
                                     ("openssl", "plain", "keep"))
    }, [Target("openssl", 1.25)])


def simulation_row(programs: Path, requests: int) -> Row:
    return Row(f"a simulated run of {requests} request{'s' * (requests > 1)}", "us", {
        name: partial(run, CORES[:1], f"{programs}/bench-explore", backend, str(requests))
        for name, backend in (("rouse", "sim"), ("loopback", "epoll"))
    }, [Target("loopback", 1 / 10)])


def all_rows(programs: Path, windows_programs: Path, wine: str, pem: str) -> list[Row]:
    tasks = partial(task_row, programs)
    stream = partial(stream_row, programs)
    compute = (f"{programs}/bench-tasks", "compute", "3000")
    channel_between_threads = partial(run, CORES, f"{programs}/bench-tasks", "channel", "300000", "2")
    return [
        echo_row(programs, 100, [Target("epoll", 0.97, True), Target("libuv", 1, True),
                                 Target("go", 1.3, True)]),
        echo_row(programs, 10_000, [Target("libuv", 1, True)]),
        proxy_row(programs, "100 kept connections", "/small", under_wrk.KEPT, "epoll"),
        proxy_row(programs, "a new connection for each request", "/small", under_wrk.FRESH, "epoll",
                  "epoll, half-close"),
        proxy_row(programs, "replies of 8 MB", "/file", under_wrk.LARGE),
        server_row(programs, "a small reply", "/small", under_wrk.KEPT),
        server_row(programs, "a file of 8 MB", "/file", under_wrk.LARGE),
        Row("1 GiB through a child process", "MB/s", {
            name: partial(run, CORES, f"{programs}/bench-child-{name}")
            for name in ("rouse", "libuv", "pipes")
        }, [Target("libuv", 1, True)]),
        stream("bulk stream", "MB/s", "sockets", "bulk"),
        stream("TLS bulk stream", "MB/s", "openssl", "bulk", pem),
        stream("TLS handshakes", "handshakes/s", "openssl", "handshakes", pem),
        tls_memory_row(programs, "", pem, 1),
        tls_memory_row(programs, " after 1 MiB each way", pem, 1 << 20),
        tasks("yield", "ns", "yield", 4_000_000, Target("go", 1 / 8), **{
            "rouse, unlike": partial(run, CORES[:1], f"{programs}/bench-tasks", "yield-unlike",
                                     "4000000", "1")}),
        tasks("spawn and join, in batches of 100", "ns a task", "spawn", 2_000_000,
              Target("go", 1 / 7)),
        tasks("channel round trip", "ns", "channel", 1_000_000, Target("go", 1 / 4)),
        tasks("open and close a deadline scope", "ns", "deadline", 1_000_000, Target("go", 1 / 8)),
        tasks("cancel and join 10,000 tasks", "ns a task", "cancel", 10_000, Target("go", 1 / 2)),
        tasks("cancel and join 100,000 tasks", "ns a task", "cancel", 100_000, Target("go", 1 / 2)),
        Row("lateness of a deadline", "us", {
            "rouse": partial(run, CORES[:1], f"{programs}/bench-io-rouse", "lateness"),
            "epoll": partial(run, CORES[:1], f"{programs}/bench-io-plain", "lateness"),
            "epoll, slack": partial(run, CORES[:1], f"{programs}/bench-io-plain", "lateness-with-slack"),
            "go": partial(run, CORES[:1], f"{programs}/bench-go", "lateness", "101", "1"),
        }, [Target("epoll", 1.1)]),
        tasks("memory of 200,000 parked tasks", "bytes a task", "memory", 200_000,
              Target(None, 4096 + 256)),
        Row("channel round trip, two threads", "ns", {
            "rouse": channel_between_threads,
            "go, locked": partial(run, CORES, f"{programs}/bench-go", "locked", "20000", "2"),
            "bare": partial(run, CORES, f"{programs}/bench-bare-channel"),
            "cache line": partial(run, CORES, f"{programs}/bench-cache-line"),
        }, [Target("cache line", 4)]),
        Row("spawn on another thread and join", "ns", {
            "rouse": partial(run, CORES, f"{programs}/bench-tasks", "spawn-on", "100000", "2"),
            "channel": channel_between_threads,
        }, [Target("channel", 2), Target(None, 0.001, figure="page_faults")]),
        Row("compute-bound children, two threads", "ms", {
            "rouse": partial(run, CORES, *compute, "2"),
            "one thread": partial(run, CORES, *compute, "1"),
        }, [Target("one thread", 1 / 1.8)]),
        Row("exploring a request and its reply in full", "ms",
            {"rouse": partial(run, CORES[:1], f"{programs}/bench-explore", "explore")},
            [Target(None, 100)]),
        simulation_row(programs, 1),
        simulation_row(programs, 100),
        Row("growth from N to 10 N, worst structure", "times the cost of an item",
            {"rouse": partial(run, CORES, f"{programs}/bench-growth")}, [Target(None, 4)]),
        Row("echo under Wine, 100 connections", "requests/s", {
            name: partial(echo, programs, [wine, f"{windows_programs}/bench-echo-{name}.exe", "{}"], 100)
            for name in ("rouse", "libuv")
        }, [Target("libuv", 1, True)]),
    ]

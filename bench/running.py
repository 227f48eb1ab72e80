"""Running one contestant, on the cores that it is given."""

import json
import os
import resource
import subprocess
from typing import Optional

Figures = dict[str, float]

TIMEOUT_S = 120
CORES = [str(core) for core in sorted(os.sched_getaffinity(0))[-2:]]


def pinned(cores: list[str], command: list[str]) -> list[str]:
    return ["taskset", "-c", ",".join(cores), *command]


def children_cpu_ms() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return (usage.ru_utime + usage.ru_stime) * 1000


def run(cores: list[str], *command: str, environment: Optional[dict[str, str]] = None) -> Figures:
    cpu_before = children_cpu_ms()
    output = subprocess.check_output(pinned(cores, list(command)), timeout=TIMEOUT_S,
                                     env={**os.environ, **(environment or {})})
    figures: Figures = json.loads(output)
    return {**figures, "process_cpu_ms": children_cpu_ms() - cpu_before}

"""Runs the contestants of each row in turn, several rounds over, and reports the medians."""

import argparse
import json
import platform
import resource
import statistics
import subprocess
import sys
from pathlib import Path
from typing import Any

from chart import draw
from rows import NO_ROOM, Row, Target, all_rows
from running import CORES, Figures
from table import insert_table

Record = dict[str, Any]


def summarise(runs: list[Figures]) -> Record:
    values = [run["value"] for run in runs]
    medians = {figure: statistics.median(run[figure] for run in runs) for figure in runs[0]}
    return {**medians, "least": min(values), "most": max(values)}


def compare(ours: list[Figures], theirs: list[Figures]) -> float:
    """The machine can change its speed between rounds, so each round has a ratio of its own."""
    return statistics.median(one["value"] / other["value"] for one, other in zip(ours, theirs))


def judge(target: Target, results: dict[str, Record]) -> Record:
    measured = results[target.rival]["ratio"] if target.rival else results["rouse"][target.figure]
    met = measured >= target.bound if target.at_least else measured <= target.bound
    return {**vars(target), "measured": measured, "met": met}


def measure(row: Row, rounds: int) -> Record:
    names = list(row.contestants)
    runs: dict[str, list[Figures]] = {name: [] for name in names}
    for turn in range(rounds):
        first = turn % len(names)  # so that none always runs after the same rival
        for name in names[first:] + names[:first]:
            runs[name].append(row.contestants[name]())
    results = {name: summarise(runs[name]) for name in names}
    for name in names:
        if not name.startswith("rouse"):
            results[name]["ratio"] = compare(runs["rouse"], runs[name])
    for name, count in (row.counters or {}).items():
        results[name].update(count())
    return {"name": row.name, "unit": row.unit, "results": results,
            "targets": [judge(target, results) for target in row.targets]}


def show(record: Record) -> None:
    print(f"{record['name']} ({record['unit']})")
    for name, result in record["results"].items():
        extras = "".join(f"  {figure} {result[figure]:,.2f}"
                         for figure in ("cpu_ns", "process_cpu_ms", "system_calls", "allocations")
                         if figure in result)
        print(f"  {name:<13}{result['value']:>12,.1f}  "
              f"[{result['least']:,.1f} to {result['most']:,.1f}]{extras}")
        for figure in result:
            if figure.startswith("growth of "):
                print(f"    {figure:<40}{result[figure]:>6.2f}")
    for target in record["targets"]:
        what = f"ratio to {target['rival']}" if target["rival"] else target["figure"]
        print(f"  {'met   ' if target['met'] else 'MISSED'} {what}: {target['measured']:.3f}, "
              f"target {'at least' if target['at_least'] else 'at most'} {target['bound']:.3f}",
              flush=True)


def describe_machine() -> Record:
    models = [line.split(":")[1].strip() for line in Path("/proc/cpuinfo").read_text().splitlines()
              if line.startswith("model name")]
    return {"processor": models[0] if models else platform.machine(),
            "kernel": ".".join(platform.release().split(".")[:2])}


def make_certificate(path: Path) -> str:
    subprocess.run(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
                    "-nodes", "-days", "1", "-subj", "/CN=localhost", "-addext",
                    "subjectAltName=DNS:localhost", "-keyout", str(path), "-out", str(path)],
                   check=True, capture_output=True)
    return str(path)


def main() -> None:
    top = Path(__file__).resolve().parent.parent
    build = top / "build/bench"
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("words", nargs="*", help="only the rows whose name has one of these")
    parser.add_argument("--rounds", type=int, default=7, choices=range(1, 100), metavar="1..99")
    parser.add_argument("--output", type=Path, default=build, metavar="FOLDER",
                        help="where performance.json and .svg go; a performance.md there is updated")
    options = parser.parse_args()
    if len(CORES) < 2:
        sys.exit("bench: this needs two cores")
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))

    rows = all_rows(build / "bin", top / "build/bench-windows/bin", str(top / "scripts/wine"),
                    make_certificate(build / "server.pem"))
    rows = [row for row in rows if any(word in row.name for word in options.words or [""])]
    if not rows:
        sys.exit("bench: no row has any of those words in its name")
    records = []
    for row in rows:
        try:
            records.append(measure(row, options.rounds))
            show(records[-1])
        except subprocess.CalledProcessError as failure:
            if failure.returncode != NO_ROOM:
                raise
            print(f"{row.name}: NOT MEASURED, rouse gave ROUSE_ENOMEM", flush=True)
    figures = [{key: record[key] for key in ("name", "unit", "results")} for record in records]
    report = {"machine": describe_machine(), "rounds": options.rounds, "rows": figures}
    options.output.mkdir(parents=True, exist_ok=True)
    (options.output / "performance.json").write_text(json.dumps(report, indent=1) + "\n")
    (options.output / "performance.svg").write_text(draw(report))
    page = options.output / "performance.md"
    if page.exists():
        page.write_text(insert_table(page.read_text(), report))


if __name__ == "__main__":
    main()

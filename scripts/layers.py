#!/usr/bin/env python3
"""Usage: scripts/layers.py [ROOT]
Checks that includes point down the layers, and that the portable ones know no operating system.
"""
import graphlib
import os
import re
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

# Lowest first. A folder may include the public headers, itself, and the folders before it.
LAYERS = [
    "platform",
    "core/base",
    "core/sched",
    "core/scope",
    "core/threads",
    "core/sync",
    "core/run",
    "net/address",
    "net/stream",
    "net/socket",
    "net/pipe",
    "net/process",
    "net/tls",
    "net/fetch",
    "net/explore",
]
# These stand beside the layers. They may include the public headers, themselves and what is listed,
# which shows that a user could have written them.
ON_PUBLIC_CALLS: dict[str, list[str]] = {
    "include": [],
    "core/patterns": ["core/base/", "platform/thread.h"],
    "examples": [],
    "repro": ["tools/common/"],
    "tools/common": [],
    "tools/head": ["tools/common/"],
}
TOP_FOLDERS = ["include", "platform", "core", "net", "examples", "repro", "tools"]
# Where the build looks for a header, after the folder of the file that includes it.
INCLUDE_PATH = [".", "include", "repro", "tools"]
MOST_SOURCES_IN_A_FOLDER = 20

# The headers of C11, less those whose meaning depends on the system, such as signal.h.
STANDARD_HEADERS = {
    f"{name}.h" for name in """assert ctype errno float inttypes limits math stdalign stdarg stdatomic
    stdbool stddef stdint stdio stdlib stdnoreturn string""".split()}
# Every macro by which a compiler tells the system or the processor has a reserved name, but for these.
SYSTEM_MACRO = re.compile(r"\b(_[_A-Z]\w*|WIN32|WIN64|linux|unix|BSD|TARGET_OS_\w+|ROUSE_HAS_(?:EPOLL|IOCP))\b")

INCLUDE = re.compile(r'\s*#\s*include\s*["<](.+?)[">]')
CONDITION = re.compile(r"\s*#\s*(?:el)?if(?:n?def)?\b(.*)")


def layer_of(path: str) -> str | None:
    for layer in [*LAYERS, *ON_PUBLIC_CALLS]:
        # A folder inside a layer of core or net would be a layer of its own.
        if os.path.dirname(path) == layer or (path.startswith(layer + "/") and not is_portable(path)):
            return layer
    return None


def is_portable(path: str) -> bool:
    return path.startswith(("core/", "net/"))


def may_include(layer: str, header: str) -> bool:
    theirs = layer_of(header)
    if theirs in (layer, "include"):
        return True
    if layer in ON_PUBLIC_CALLS:
        return header.startswith(tuple(ON_PUBLIC_CALLS[layer]))
    if theirs == "platform":
        return os.path.dirname(header) == "platform"  # the seam, and not what lies behind it
    return theirs in LAYERS[:LAYERS.index(layer)]


def lines_of(file: Path) -> Iterator[tuple[int, str]]:
    """Each line with its number, without comments, and joined to those that continue it."""
    text = re.sub(r'"(?:\\.|[^"\\\n])*"|(/\*.*?\*/|//[^\n]*)',
                  lambda found: "\n" * found[0].count("\n") if found[1] else found[0],
                  file.read_text(encoding="utf-8-sig"), flags=re.S)
    number = 1
    for line in re.split(r"(?<!\\)\n", text):
        yield number, line.replace("\\\n", " ")
        number += line.count("\n") + 1


def find_faults(root: Path) -> Iterator[str]:
    paths = {file.relative_to(root).as_posix() for top in TOP_FOLDERS for file in (root / top).rglob("*.[ch]")}
    includes: dict[str, list[str]] = {}
    for path in sorted(paths):
        layer = layer_of(path)
        if not layer:
            yield f"{path}: its folder is not in the tables of scripts/layers.py"
            continue
        for number, line in lines_of(root / path):
            condition, include = CONDITION.match(line), INCLUDE.match(line)
            if condition and is_portable(path) and (macro := SYSTEM_MACRO.search(condition[1])):
                yield f"{path}:{number}: a test of {macro[1]} belongs in platform/"
            if not include:
                continue
            name = include[1]
            places = (os.path.normpath(f"{folder}/{name}") for folder in [os.path.dirname(path), *INCLUDE_PATH])
            if header := next((place for place in places if place in paths), None):
                includes.setdefault(path, []).append(header)
                if not may_include(layer, header):
                    yield f"{path}:{number}: {layer} may not include {header}"
            elif is_portable(path) and name not in STANDARD_HEADERS:
                if not (layer == "net/tls" and name.startswith("openssl/")):
                    yield f"{path}:{number}: {name} is not portable C, so it belongs in platform/"

    for folder, count in Counter(os.path.dirname(path) for path in paths if path.endswith(".c")).items():
        if count > MOST_SOURCES_IN_A_FOLDER and folder != "examples":  # a list, and not a layer
            yield f"{folder}: it has {count} .c files, and a folder may have {MOST_SOURCES_IN_A_FOLDER}"
    try:
        graphlib.TopologicalSorter(includes).prepare()
    except graphlib.CycleError as error:
        yield "these headers include each other: " + " -> ".join(reversed(error.args[1]))


if __name__ == "__main__":
    faults = list(find_faults(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).resolve().parent.parent))
    sys.exit("\n".join(faults) or None)

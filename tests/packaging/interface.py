#!/usr/bin/env python3
"""Keeps the record of the public interface, interface.txt, which has one permanent fact a line.

  check      fails if the headers and the record differ
  record     adds what is new in the headers to the record
  functions  prints the names of the functions that the library must export

A struct's size is not among the facts, so it may grow at its end and in no other way. Offsets and
values are those of a 64-bit Linux machine.
"""
import argparse
import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

HERE = Path(__file__).resolve().parent
# These differ by compiler or by release, so only their names and parameters are permanent.
VARYING_MACROS = re.compile(r"ROUSE_(API|MUST_USE|PRINTF|(BEGIN|END)_DECLS|VERSION_\w+)")

Node = dict[str, Any]


class Fact(NamedTuple):
    text: str
    number: str | None = None  # a C expression whose value ends the line


def output_of(*command: str | Path) -> str:
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    if done.returncode:
        sys.exit(f"interface: {command[0]} failed on the public headers")
    return done.stdout


def type_of(node: Node) -> str:
    """The type as it was written, in a spelling that does not depend on Clang's version."""
    written: str = node["type"]["qualType"]
    written = re.sub(r"[\w:]*\((unnamed|anonymous)[^)]*\)", "{...}", written)
    return written.replace("_Bool", "bool").replace(" [", "[")


def fields(name: str, record: Node, place: str = "", path: str = "") -> Iterator[Fact]:
    """Each field with its number too, since a new one may fit in the padding between two others."""
    nested: Node = {}
    number = 0
    for node in record.get("inner", []):
        if node["kind"] == "RecordDecl":
            nested = node
        if node["kind"] != "FieldDecl":
            continue
        number += 1
        here, member = f"{place}{number:02}", path + node.get("name", "")
        if "name" in node:
            yield Fact(f"field {name} {here} {member}: {type_of(node)} at ",
                       f"offsetof({name}, {member})")
        if "{...}" in type_of(node):
            step = "[0]." if "[" in type_of(node) else "." if "name" in node else ""
            yield from fields(name, nested, here + ".", member + step)


def declarations(tree: Node) -> Iterator[Fact]:
    previous: Node = {}
    for node in tree["inner"]:
        kind, name = node["kind"], node.get("name", "")
        if kind == "EnumDecl":
            yield from (Fact(f"{constant['name']} = ", constant["name"])
                        for constant in node["inner"] if constant.get("name", "").startswith("ROUSE_"))
        elif not name.startswith("rouse_"):
            pass
        elif kind == "RecordDecl":
            yield from fields(f"{node['tagUsed']} {name}", node)
        elif kind == "TypedefDecl":
            yield Fact(f"typedef {name}: {type_of(node)}")
            if previous.get("kind") == "RecordDecl" and not previous.get("name"):
                yield from fields(name, previous)
        elif kind == "FunctionDecl" and node.get("storageClass") == "static":
            yield Fact(f"inline {name}: {type_of(node)}")
        elif kind == "VarDecl":
            yield Fact(f"variable {name}: {type_of(node)}")
        previous = node


def macros(definitions: str) -> Iterator[Fact]:
    for name, parameters, body in re.findall(r"^#define (ROUSE_\w+)(\(.*?\))? ?(.*)", definitions, re.M):
        if name.endswith("_H") and not body:
            continue
        if VARYING_MACROS.fullmatch(name):
            yield Fact(f"macro {name}{parameters}")
        elif parameters or not body or re.search(r'[{".]', body):
            yield Fact(f"macro {name}{parameters}: {''.join(body.split())}")
        else:
            yield Fact(f"macro {name} = ", name)


class Headers:
    def __init__(self, include: Path, work: Path) -> None:
        self.names = sorted(path.relative_to(include).as_posix() for path in include.rglob("*.h"))
        self.flag = f"-I{include}"
        self.work = work
        self.source = work / "headers.c"
        self.source.write_text("".join(f"#include <{name}>\n" for name in self.names))

    def prototypes(self, compiler: str) -> list[str]:
        listing = self.work / "declared"
        output_of(compiler, self.flag, "-fsyntax-only", "-aux-info", listing, self.source)
        return re.findall(r"\*/ extern ([^(]*\brouse_\w+ \(.*)", listing.read_text())

    def evaluate(self, facts: list[Fact]) -> list[str]:
        source, program = self.work / "facts.c", self.work / "facts"
        lines = ['#include "headers.c"', "#include <stddef.h>", "#include <stdio.h>", "int main(void) {"]
        for text, number in facts:
            lines.append(f"fputs({json.dumps(text)}, stdout);")
            lines.append(f'printf(({number}) < 0 ? "%lld\\n" : "%llu\\n", (long long)({number}));'
                         if number else 'puts("");')
        source.write_text("\n".join([*lines, "}\n"]))
        output_of("gcc", self.flag, "-w", "-o", program, source)
        return output_of(program).splitlines()

    def describe(self) -> set[str]:
        tree = output_of("clang", self.flag, "-fsyntax-only", "-Xclang", "-ast-dump=json", self.source)
        facts = [*declarations(json.loads(tree)),
                 *macros(output_of("gcc", self.flag, "-E", "-dM", self.source))]
        return {*self.evaluate(facts), *self.prototypes("gcc"),
                *(f"header {name}" for name in self.names)}


def complain(message: str, lines: set[str]) -> None:
    if lines:
        sys.exit("\n  ".join([f"interface: {message}", *sorted(lines)]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("command", choices=["check", "record", "functions"])
    parser.add_argument("--include", type=Path, default=HERE.parent.parent / "include")
    parser.add_argument("--record", type=Path, default=HERE / "interface.txt")
    parser.add_argument("--compiler", default="gcc", help="the GCC that reads the headers for `functions`")
    arguments = parser.parse_args()

    with tempfile.TemporaryDirectory() as work:
        headers = Headers(arguments.include, Path(work))
        if arguments.command == "functions":
            names = re.findall(r"(\w+) \(.*", "\n".join(headers.prototypes(arguments.compiler)))
            print(*sorted(set(names)), sep="\n")
            return
        current = headers.describe()
    recorded = set(arguments.record.read_text().splitlines()) - {""}
    if arguments.command == "record":
        recorded |= current
        arguments.record.write_text("".join(f"{line}\n" for line in sorted(recorded)), newline="\n")
    complain("public names are permanent, yet these are gone or changed (a line that was in no "
             f"release may be deleted from {arguments.record.name}):", recorded - current)
    complain("run ./dev record-interface to protect these new names:", current - recorded)


if __name__ == "__main__":
    main()

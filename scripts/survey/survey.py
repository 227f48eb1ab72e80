"""Sweeps real clients and writes the table of findings: survey.py ROUSE_REPRO [WORD...]

Words choose the clients whose names hold one of them, and then the docs are left alone."""

import contextlib
import json
import os
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import confirm
import servers
from servers import call

HERE = Path(__file__).resolve().parent
MANUAL = HERE.parent.parent / "docs" / "sweep.md"
TIMEOUT_S = 2  # the shortest that libpq takes for a connect
COLUMNS = {"fin": "A FIN", "reset": "A reset", "stall": "A stall"}


@dataclass
class Client:
    name: str
    server: str
    command: list[str]
    version_command: list[str]
    result: str | None = None


def list_clients(folder: Path) -> list[Client]:
    url = "http://{host}:{port}/page"
    secure_url = "https://{host}:{port}/page"
    authority = str(folder / "nginx" / "certificate.pem")
    curl = ["curl", "-q", "-fsS", "-m", "{timeout_s}"]
    wget = ["wget", "--no-config", "-nv", "-T", "{timeout_s}", "-O", "{dir}/page"]
    database = "host={host} port={port} user=survey dbname=postgres connect_timeout={timeout_s}"
    psql = ["psql", "-X", "-c", "select * from t"]
    python = "/usr/bin/python3"  # the one for which Debian installs Requests
    java = ["java", "-Xshare:auto", "-XX:TieredStopAtLevel=1", "-cp", str(folder)]

    def library(name: str, start: list[str], version_command: list[str]) -> Client:
        return Client(name, "http", [*start, url, "{timeout_s}"], version_command)

    def script(name: str, interpreter: str, file: str, version: list[str] | None = None) -> Client:
        return library(name, [interpreter, str(HERE / "clients" / file)],
                       [interpreter, *(version or ["--version"])])

    return [
        Client("curl", "http", [*curl, url], ["curl", "--version"]),
        Client("curl", "https", [*curl, "--cacert", authority, secure_url], ["curl", "--version"]),
        Client("wget", "http", [*wget, url], ["wget", "--version"], "{dir}/page"),
        Client("wget", "https", [*wget, "--ca-certificate", authority, secure_url],
               ["wget", "--version"], "{dir}/page"),
        Client("git clone", "http",
               ["git", "-c", "http.lowSpeedLimit=1000", "-c", "http.lowSpeedTime={timeout_s}",
                "clone", "-q", "http://{host}:{port}/repository.git", "{dir}/clone"],
               ["git", "--version"], "{dir}/clone/page"),
        Client("redis-cli", "redis",
               ["redis-cli", "-e", "-h", "{host}", "-p", "{port}", "lrange", "fruit", "0", "-1"],
               ["redis-cli", "--version"]),
        Client("psql", "postgres", [*psql, f"{database} sslmode=disable"], ["psql", "--version"]),
        Client("psql", "postgres-tls", [*psql, f"{database} sslmode=require"],
               ["psql", "--version"]),
        script("Python `urlopen().read()`", python, "urlopen_read.py"),
        script("Python `copyfileobj(urlopen())`", python, "urlopen_copy.py"),
        script("Python Requests", python, "requests_get.py",
               ["-c", "import requests; print(requests.__version__)"]),
        script("Node `http.get`", "node", "http_get.js"),
        script("Node `fetch`", "node", "fetch.mjs"),
        library("Go `net/http`", [str(folder / "get")], ["go", "version"]),
        library("Java `HttpURLConnection`", [*java, "UrlConnection"], ["java", "--version"]),
        library("Java `HttpClient`", [*java, "Client"], ["java", "--version"]),
        script("Perl `HTTP::Tiny`", "perl", "http_tiny.pl",
               ["-MHTTP::Tiny", "-e", "print $HTTP::Tiny::VERSION"]),
        script("Ruby `Net::HTTP`", "ruby", "net_http.rb"),
        script("PHP `file_get_contents`", "php", "get_contents.php"),
    ]


def version_of(*command: str | Path) -> str:
    return str(re.findall(r"\d+(?:\.\d+)+", call(*command))[0])


def build_clients(folder: Path) -> None:
    call("go", "build", "-o", folder / "get", HERE / "clients" / "get.go")
    call("javac", "-d", folder, *(HERE / "clients").glob("*.java"))


def publish_repository(folder: Path, www: Path) -> None:
    """As plain files, which git fetches with its "dumb" protocol."""
    call("git", "init", "-q", folder)
    (folder / "page").write_bytes(servers.PAGE)
    call("git", "-C", folder, "add", "page")
    call("git", "-C", folder, "-c", "user.name=survey", "-c", "user.email=survey@localhost",
         "commit", "-qm", "Add a page")
    call("git", "clone", "-q", "--bare", folder, www / "repository.git")
    call("git", "-C", www / "repository.git", "gc", "-q")
    call("git", "-C", www / "repository.git", "update-server-info")


def start_servers(folder: Path, stack: contextlib.ExitStack) -> dict[str, tuple[str, int]]:
    """Gives the title and the port of each."""
    plain, secure = stack.enter_context(servers.nginx(folder / "nginx"))
    publish_repository(folder / "repository", folder / "nginx" / "www")
    database = stack.enter_context(servers.postgres(folder / "postgres"))
    nginx = f"nginx {version_of('/usr/sbin/nginx', '-v')}"
    postgres = f"PostgreSQL {version_of(servers.postgres_programs() / 'postgres', '--version')}"
    return {"http": (nginx, plain), "https": (f"{nginx}, TLS", secure),
            "redis": (f"Redis {version_of('redis-server', '--version')}",
                      stack.enter_context(servers.redis(folder / "redis"))),
            "postgres": (postgres, database), "postgres-tls": (f"{postgres}, TLS", database)}


def sweep(repro: str, client: Client, port: int) -> list[dict[str, Any]]:
    result = ["--result", client.result] if client.result else []
    done = subprocess.run([repro, "sweep", "--upstream", f"{servers.HOST}:{port}", "--format=json",
                           f"--timeout={TIMEOUT_S}s", "--patience=10s", *result, "--",
                           *client.command], stdout=subprocess.PIPE)
    if done.returncode not in (0, 1):
        sys.exit(f"survey: the sweep of {client.name} could not be done")
    return list(json.loads(done.stdout)["cases"])


def confirm_case(client: Client, port: int, case: dict[str, Any], healthy: confirm.Run) -> None:
    """Repeats the middle of the first and of the last span, and exits if either goes otherwise."""
    fault = case["name"].split(".")[0]
    spans = case.get("spans", [])
    if fault not in COLUMNS or case["diagnosis"] not in ("truncation-hidden", "deadline-missed"):
        sys.exit(f"survey: {client.name}: no way to confirm this: {json.dumps(case, indent=1)}")
    for span in spans[:1] + spans[1:][-1:]:
        cut = confirm.Cut(fault, span["connection"], span["turn"],
                          (span["first"] + span["last"]) // 2)
        run = confirm.run(client.command, client.result, port, TIMEOUT_S, cut)
        if not (run.status is None if case["diagnosis"] == "deadline-missed"
                else run.status == 0 and run.result != healthy.result):
            sys.exit(f"survey: {client.name}: not confirmed with {cut}: {case['summary']}")


def describe(client: Client, case: dict[str, Any], healthy: confirm.Run) -> str:
    harm = "hangs" if case["diagnosis"] == "deadline-missed" else "exit 0"
    spans = case["spans"]
    if client.server == "http" and all(span["turn"] == 1 for span in spans):
        parts = ["headers"] * (spans[0]["first"] < healthy.head_size)
        parts += ["body"] * (spans[-1]["last"] >= healthy.head_size)
        return f"**{harm}** in the {' and the '.join(parts)}"
    turns = sorted({span["turn"] for span in spans})
    if turns == [1] and client.server == "redis":
        return f"**{harm}**"
    return f"**{harm}** in repl{'y' if len(turns) == 1 else 'ies'} {', '.join(map(str, turns))}"


def survey(repro: str, client: Client, server: str, port: int) -> str:
    print(f"survey: {client.name}, against {server}", file=sys.stderr)
    healthy = confirm.run(client.command, client.result, port, TIMEOUT_S)
    if healthy.status != 0 or not healthy.result:
        sys.exit(f"survey: {client.name} does not work with no fault")
    cells: dict[str, list[str]] = {fault: [] for fault in COLUMNS}
    for case in sweep(repro, client, port):
        if case["verdict"] == "skip" and case["name"] in COLUMNS:
            sys.exit(f"survey: {client.name}: {case['name']} was skipped: {case['reason']}")
        if case["verdict"] == "fail":
            print(f"    {case['summary']}", file=sys.stderr)
            confirm_case(client, port, case, healthy)
            cells[case["name"].split(".")[0]].append(describe(client, case, healthy))
    findings = ["; ".join(cell) or "sound" for cell in cells.values()]
    return " | ".join([f"| {client.name}", version_of(*client.version_command), server,
                       *findings]) + " |"


def main(repro: str, *words: str) -> None:
    # A proxy of the user's would take the clients' requests away from the relay.
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        del os.environ[name]
    with tempfile.TemporaryDirectory() as path, contextlib.ExitStack() as stack:
        folder = Path(path)
        clients = [client for client in list_clients(folder)
                   if not words or any(word.lower() in client.name.lower() for word in words)]
        if not clients:
            sys.exit("survey: no client has such a name")
        build_clients(folder)
        running = start_servers(folder, stack)
        rows = [survey(repro, client, *running[client.server]) for client in clients]
    heading = f"| Client | Version | Server | {' | '.join(COLUMNS.values())} |"
    table = "\n".join([heading, "| --- " * (3 + len(COLUMNS)) + "|", *rows]) + "\n"
    print(table, end="")
    if not words:
        before, old = MANUAL.read_text().split(heading)
        MANUAL.write_text(before + table + old[old.index("\n\n") + 1:])


if __name__ == "__main__":
    main(*sys.argv[1:])

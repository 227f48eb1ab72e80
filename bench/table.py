"""Writes a report of run.py as a Markdown table, between two marks in a page."""

from typing import Any

START, END = "<!-- table -->\n", "<!-- end of table -->\n"


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def describe_target(target: dict[str, Any]) -> str:
    what = f"of {target['rival']}" if target["rival"] else target["figure"].replace("_", " ")
    text = (f"{number(target['measured'])} {what if what != 'value' else ''}".strip() +
            f" ({'≥' if target['at_least'] else '≤'} {number(target['bound'])})")
    return text if target["met"] else f"**missed: {text}**"


def describe_row(row: dict[str, Any]) -> str:
    medians = "<br>".join(f"{name} {number(result['value'])}"
                          for name, result in row["results"].items())
    targets = "<br>".join(map(describe_target, row["targets"]))
    return f"| {row['name']}, {row['unit']} | {medians} | {targets} |\n"


def insert_table(page: str, report: dict[str, Any]) -> str:
    machine = report["machine"]
    table = (f"Medians of {report['rounds']} rounds on two cores: {machine['processor']},"
             f" Linux {machine['kernel']}.\n\n"
             "| Work | Median | rouse's result (target) |\n| --- | --- | --- |\n" +
             "".join(map(describe_row, report["rows"])))
    return page[:page.index(START)] + START + table + page[page.index(END):]

"""Writes a report of run.py as a Markdown table, between two marks in a page."""

from typing import Any

START, END = "<!-- table -->\n", "<!-- end of table -->\n"


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def describe_row(row: dict[str, Any]) -> str:
    """Contestants whose name begins with "rouse" are ours, and the others are rivals."""
    ours, rivals = [], []
    for name, result in row["results"].items():
        if name.startswith("rouse"):
            variant = name.removeprefix("rouse").removeprefix(", ")
            ours.append(number(result["value"]) + (f" ({variant})" if variant else ""))
        else:
            rivals.append(f"{name} {number(result['value'])} (**{result['ratio']:.2f}**)")
    return f"| {row['name']} | {row['unit']} | {'<br>'.join(ours)} | {'<br>'.join(rivals)} |\n"


def insert_table(page: str, report: dict[str, Any]) -> str:
    machine = report["machine"]
    table = (f"Medians of {report['rounds']} rounds on two cores: {machine['processor']},"
             f" Linux {machine['kernel']}.\n\n"
             "| Work | Unit | rouse | Others, and rouse's figure divided by theirs |\n"
             "| --- | --- | --- | --- |\n" +
             "".join(map(describe_row, report["rows"])))
    return page[:page.index(START)] + START + table + page[page.index(END):]

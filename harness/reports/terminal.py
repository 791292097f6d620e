"""Prints tables. Users' names are shown as they are, never read as markup."""

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from harness.analysis.result_set import ResultSet
from harness.analysis.soak import soak_notes
from harness.reports.tables import Page, TextTable, by_condition, side_by_side, soak_over_time

_PIPED_WIDTH = 200
_GAP = 2


def _console() -> Console:
    width = None if Console().is_terminal else _PIPED_WIDTH
    return Console(highlight=False, markup=False, width=width)


def _fitting_columns(table: TextTable, width: int) -> list[list[int]]:
    """Groups of columns that fit the terminal, each beginning with the first."""
    widths = [
        max(len(row[n]) for row in (table.header, *table.rows) if n < len(row)) + _GAP
        for n in range(len(table.header))
    ]
    groups: list[list[int]] = []
    for column in range(1, len(widths)):
        if not groups or sum(widths[n] for n in (*groups[-1], column)) > width + _GAP:
            groups.append([0])
        groups[-1].append(column)
    return groups


def print_table(table: TextTable) -> None:
    console = _console()
    if table.title:
        console.print(Text(table.title, "bold"))
    # Rows with several labels are a list, and a list is no use cut in two.
    everything = [list(range(len(table.header)))]
    for columns in everything if table.labels > 1 else _fitting_columns(table, console.width):
        shown = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
        for column in columns:
            is_label, header = column < table.labels, Text(table.header[column])
            shown.add_column(header, justify="left" if is_label else "right", overflow="fold")
        for row in table.rows:
            shown.add_row(
                *([Text(row[0], "bold")] if len(row) == 1 else [Text(row[n]) for n in columns])
            )
        console.print(shown)
        console.print()


def print_page(page: Page) -> None:
    if page.lead:
        _console().print("\n".join(page.lead), end="\n\n", soft_wrap=True)
    for table in page.tables:
        print_table(table)
    for sentence in page.conclusions:
        _console().print(sentence, soft_wrap=True)


def print_result(result: ResultSet) -> None:
    if result.networks:
        conditions = by_condition(result)
        if len(conditions.rows) > 1 and result.overall["objects"].any():
            print_table(conditions)
        if (overview := side_by_side(result)).rows:
            print_table(overview)
        if (soaked := soak_over_time(result)).rows:
            print_table(soaked)
    console = _console()
    for note in result.manifest.throttling_notes:
        console.print(Text(note, "red"), soft_wrap=True)
    for note in (*soak_notes(result), *result.manifest.notes):
        console.print(note, soft_wrap=True)
    for name, error in result.broken.items():
        console.print(Text(f"{name} is broken: {error}", "red"), soft_wrap=True)
    console.print(f"Result set: {result.path}", soft_wrap=True)

"""Prints tables. Users' names are shown as they are, never read as markup."""

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from harness.analysis.result_set import ResultSet
from harness.analysis.soak import soak_notes
from harness.reports.overview import (
    detail_tables,
    lead_notes,
    lead_table,
    next_steps,
    weak_slice_notes,
)
from harness.reports.tables import Page, TextTable, soak_over_time

_PIPED_WIDTH, _LIST_WIDTH = 200, 100
_GAP = 2


def _console() -> Console:
    width = None if Console().is_terminal else _PIPED_WIDTH
    return Console(highlight=False, markup=False, width=width)


def _widths(table: TextTable) -> list[int]:
    """Of each column, with the gap that follows it."""
    rows = [table.header, *table.rows]
    return [
        max(len(line) for row in rows if n < len(row) for line in row[n].split("\n")) + _GAP
        for n in range(len(table.header))
    ]


def _fitting_columns(table: TextTable, width: int) -> list[list[int]]:
    """Groups of columns that fit the terminal, each beginning with the first."""
    widths = _widths(table)
    groups: list[list[int]] = []
    for column in range(1, len(widths)):
        if not groups or sum(widths[n] for n in (*groups[-1], column)) > width + _GAP:
            groups.append([0])
        groups[-1].append(column)
    return groups


def print_table(table: TextTable) -> None:
    console = _console()
    if table.title:
        console.print(Text(table.title, "bold"), soft_wrap=True)
    everything = [list(range(len(table.header)))]
    # A list is no use cut in two, so it is packed tighter, and then its names are folded.
    is_list = table.labels > 1 or table.is_list
    if table.is_list:
        console.width = min(console.width, _LIST_WIDTH)
    is_tight = is_list and sum(_widths(table)) > console.width + _GAP
    for columns in everything if is_list else _fitting_columns(table, console.width):
        padding = (0, 0 if is_tight else 1, 0, 0)
        shown = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=padding)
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


def print_result(result: ResultSet, details: bool = False) -> None:
    console = _console()
    if result.networks:
        print_table(lead_table(result))
        tables = [*(detail_tables(result) if details else ()), soak_over_time(result)]
        weak = weak_slice_notes(result) if details or len(result.networks) == 1 else []
        print_page(Page([one for one in tables if one.rows], weak, lead_notes(result)))
    for note in result.manifest.throttling_notes:
        console.print(Text(note, "red"), soft_wrap=True)
    for note in (*result.manifest.reference_notes, *soak_notes(result), *result.manifest.notes):
        console.print(note, soft_wrap=True)
    for name, error in result.broken.items():
        console.print(Text(f"{name} is broken: {error}", "red"), soft_wrap=True)
    console.print(f"Result set: {result.path}", soft_wrap=True)
    for step in next_steps(result) if result.networks else ():
        console.print(step, soft_wrap=True)

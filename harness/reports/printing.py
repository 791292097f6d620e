"""Cuts a table that is too wide for paper into parts, each with the row names."""

from dataclasses import replace

from harness.reports.tables import TextTable

_LETTERS_A_LINE = 130  # on A4 and US Letter, in the print style's type
_GAP = 2
_WIDEST = 22  # longer cells wrap


def printed_parts(table: TextTable) -> list[TextTable]:
    rows = [row for row in (table.header, *table.rows) if len(row) > 1]
    widths = [min(_WIDEST, max(map(len, column))) + _GAP for column in zip(*rows, strict=True)]
    labels, parts = list(range(table.labels)), list[list[int]]()
    for column in range(table.labels, len(widths)):
        if not parts or sum(widths[n] for n in (*parts[-1], column)) > _LETTERS_A_LINE:
            parts.append([*labels])
        parts[-1].append(column)
    return [
        replace(
            table,
            title=table.title + f" (part {number} of {len(parts)})" * (len(parts) > 1),
            header=[table.header[n] for n in columns],
            rows=[[row[n] for n in columns] if len(row) > 1 else row for row in table.rows],
        )
        for number, columns in enumerate(parts, 1)
    ]

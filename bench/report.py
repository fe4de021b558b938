"""Figures from several runs, and their printing."""

import statistics
from collections import defaultdict


def percentile(values: list[float], share: float) -> float:
    return sorted(values)[int((len(values) - 1) * share)]


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.{1 if abs(value) >= 10 else 2}f}"


class Table:
    """A column for each figure, and a row for each thing measured."""

    def __init__(self) -> None:
        self.rows: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))

    def add(self, row: str, figures: dict[str, float]) -> None:
        for column, value in figures.items():
            self.rows[row][column].append(value)

    def compare(self, column: str, base: str, *rows: str) -> None:
        """Adds the ratio of the latest run's figures."""
        for row in rows:
            ratio = self.rows[row][column][-1] / self.rows[base][column][-1]
            self.add(row, {"Ratio": ratio})

    def __str__(self) -> str:
        columns = list(dict.fromkeys(column for row in self.rows.values() for column in row))
        lines = [["", *columns]]
        lines += [[name, *(cell(row.get(c)) for c in columns)] for name, row in self.rows.items()]

        widths = [max(map(len, cells)) for cells in zip(*lines, strict=True)]
        lines.insert(1, ["-" * width for width in widths])
        return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)


def cell(values: list[float] | None) -> str:
    if not values:
        return ""
    low, middle, high = map(number, (min(values), statistics.median(values), max(values)))
    return middle if low == high else f"{middle} ({low}–{high})"

"""One table of figures as text, CSV, Markdown and LaTeX. Names stay plain text in each."""

import math
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from rich.cells import cell_len, set_cell_size

from nightfuse.core.errors import one_line
from nightfuse.core.spreadsheet import csv_text
from nightfuse.metrics.spec import Direction

_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
_LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "*": "{*}"}
_LATEX |= {letter: f"\\{letter}" for letter in "&%$#_{}"}
_LATEX_ARROWS = {Direction.HIGHER: r"\,$\uparrow$", Direction.LOWER: r"\,$\downarrow$"}

_LATEX_MARKS = "Bold is best, and underlined second best."
# Shrinks what is too wide, in a document that loads graphicx; in any other it does nothing.
_LATEX_FIT = (
    r"\providecommand{\resizebox}[3]{#3}",
    r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
)
COLUMN_LETTERS = 50  # that fit across one of a paper's two columns
MOST_DECIMALS = 4

Row = dict[str, float | None]


def _decimals(values: Collection[float]) -> int:
    """Those that suit the largest, or more if the smallest needs them for two digits."""
    sizes = [abs(value) for value in values if value and math.isfinite(value)] or [1]
    usual = MOST_DECIMALS if max(sizes) < 10 else 2 if max(sizes) < 100 else 0
    return max(usual, min(MOST_DECIMALS, 1 - math.floor(math.log10(min(sizes)))))


@dataclass
class Table:
    corner: str  # what the rows are
    rows: list[tuple[str, Row]]
    protocol: str
    note: str = ""
    ranked: dict[str, Direction] = field(default_factory=dict)  # columns whose two best are marked
    counts: dict[str, dict[str, int]] = field(default_factory=dict)  # of the columns that have their own
    intervals: dict[str, dict[str, tuple[float, float]]] = field(default_factory=dict)  # by column, then row
    footnotes: list[str] = field(default_factory=list)
    label: str = "scores"  # by which LaTeX refers to it

    @property
    def columns(self) -> list[str]:
        return list(self.rows[0][1])

    @property
    def caption(self) -> str:
        return f"Protocol {self.protocol}. {self.note}".strip()

    def without(self, names: Collection[str]) -> Table:
        """The rest are ranked among themselves."""
        return replace(self, rows=[row for row in self.rows if row[0] not in names])

    def figure(self, column: str, value: float | None) -> str:
        return "-" if value is None else f"{value:.{self._places[column]}f}"

    def span(self, column: str, interval: tuple[float, float] | None, between: str = "-") -> str:
        """Rounded as the column's figures are, so that none seems to lie outside its interval."""
        return between.join(self.figure(column, end) for end in interval or [None])

    def rank(self, column: str, value: float | None) -> int:
        """1 for the best, 2 for the second best, else 0.

        Figures that read the same share a rank, so a tie for first leaves no second.
        """
        if value is None or column not in self.ranked:
            return 0
        sign = 1 if self.ranked[column] is Direction.HIGHER else -1
        own, *shown = (sign * float(self.figure(column, each)) for each in (value, *self._values(column)))
        place = 1 + sum(each > own for each in shown)
        return place if place <= 2 else 0

    def text(self) -> str:
        return _joined([one_line(self.caption), *self._aligned(), *map(one_line, self._footnotes())])

    def csv(self) -> str:
        """It has no caption, so what that tells of a column follows in more columns."""
        lines = [
            {self.corner: name, "protocol": self.protocol, **row, **self._facts(name)}
            for name, row in self.rows
        ]
        return csv_text([lines[0], *(line.values() for line in lines)])

    def markdown(self) -> str:
        header, *body = self._cells(_for_markdown, ("{}", "**{}**", "*{}*"))
        lines = [
            f"| {' | '.join(cells)} |" for cells in (header, ["---", *["--:"] * (len(header) - 1)], *body)
        ]
        below = _for_markdown(" ".join(self._footnotes()))
        return _joined([_for_markdown(self.caption), "", *lines, *(["", below] if below else [])])

    def latex(self) -> str:
        arrows = _LATEX_ARROWS if Direction.LOWER in self.ranked.values() else None
        cells = self._cells(_for_latex, ("{}", r"\textbf{{{}}}", r"\underline{{{}}}"), arrows)
        header, *body = (" & ".join(line) + r" \\" for line in cells)
        caption = _for_latex(
            " ".join([self.caption, *[_LATEX_MARKS] * bool(self.ranked), *self._footnotes()])
        )
        label = re.sub(r"[^A-Za-z0-9]+", "-", self.label)
        kind = "table*" if max(map(cell_len, self._aligned())) > COLUMN_LETTERS else "table"
        return _joined(
            [
                rf"\begin{{{kind}}}\centering\caption{{{caption}}}\label{{tab:{label}}}",
                *_LATEX_FIT,
                rf"\begin{{tabular}}{{l{'r' * (len(cells[0]) - 1)}}}",
                *(r"\hline", header, r"\hline", *body, r"\hline"),
                r"\end{tabular}}",
                rf"\end{{{kind}}}",
            ]
        )

    @cached_property
    def _places(self) -> dict[str, int]:
        return {column: _decimals(self._values(column)) for column in self.columns}

    def _values(self, column: str) -> list[float]:
        return [value for _, row in self.rows if (value := row[column]) is not None]

    def _aligned(self) -> list[str]:
        lines = self._cells(str, ("{}",) * 3)
        widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
        return [
            "  ".join([set_cell_size(name, widths[0]), *map(str.rjust, cells, widths[1:], strict=True)])
            for name, *cells in lines
        ]

    def _cells(
        self,
        escape: Callable[[str], str],
        marks: tuple[str, ...],
        arrows: Mapping[Direction, str] | None = None,
    ) -> list[list[str]]:
        columns = [[self.corner, *(escape(one_line(name)) for name, _ in self.rows)]]
        for column in self.columns:
            arrow = arrows[self.ranked[column]] if arrows and column in self.ranked else ""
            values = [row[column] for _, row in self.rows]
            figures = (marks[self.rank(column, value)].format(self.figure(column, value)) for value in values)
            columns.append([escape(column) + arrow, *figures])
            if known := self.intervals.get(column):
                spans = (self.span(column, known.get(name)) for name, _ in self.rows)
                columns.append([escape(f"{column} 95%"), *spans])
        return [list(line) for line in zip(*columns, strict=True)]

    def _facts(self, name: str) -> dict[str, object]:
        facts: dict[str, object] = {}
        for column, counts in self.counts.items():
            known: dict[str, object] = {"better": self.ranked[column].value, **counts}
            if column in self.intervals:
                known["low"], known["high"] = self.intervals[column].get(name, (None, None))
            facts |= {f"{column} {key}": value for key, value in known.items()}
        return facts

    def _footnotes(self) -> list[str]:
        meaning = "95% marks a bootstrap interval over the pairs."
        return [*self.footnotes, *[meaning] * any(self.intervals.values())]


def _joined(lines: list[str]) -> str:
    return "".join(f"{line}\n" for line in lines)


def _for_markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~$]", r"\\\g<0>", one_line(text))


def _for_latex(text: str) -> str:
    return one_line(text).translate(str.maketrans(_LATEX))


FORMATS = {".csv": Table.csv, ".md": Table.markdown, ".tex": Table.latex}

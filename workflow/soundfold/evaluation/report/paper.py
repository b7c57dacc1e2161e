"""The main table as Markdown and LaTeX."""

import math
import re

from soundfold.evaluation.report.scores import Scores, Value, title

LATEX = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
}


def shown(value: float) -> str:
    """A score for a table, or a dash for none."""
    return "–" if math.isnan(value) else f"{value:,.3f}" if abs(value) < 10 else f"{value:,.1f}"


def markdown(scores: Scores, caption: str) -> str:
    """The main table in Markdown."""

    def escaped(text: str) -> str:
        return re.sub(r"[\\`*_\[\]<>|$&~#]", r"\\\g<0>", text)

    header, *rows = _cells(scores)
    lines = [
        map(escaped, header),
        ["---"] + ["--:"] * (len(header) - 1),
        *([escaped(row[0]), *row[1:]] for row in rows),
    ]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines) + f"\n{escaped(caption)}\n"


def latex(scores: Scores, caption: str) -> str:
    """Metrics run down the page, as there are more of them than fit across it. Needs booktabs."""

    def escaped(text: str) -> str:
        return re.sub(r"[\\~^<>|&%$#_{}]", lambda mark: LATEX.get(mark[0], f"\\{mark[0]}"), text).replace("–", "--")

    table = _cells(scores)
    header, *rows = table if len(table) > len(table[0]) else zip(*table, strict=True)
    head, *body = (" & ".join(map(escaped, row)) + r" \\" for row in (header, *rows))
    lines = [
        r"\begin{table}",
        r"\centering",
        rf"\caption{{{escaped(caption)}}}",
        rf"\begin{{tabular}}{{l{'r' * (len(header) - 1)}}}",
    ]
    return "\n".join(
        [*lines, r"\toprule", head, r"\midrule", *body, r"\bottomrule", r"\end{tabular}", r"\end{table}", ""]
    )


def _cells(scores: Scores) -> list[list[str]]:
    def cell(value: Value) -> str:
        return shown(value.value) + (f" ({shown(value.low)}–{shown(value.high)})" if value.has_interval else "")

    rows = [
        [system, *(cell(scores.overall[system].get(metric, Value(math.nan))) for metric in scores.metrics)]
        for system in scores.ranked
    ]
    return [["System", *map(title, scores.metrics)], *rows]

"""Comparisons as HTML: a card for a claim, and for a table the paper's own grid."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from html import escape

from quetelet.publishing.scorecard.published import EVIDENCE, VERDICTS
from quetelet.publishing.scorecard.rules import Comparison

# The comparisons that share a key: one claim, or the cells of one table.
Group = Sequence[Comparison]

_MARKS = {"agrees": "✓", "differs": "≠", "inconclusive": "?", "untested": "–"}
_EVIDENCE = {
    "exact": "the paper's own simulation, arithmetic or source",
    "substitute": "substitute data",
    "simulated": "simulated data, which test only our code",
    "none": "no data that could test the claim",
}


def _anchor(group: Group) -> str:
    """Return the HTML id of a group's block."""
    return f"{group[0].result.paper}-{group[0].result.key}"


def placed(group: Group, page: str) -> list[Comparison]:
    """Give a group the address of its block, on the page of that name."""
    return [replace(item, page=f"{page}.html#{_anchor(group)}") for item in group]


def block(group: Group, *, folded: bool = False) -> str:
    """Render one claim or one table. A ``folded`` table opens on a click."""
    first = group[0].result
    link = f' <a href="{escape(group[0].page)}">See the calculation</a>' if group[0].page else ""
    heading = f"{badges(group)} <strong>{escape(first.location)}.</strong> {escape(first.claim)}"
    evidence = f"Evidence: {_EVIDENCE[first.evidence]}."
    opening = f'class="comparison" id="{escape(_anchor(group))}"'
    if not first.row:
        item = group[0]
        values = {"Paper": first.published, "Claimed": item.rule, "Ours": item.shown}
        values["Tolerance"] = _tolerance(item)
        facts = "".join(f"{name}: <b>{escape(text)}</b>. " for name, text in values.items() if text)
        body = f"<p>{heading}</p><p>{facts}{escape(item.note)}</p>"
        body += f"<p><small>{evidence}{link}</small></p>"
        return f"<div {opening} {_filters(item)}>{body}</div>"
    key = (
        "In each cell the paper's value comes first, and ours is in bold. "
        if group[0].shown
        else ""
    )
    body = f"{_grid(group)}{_notes(group)}<p><small>{key}{evidence}{link}</small></p>"
    if folded or not group[0].shown:
        return f"<details {opening}><summary>{heading}</summary>{body}</details>"
    return f"<div {opening}><p>{heading}</p>{body}</div>"


def badges(group: Group) -> str:
    """Render a claim's verdict, or the counts of a table's."""
    return tally(group) if group[0].result.row else _badge(group[0].verdict, group[0].verdict)


def tally(items: Iterable[Comparison]) -> str:
    """Render how many comparisons had each verdict."""
    counts = Counter(item.verdict for item in items)
    return " ".join(_badge(v, _counted(v, counts[v])) for v in VERDICTS if counts[v])


def summary(groups: Iterable[Group]) -> str:
    """Render a line for each group, linked to its block on the same page."""
    lines = "".join(
        f'<li>{badges(group)} <a href="#{escape(_anchor(group))}">'
        f"{escape(group[0].result.location)}</a>. {escape(group[0].result.claim)}</li>"
        for group in groups
    )
    return f'<ul class="comparisons">{lines}</ul>'


def plain(groups: Iterable[Group]) -> str:
    """Render the same lines as text."""
    return "\n".join(
        f"{group[0].result.location}. {group[0].result.claim} "
        f"[{', '.join(_counted(v, n) for v, n in Counter(c.verdict for c in group).items())}]"
        for group in groups
    )


def filters(topics: dict[str, str]) -> str:
    """Render the controls of the scorecard page."""
    menus = {
        "paper": topics,
        "evidence": {name: name for name in EVIDENCE},
        "verdict": {name: name for name in VERDICTS},
    }
    controls = "".join(
        f'<label>{name.title()} <select name="{name}"><option value="">all</option>'
        + "".join(f'<option value="{key}">{escape(text)}</option>' for key, text in choices.items())
        + "</select></label>"
        for name, choices in menus.items()
    )
    search = '<label>Words <input type="search" name="words"></label>'
    return f'<form class="scorecard-filters">{controls}{search}<output></output></form>'


def _badge(verdict: str, text: str) -> str:
    return f'<span class="verdict {verdict}">{_MARKS[verdict]} {text}</span>'


def _counted(verdict: str, count: int) -> str:
    return f"{count:,} {verdict if count == 1 else verdict.removesuffix('s')}"


def _tolerance(item: Comparison) -> str:
    return "" if item.tolerance is None else f"±{item.tolerance:.2g}"


def _filters(item: Comparison) -> str:
    values = {"paper": item.result.paper, "evidence": item.result.evidence, "verdict": item.verdict}
    return " ".join(f'data-{name}="{value}"' for name, value in values.items())


def _grid(group: Group) -> str:
    cells = {(item.result.row, item.result.column): item for item in group}
    rows, columns = (list(dict.fromkeys(labels)) for labels in zip(*cells, strict=True))
    head = "".join(f'<th scope="col">{escape(column or "Value")}</th>' for column in columns)
    body = "".join(
        f'<tr><th scope="row">{escape(row)}</th>'
        + "".join(_cell(cells.get((row, column))) for column in columns)
        + "</tr>"
        for row in rows
    )
    table = f"<table><thead><tr><td></td>{head}</tr></thead><tbody>{body}</tbody></table>"
    return f'<div class="grid" tabindex="0">{table}</div>'


def _cell(item: Comparison | None) -> str:
    if item is None:
        return "<td></td>"
    mark = "≠ " if item.verdict == "differs" else ""
    ours = f"<br><b>{mark}{escape(item.shown)}</b>" if item.shown else ""
    title = f' title="Tolerance {_tolerance(item)}"' if item.tolerance else ""
    return f"<td {_filters(item)}{title}>{escape(item.result.published or '–')}{ours}</td>"


def _notes(group: Group) -> str:
    """List each distinct note once, with the cells it is about if it is not about all."""
    cells: dict[str, list[str]] = {}
    for item in group:
        cells.setdefault(item.note, []).append(item.result.cell)
    few = min(len(group), 5)
    return "".join(
        f"<p>{escape('; '.join(labels) + ': ' + note if len(labels) < few else note)}</p>"
        for note, labels in cells.items()
        if note
    )

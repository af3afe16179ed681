"""How a chapter sets its results against a paper's."""

import math
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from quetelet.core.errors import QueteletError, suggest
from quetelet.publishing.output import SCORECARD_TYPE, show
from quetelet.publishing.scorecard import published, render
from quetelet.publishing.scorecard.published import Result
from quetelet.publishing.scorecard.rules import Comparison, judge_conclusion, judge_number


class Scorecard:
    """One chapter's comparisons with one paper. Each method shows its comparison and records it.

    A ``key`` names a result in ``data/published/<paper>.csv``. Where it names a table, give a
    data frame with the same row and column labels (or a Series, for a table of one column).
    A ``note`` adds to the one in that file; use it for explanations that quote our numbers.
    """

    def __init__(self, paper: str, folder: Path = published.PUBLISHED) -> None:
        self._results = published.by_key(published.results(paper, folder))
        self._made: dict[str, list[Comparison]] = {}

    def published(self, key: str) -> Any:
        """Return the paper's number, or its table as a data frame, for use in a calculation."""
        cells = self._find(key)
        if not cells[0].row:
            return cells[0].number
        table: dict[str, dict[str, float | None]] = {}
        for cell in cells:
            table.setdefault(cell.column, {})[cell.row] = cell.number
        frame = pd.DataFrame(table, index=list(dict.fromkeys(cell.row for cell in cells)))
        return frame if cells[0].column else frame[""].rename(key)

    def exact(self, key: str, ours: Any, *, mc_error: Any = 0.0, note: str = "") -> None:
        """Compare numbers from the paper's own arithmetic or, with ``mc_error``, its simulation."""
        made = []
        for result in self._find(key, "exact"):
            if result.number is None:
                raise QueteletError(f"{result.name} is a statement. Judge it with conclusion().")
            value, error = _lookup(ours, result), _lookup(mc_error, result)
            verdict, tolerance = judge_number(result, value, error)
            shown = _like(value, result, extra=int(verdict == "differs" or not result.row))
            made.append(Comparison(result, verdict, value, shown, tolerance, _note(result, note)))
        self._record(made)

    def conclusion(
        self,
        key: str,
        ours: Any,
        *,
        above: float = -math.inf,
        below: float = math.inf,
        note: str = "",
    ) -> None:
        """Judge the claim that a quantity lies ``above`` one bound, ``below`` another, or both.

        ``ours`` has an ``estimate``, ``lower`` and ``upper``: one estimate, or a table of them if
        the claim is about them all. A plain number is for the paper's own arithmetic, or a count
        of what happened, which has no sampling error.
        """
        (result,) = self._find(key, "exact", "substitute")
        if math.isinf(above) and math.isinf(below):
            raise QueteletError(
                f"{result.name} cannot fail. State the claim with above= or below=."
            )
        plain = not hasattr(ours, "lower")
        estimate, lower, upper = (
            np.atleast_1d(np.asarray(ours if plain else getattr(ours, name), dtype=float))
            for name in ("estimate", "lower", "upper")
        )
        if not estimate.size or np.isnan([estimate, lower, upper]).any():
            raise QueteletError(f"Our estimate for {result.name} is empty or missing.")
        if len(estimate) > 1:
            least, most = _short(estimate.min()), _short(estimate.max())
            span = f"all {least}" if least == most else f"from {least} to {most}"
            reach = f", whose intervals reach from {_short(lower.min())} to {_short(upper.max())}"
            value, shown = None, f"{len(estimate)} values, {span}{'' if plain else reach}"
        else:
            interval = "" if plain else f" ({_short(lower[0])} to {_short(upper[0])})"
            value, shown = float(estimate[0]), _short(estimate[0]) + interval
        bounds = {"above": above, "below": below}
        rule = " and ".join(f"{word} {_short(v)}" for word, v in bounds.items() if math.isfinite(v))
        verdict = judge_conclusion(lower, upper, above, below)
        self._record([Comparison(result, verdict, value, shown, None, _note(result, note), rule)])

    def beside(self, key: str, ours: Any, *, note: str = "") -> None:
        """Set numbers from other real data beside the paper's, which they cannot confirm."""
        made = []
        for result in self._find(key, "substitute"):
            value = _lookup(ours, result)
            shown = _like(value, result)
            made.append(Comparison(result, "inconclusive", value, shown, None, _note(result, note)))
        self._record(made)

    def planted(self, key: str, ours: Any, truth: float, *, note: str = "") -> None:
        """Check that an estimate recovers a value we planted, to three of its standard errors.

        That tests our code, so a miss raises, and the paper's result stays untested.
        """
        (result,) = self._find(key, "simulated")
        value, tolerance = float(ours.estimate), 3 * float(ours.std_error)
        if not abs(value - truth) <= tolerance:
            raise QueteletError(f"{result.name}: we planted {truth:g} and recovered {value:g}.")
        shown = f"{_short(value)} from simulated data, where we planted {_short(truth)}"
        self._record([Comparison(result, "untested", value, shown, tolerance, _note(result, note))])

    def untested(self, *keys: str, note: str = "") -> None:
        """Account for results that no data within reach can test."""
        for key in keys:
            cells = self._find(key, "none")
            self._record([Comparison(cell, "untested", note=_note(cell, note)) for cell in cells])

    def summary(self) -> None:
        """Show a line for each claim and table that this chapter has judged."""
        groups = list(self._made.values())
        show({"text/html": render.summary(groups), "text/plain": render.plain(groups)})

    def verdicts(self) -> "pd.Series[int]":
        """Count this chapter's verdicts so far."""
        found = [item.verdict for group in self._made.values() for item in group]
        return pd.Series({verdict: found.count(verdict) for verdict in published.VERDICTS})

    def _find(self, key: str, *evidence: str) -> list[Result]:
        if key not in self._results:
            raise QueteletError(
                f"No published result is called {key!r}. {suggest(key, self._results)}"
            )
        for result in self._results[key]:
            if evidence and result.evidence not in evidence:
                raise QueteletError(
                    f"{result.name} has {result.evidence!r} evidence, and this comparison is for "
                    f"{' or '.join(map(repr, evidence))}."
                )
        return self._results[key]

    def _record(self, made: list[Comparison]) -> None:
        self._made[made[0].result.key] = made
        show(
            {
                "text/html": render.block(made),
                "text/plain": render.plain([made]),
                SCORECARD_TYPE: {"comparisons": [item.to_json() for item in made]},
            }
        )


def _lookup(values: Any, result: Result) -> float:
    try:
        if isinstance(values, pd.DataFrame):
            values = values.rename(columns=str)[result.column]
        if isinstance(values, pd.Series):
            values = values.rename(index=str)[result.row]
    except KeyError as error:
        raise QueteletError(f"Our table has no {error} for {result.name}.") from None
    if not math.isfinite(values):
        raise QueteletError(f"Our value for {result.name} is {values}.")
    return float(values)


def _note(result: Result, extra: str) -> str:
    return f"{result.note} {extra}".strip()


def _short(value: float) -> str:
    digits = 4 if 1 < value < 1.01 else 3  # a ratio just over one must not print as one
    return (f"{value:,.0f}" if abs(value) >= 100 else f"{value:.{digits}g}").replace("-", "−")


def _like(value: float, result: Result, extra: int = 0) -> str:
    """Write our value as the paper writes its own."""
    if result.number is None or result.published[0] in "<>":
        return _short(value)
    places = max(result.decimals, 0) + (0 if value.is_integer() else extra)
    unit = "%" if result.published.endswith("%") else ""
    return f"{value:z,.{places}f}{unit}".replace("-", "−")

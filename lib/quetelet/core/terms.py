"""A quick way to a model matrix whose terms are only columns and products of columns.

formulaic decides how such terms are coded, once, on a few made-up rows that hold each combination
of categories. Real rows then look their coding up, and multiply it by their numbers.
"""

import itertools
import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from formulaic import ModelSpec, SimpleFormula
from formulaic.parser.types import Factor

from quetelet.core.arrays import Floats

# Each column that a formula reads, with its categories, or with None if it holds numbers.
Levels = Mapping[str, "pd.Index[Any] | None"]

_MAX_COMBINATIONS = 300
_AS_CATEGORY = re.compile(r"C\((\w+|`[^`]+`)(?:, Treatment\((?:'[^']*'|-?\d+)\))?\)")


@dataclass(frozen=True)
class _Term:
    columns: list[int]
    numbers: list[str]
    categories: dict[str, int]
    coding: Floats


@dataclass(frozen=True)
class PlainTerms:
    """Each term's coding, with a row per matrix column and a column per combination."""

    spec: ModelSpec
    _terms: list[_Term]

    def matrix(self, typed: Mapping[str, Any], rows: int) -> Floats:
        """Return the model matrix of arrays of floats and categoricals."""
        columns = np.empty((len(self.spec.column_names), rows))
        for term in self._terms:
            combination: Any = np.intp(0)
            for name, size in term.categories.items():
                combination = combination * size + typed[name].codes
            for column, coding in zip(term.columns, term.coding, strict=True):
                columns[column] = coding[combination]
                for name in term.numbers:
                    columns[column] *= typed[name]
        return columns.T


def plain_terms(
    formula: SimpleFormula,
    levels: Levels,
    evaluate: Callable[[Mapping[str, Any], int], tuple[Floats, ModelSpec]],
) -> PlainTerms | None:
    """Learn the coding from ``evaluate``, or return None if some term is not plain."""
    sizes = {name: len(found) for name, found in levels.items() if found is not None}
    read = {}
    for term in formula:
        names = [_column(f, sizes) for f in term.factors if f.expr != "1"]
        if None in names or len(set(names)) < len(names):
            return None
        read[term] = [str(name) for name in names]
    grids = {term: {n: sizes[n] for n in names if n in sizes} for term, names in read.items()}
    if not read or sum(math.prod(g.values()) - 1 for g in grids.values()) > _MAX_COMBINATIONS:
        return None
    # A row for each combination of each term; terms without categories share the first row.
    rows: list[dict[str, int]] = [{}]
    places = {}
    for term, grid in grids.items():
        combinations = itertools.product(*map(range, grid.values())) if grid else ()
        start = len(rows)
        rows += [dict(zip(grid, codes, strict=True)) for codes in combinations]
        places[term] = slice(start, len(rows)) if grid else slice(1)
    made_up = {
        name: np.ones(len(rows))
        if found is None
        else pd.Categorical.from_codes([row.get(name, 0) for row in rows], found)
        for name, found in levels.items()
    }
    matrix, spec = evaluate(made_up, len(rows))
    terms = [
        _Term(at, [n for n in read[t] if n not in sizes], grids[t], matrix[places[t], at].T.copy())
        for t, at in spec.term_indices.items()
    ]
    return PlainTerms(spec, terms)


def _column(factor: Factor, categorical: Mapping[str, int]) -> str | None:
    """Return the column that a factor is, as it stands or as C(column)."""
    if factor.eval_method is Factor.EvalMethod.LOOKUP:
        return str(factor.expr)
    wrapped = _AS_CATEGORY.fullmatch(factor.expr)
    name = str(wrapped[1]).strip("`") if wrapped else None
    return name if name in categorical else None

"""From a formula and a data frame to checked arrays, for fitting and for prediction."""

import math
import re
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
from formulaic import Formula, ModelSpec, SimpleFormula
from formulaic.errors import DataMismatchWarning, FormulaicError
from formulaic.parser.types import Factor
from formulaic.transforms import TRANSFORMS
from formulaic.utils.variables import Variable, get_required_variables

from quetelet.core import columns
from quetelet.core.arrays import Floats
from quetelet.core.errors import QueteletError, counted, refuse_rows
from quetelet.core.terms import Levels, PlainTerms, plain_terms

MAX_COEFFICIENTS = 2_000

# A formula sees the data's columns and these functions, never the caller's variables.
_FUNCTIONS: dict[str, Any] = {"sqrt": np.sqrt}
_NAMESPACE: dict[str, Any] = {**TRANSFORMS, **_FUNCTIONS}


@dataclass(frozen=True)
class Encoder:
    """How the predictors were coded, so that new rows are coded alike.

    ``levels`` maps each column that the formula reads to its categories, or to None for numbers.
    """

    spec: ModelSpec
    levels: Levels
    plain: PlainTerms | None = None

    @property
    def names(self) -> list[str]:
        """The name of each column of the model matrix."""
        return list(self.spec.column_names)

    @property
    def terms(self) -> dict[tuple[str, ...], list[int]]:
        """The matrix columns of each term, keyed by its factors; the intercept's key is ()."""
        return {
            tuple(_source(factor) for factor in term.factors if factor.expr != "1"): list(where)
            for term, where in self.spec.term_indices.items()
        }

    def encode(self, new: pd.DataFrame, also: Iterable[str] = ()) -> tuple[Floats, pd.DataFrame]:
        """Return the model matrix of the complete rows of ``new``, and those rows."""
        rows = columns.complete_rows(columns.select(new, [*self.levels, *also]))
        typed = {
            name: columns.numbers(rows[name]) if levels is None else known(rows[name], levels)
            for name, levels in self.levels.items()
        }
        if self.plain is None:
            return _evaluate(self.spec, typed, rows.index)[0], rows
        return _look_up(self.plain, typed, rows.index), rows


@dataclass(frozen=True)
class Design:
    """A model's complete rows, as a data frame and as a matrix."""

    rows: pd.DataFrame
    rows_dropped: int
    matrix: Floats
    encoder: Encoder
    response: "pd.Series[Any]"


def known(column: "pd.Series[Any]", levels: "pd.Index[Any]") -> pd.Categorical:
    """Code a column by ``levels``, refusing any category that the fit did not see."""
    seen = columns.categorical(column)
    codes = levels.astype(object).get_indexer(seen.categories.astype(object))[seen.codes]
    listed = ", ".join(map(str, levels[:12]))
    problem = "in a category that the fit did not see"
    refuse_rows(codes < 0, column.index, str(column.name), problem, f"Use one of: {listed}.")
    return pd.Categorical.from_codes(codes, levels)


def split(formula: str) -> tuple[str, str]:
    """Return the two sides of "outcome ~ predictors"."""
    sides = isinstance(formula, str) and re.fullmatch(r"((?:`[^`]*`|[^~`])+)~(.+)", formula, re.S)
    if not sides or not sides[1].strip() or not sides[2].strip():
        raise QueteletError(f"A formula reads 'outcome ~ predictors', and {formula!r} does not.")
    return sides[1].strip(), sides[2].strip()


def build_design(formula: str, data: pd.DataFrame, *, also: Iterable[str] = ()) -> Design:
    """Check the data, drop incomplete rows and build the model matrix.

    ``also`` names further columns that the estimator needs, such as strata or weights; they
    count towards completeness and come back in ``rows``. A response that is a plain column comes
    back as it is, for the estimator to check.
    """
    left, right = split(formula)
    present = columns.names_in(data)
    outcome = _parse(f"0 + {left}", ())
    if len(outcome) != 1 or len(outcome[0].factors) != 1:
        raise QueteletError(f"The outcome {left!r} is not one column. Write I({left}) for a sum.")
    factor = outcome[0].factors[0]
    reserved = [*_variables(outcome, data), *also]
    available = tuple(name for name in present if name not in reserved)
    predictors = _parse(right, available)
    variables = _variables(predictors, data)
    if factor.expr in variables:
        raise QueteletError(f"{factor.expr} is on both sides of the formula; remove one.")
    rows = columns.complete_rows(columns.select(data, [*reserved, *variables]))

    typed = {
        name: columns.categorical(rows[name]) if as_category else columns.predictor(rows[name])
        for name, as_category in variables.items()
    }
    levels = {
        name: values.categories if isinstance(values, pd.Categorical) else None
        for name, values in typed.items()
    }
    plain = _plain(right, available, _Categories(levels))
    if plain is None:
        matrix, spec = _evaluate(_spec(predictors), typed, rows.index)
    else:
        matrix, spec = _look_up(plain, typed, rows.index), plain.spec
    if factor.eval_method is Factor.EvalMethod.LOOKUP:
        response = rows[factor.expr]
    else:
        parts = {name: columns.numbers(rows[name]) for name in _variables(outcome, data)}
        values = _evaluate(_spec(outcome), parts, rows.index)[0]
        response = pd.Series(values[:, 0], index=rows.index, name=factor.expr)
    encoder = Encoder(spec, levels, plain)
    return Design(rows, len(data) - len(rows), matrix, encoder, response)


@lru_cache(maxsize=256)
def _parse(text: str, available: tuple[str, ...]) -> SimpleFormula:
    try:
        parsed = Formula.from_spec(text, context={"__formulaic_variables_available__": available})
    except (FormulaicError, SyntaxError) as error:
        raise QueteletError(
            f"Cannot read {text.removeprefix('0 + ')!r} as a formula: {str(error).splitlines()[0]} "
            "Put a name that has spaces or symbols in `backticks`."
        ) from None
    if not isinstance(parsed, SimpleFormula):
        raise QueteletError(f"The formula has a second '~' or a '|' in {text!r}. Remove it.")
    return parsed


@dataclass(unsafe_hash=True)
class _Categories:
    """Levels as a cache's key. They go by how they are written, since 1 equals 1.0 and True."""

    levels: Levels = field(compare=False)
    written: str = field(init=False)

    def __post_init__(self) -> None:
        self.written = repr([f if f is None else f.tolist() for f in self.levels.values()])


@lru_cache(maxsize=64)
def _plain(text: str, available: tuple[str, ...], categories: _Categories) -> PlainTerms | None:
    formula = _parse(text, available)
    _check_levels(categories.levels, formula)
    return plain_terms(
        formula,
        categories.levels,
        lambda typed, rows: _evaluate(_spec(formula), typed, pd.RangeIndex(rows)),
    )


def _source(factor: Factor) -> str:
    plain = factor.eval_method is not Factor.EvalMethod.LOOKUP or factor.expr.isidentifier()
    return factor.expr if plain else f"`{factor.expr}`"


def _variables(formula: SimpleFormula, data: pd.DataFrame) -> dict[str, bool]:
    """Map each column that a formula reads to whether it is only ever read as C(column)."""
    found: dict[str, bool] = {}
    for factor in (factor for term in formula for factor in term.factors):
        if factor.eval_method is Factor.EvalMethod.LOOKUP:
            found[factor.expr] = False
        elif factor.eval_method is Factor.EvalMethod.PYTHON:
            expression = re.sub(r"\bQ\('([^']*)'\)", r"`\1`", factor.expr)
            for variable in sorted(get_required_variables(expression)):
                name = str(variable if variable in data.columns else variable.root)
                called = Variable.Role.CALLABLE in variable.roles and "." not in variable
                if not called and (name in data.columns or name not in _NAMESPACE):
                    wrapped = re.match(rf"C\(`?{re.escape(name)}`?[,)]", expression)
                    found[name] = found.get(name, True) and bool(wrapped)
    return found


def _check_levels(levels: Levels, formula: SimpleFormula) -> None:
    """Refuse a lone category, and too many coefficients before any memory goes on them."""
    sizes = {name: len(found) for name, found in levels.items() if found is not None}
    least = 0
    for term in formula:
        names = [re.sub(r"^C\(`?(.*?)`?[,)].*", r"\1", factor.expr) for factor in term.factors]
        if (size := math.prod(sizes.get(name, 1) for name in names)) > MAX_COEFFICIENTS:
            raise QueteletError(
                f"{term} has {size:,} categories, and the limit is {MAX_COEFFICIENTS:,}. "
                "If it identifies people, leave it out; otherwise merge categories."
            )
        least += math.prod(sizes[name] - 1 if name in sizes else _width(name) for name in names)
        if least > MAX_COEFFICIENTS:
            raise QueteletError(
                f"The formula makes at least {least:,} coefficients, and the limit is "
                f"{MAX_COEFFICIENTS:,}. Remove terms or merge categories."
            )
        for name in names:
            if sizes.get(name) == 1:
                raise QueteletError(
                    f"{name} has only one category in the rows used, so its effect cannot be "
                    "estimated. Remove it from the formula."
                )


def _width(factor: str) -> int:
    """Return how many columns a polynomial or a spline asks for; anything else has one."""
    if not re.match(r"(poly|bs|cr|cc|cs)\(", factor):
        return 1
    asked = re.findall(r"(?:^\w+\([^,(]*, |\bdf=|\bdegree=)(\d+)(?: \*\* (\d))?[,)]", factor)
    return max([1, *(int(number) ** int(power or 1) for number, power in asked)])


def _spec(formula: SimpleFormula) -> ModelSpec:
    return ModelSpec(formula=formula, output="numpy", na_action="ignore")


def _evaluate(
    spec: ModelSpec, typed: Mapping[str, Any], labels: "pd.Index[Any]"
) -> tuple[Floats, ModelSpec]:
    frame = pd.DataFrame(dict(typed), index=pd.RangeIndex(len(labels)), copy=False)
    try:
        # The log of zero and its like are reported below, with their rows.
        with np.errstate(all="ignore"), warnings.catch_warnings():
            warnings.simplefilter("error", DataMismatchWarning)
            built = spec.get_model_matrix(frame, context=_FUNCTIONS)
        matrix = np.asarray(built, dtype=np.float64)
    except (FormulaicError, DataMismatchWarning, ValueError, TypeError) as error:
        raise QueteletError(f"Cannot evaluate the formula on these data: {error}") from None
    fitted: ModelSpec = built.model_spec
    if matrix.shape[1] > MAX_COEFFICIENTS:
        raise QueteletError(
            f"The formula makes {counted(matrix.shape[1], 'coefficient')}, and the limit is "
            f"{MAX_COEFFICIENTS:,}. Remove terms or merge categories."
        )
    return _finite(matrix, fitted, labels), fitted


def _look_up(plain: PlainTerms, typed: Mapping[str, Any], labels: "pd.Index[Any]") -> Floats:
    with np.errstate(all="ignore"):
        return _finite(plain.matrix(typed, len(labels)), plain.spec, labels)


def _finite(matrix: Floats, spec: ModelSpec, labels: "pd.Index[Any]") -> Floats:
    if not np.isfinite(matrix).all():
        for name, values in zip(spec.column_names, matrix.T, strict=True):
            remedy = "Exclude those rows, or use a transformation that is defined for them."
            refuse_rows(~np.isfinite(values), labels, name, "with no finite result", remedy)
    return matrix

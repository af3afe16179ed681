"""Code lists, weighted scores, and the rule by which a claim's code matches a listed one."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any
from unicodedata import normalize

import pandas as pd

from quetelet.core import columns
from quetelet.core.errors import QueteletError, counted, refuse_rows
from quetelet.core.files import header_key
from quetelet.core.results import Printable

MAX_CONCEPTS = 1_000
MAX_RANGE = 100_000
_LONGEST_NAME = 3
ROLES = ("predictor", "exclusion")
# Terms of a score that need no codes.
DEMOGRAPHIC_TERMS = ("intercept", "female", "age_65_to_74", "age_75_plus")

KNOWN_SYSTEMS = {
    "ICD-9-CM": ["icd9cm", "icd9dx", "icd9diagnosis"],
    "ICD-10-CM": ["icd10cm", "icd10dx", "icd10diagnosis"],
    "ICD-9-PCS": ["icd9pcs", "icd9proc", "icd9procedure"],
    "ICD-10-PCS": ["icd10pcs", "icd10proc", "icd10procedure"],
    "HCPCS": ["hcpcs", "cpt", "cpt4"],
    "ATC": ["atc"],
    "NDC": ["ndc"],
    "drug": ["drug", "drugname", "genericname"],
}
_CANONICAL = {spelling: name for name, spellings in KNOWN_SYSTEMS.items() for spelling in spellings}


def system_name(text: str) -> str:
    """Return a code system's one name, refusing those that could be diagnoses or procedures."""
    key = header_key(text)
    if re.fullmatch(r"(icd)?(0?9|10)?", key):
        raise QueteletError(
            f"The code system {text!r} does not say which classification it is: procedure 44.31 "
            "and diagnosis 443.1 are the same digits. Write ICD-9-CM or ICD-10-CM for diagnoses "
            "and ICD-9-PCS or ICD-10-PCS for procedures."
        )
    return _CANONICAL.get(key, key.upper())


def column_name(text: str) -> str:
    """Turn "Sleep apnea" into sleep_apnea, which any formula and any engine can take."""
    name = re.sub(r"[\W_]+", "_", normalize("NFKC", text).lower()).strip("_")
    if not name:
        raise QueteletError(f"The name {text!r} has no letter or digit. Rename it.")
    return name


def lost_zeros(system: str, code: str) -> bool:
    """Tell whether an ICD-9 diagnosis has the shape that 027.8 takes after life as a number."""
    return system == "ICD-9-CM" and re.fullmatch(r"\s*\d{1,2}([.,]\d*)?\s*", code) is not None


@dataclass(frozen=True)
class Rule:
    """A concept's codes in one system: any of ``codes`` and none of ``but``, as they were typed."""

    concept: str
    system: str
    codes: tuple[str, ...]
    but: tuple[str, ...] = ()


@dataclass(frozen=True, repr=False)
class CodeList(Printable):
    """Named concepts, each a predictor or an exclusion, and the codes that stand for them."""

    rules: tuple[Rule, ...]
    _concepts: tuple[tuple[str, str, str], ...]  # name, role, label

    @classmethod
    def from_frame(cls, frame: pd.DataFrame) -> "CodeList":
        """Make a list from the columns concept, system, codes and, if present, role, label, except.

        ``codes`` holds one code or several, separated by spaces or, for drugs, by commas. A
        concept's column is its name in lower case with underscores, and its role is ``predictor``
        unless it says ``exclusion``.

        >>> rows = {"concept": ["Obesity"], "system": ["ICD-10-CM"], "codes": ["E66 Z68.3-Z68.4"]}
        >>> CodeList.from_frame(pd.DataFrame(rows)).match("ICD-10-CM", "z6841")
        ['obesity']
        """
        text = _text(frame, ["concept", "system", "codes"], ["role", "label", "except"])
        for name in ("concept", "system", "codes"):
            refuse_rows(text[name] == "", text.index, name, "left empty", "Fill in every row.")
        roles = text["role"].str.lower()
        refuse_rows(
            ~roles.isin(["", *ROLES]), text.index, "role", "not known", f"Use {' or '.join(ROLES)}."
        )
        stated: dict[str, list[tuple[str, str, str]]] = defaultdict(list)
        for written, role, label in zip(text["concept"], roles, text["label"], strict=True):
            stated[column_name(written)].append((written, role, label))
        concepts = []
        for name, rows in stated.items():
            if len(its_roles := {role for _, role, _ in rows} - {""}) > 1:
                raise QueteletError(f"{name} is both a predictor and an exclusion. Use two names.")
            label = next((label for _, _, label in rows if label), rows[0][0])
            concepts.append((name, next(iter(its_roles), "predictor"), label))
        return cls(_rules(text, "concept"), tuple(concepts))

    @property
    def concepts(self) -> pd.DataFrame:
        """Each concept's role and label, in the list's order."""
        table = pd.DataFrame(self._concepts, columns=["concept", "role", "label"])
        return table.set_index("concept")

    def named(self, role: str) -> list[str]:
        """Return the concepts that have a role: ``predictor`` or ``exclusion``."""
        return [name for name, its_role, _ in self._concepts if its_role == role]

    def to_frame(self) -> pd.DataFrame:
        """Return the list as `from_frame` takes it, to edit or to save."""
        return _rule_frame(self.rules, "concept").join(self.concepts, on="concept")

    def match(self, system: str, code: str) -> list[str]:
        """Return the concepts that one code counts towards."""
        found = next(matches(self.rules, [(system_name(system), code)]))
        return [name for name, _, _ in self._concepts if name in found]

    def _summary(self) -> tuple[str, pd.DataFrame]:
        counts = self.to_frame().groupby(["system", "role"])["concept"].nunique()
        return f"Code list of {counted(len(self._concepts), 'concept')}", counts.unstack(
            fill_value=0
        )


@dataclass(frozen=True, repr=False)
class Score(Printable):
    """A sum of weights, each counted once if its term has a code in the window."""

    name: str
    weights: tuple[tuple[str, float], ...]
    rules: tuple[Rule, ...]

    @classmethod
    def from_frame(cls, name: str, frame: pd.DataFrame) -> "Score":
        """Make a score from the columns term, weight, system, codes and, if present, except.

        A term may take several rows, all with its weight. The terms ``intercept``, ``female``,
        ``age_65_to_74`` and ``age_75_plus`` have no codes.

        >>> rows = {"term": ["intercept", "falls"], "weight": [0.1, 0.02]}
        >>> rows |= {"system": [None, "ICD-10-CM"], "codes": [None, "W00-W19"]}
        >>> Score.from_frame("frailty", pd.DataFrame(rows)).weights
        (('intercept', 0.1), ('falls', 0.02))
        """
        text = _text(frame, ["term"], ["system", "codes", "except"])
        refuse_rows(text["term"] == "", text.index, "term", "left empty", "Fill in every row.")
        terms = text["term"].map(column_name)
        values = columns.numbers(columns.select(frame, ["weight"])["weight"])
        coded = (text["system"] != "") & (text["codes"] != "")
        remedy = f"Only {', '.join(DEMOGRAPHIC_TERMS)} go without a system and codes; they must."
        wrong = coded == terms.isin(DEMOGRAPHIC_TERMS)
        refuse_rows(wrong, text.index, "codes", "missing or out of place", remedy)
        weights: dict[str, float] = {}
        for term, weight, row in zip(terms, values, text.index, strict=True):
            if math.isnan(weight) or weights.setdefault(term, float(weight)) != weight:
                raise QueteletError(f"{term} needs one weight, the same in each row (row {row}).")
        return cls(column_name(name), tuple(weights.items()), _rules(text[coded], "term"))

    def to_frame(self) -> pd.DataFrame:
        """Return the score as `from_frame` takes it."""
        weights = pd.DataFrame(self.weights, columns=["term", "weight"])
        return weights.merge(_rule_frame(self.rules, "term"), how="left", on="term")

    def _summary(self) -> tuple[str, pd.DataFrame]:
        return f"Score {self.name}", pd.Series(dict(self.weights)).to_frame("weight")


def matches(rules: Sequence[Rule], codes: Iterable[tuple[str, str]]) -> Iterator[set[str]]:
    """Yield the concepts of each (system, code), by looking up every form that could be listed."""
    wanted: dict[str, dict[str, set[int]]] = defaultdict(dict)
    barred: dict[str, dict[str, set[int]]] = defaultdict(dict)
    for number, rule in enumerate(rules):
        for index, entries in ((wanted, rule.codes), (barred, rule.but)):
            for key in (key for entry in entries for key in expand(rule.system, entry)):
                index[rule.system].setdefault(key, set()).add(number)
    for system, code in codes:
        forms, listed, but = _forms(system, code), wanted[system], barred[system]
        if listed.keys().isdisjoint(forms):
            yield set()
            continue
        found = {number for form in forms if form in listed for number in listed[form]}
        found.difference_update(*(but[form] for form in forms if form in but))
        yield {rules[number].concept for number in found}


def expand(system: str, entry: str) -> list[str]:
    """Return a listed code in its plain form, or every code of a range such as I20-I25."""
    if system == "drug":
        if len(words := _words(entry)) > _LONGEST_NAME:
            raise QueteletError(f"{entry!r} is too long for a drug. Put commas between names.")
        return [" ".join(words)]
    if not _has_prefixes(system) or system == "NDC" or "-" not in entry:
        return [_plain(system, entry)]
    low, high = (_plain(system, end) for end in entry.split("-", 1))
    ends = [re.fullmatch(r"(.*?)(\d+)", end) for end in (low, high)]
    if ends[0] and ends[1] and len(low) == len(high) and ends[0][1] == ends[1][1]:
        numbers = range(int(ends[0][2]), int(ends[1][2]) + 1)
        if 0 < len(numbers[: MAX_RANGE + 1]) <= MAX_RANGE:
            return [f"{ends[0][1]}{number:0{len(ends[0][2])}}" for number in numbers]
    raise QueteletError(
        f"{entry!r} is not a range of {system} codes. Its ends must be equally long and differ "
        f"only in their last digits, as in I20-I25, with at most {MAX_RANGE:,} codes between."
    )


def _has_prefixes(system: str) -> bool:
    """Tell whether a longer code in this system is a kind of the shorter one that begins it."""
    return system.startswith("ICD") or system in ("HCPCS", "ATC", "NDC")


def _plain(system: str, code: str) -> str:
    if code.isalnum() or not _has_prefixes(system):
        return code.strip().upper()
    return re.sub(r"[\W_]", "", code).upper()


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text.casefold())


def _forms(system: str, code: str) -> list[str]:
    if system == "drug":
        words = _words(code)
        runs = (
            (i, j)
            for i in range(len(words))
            for j in range(i + 1, min(i + _LONGEST_NAME, len(words)) + 1)
        )
        return [" ".join(words[i:j]) for i, j in runs]
    plain = _plain(system, code)
    return list(accumulate(plain[:12])) if _has_prefixes(system) else [plain]


def _text(frame: pd.DataFrame, required: list[str], optional: list[str]) -> pd.DataFrame:
    columns.select(frame, required)
    present = columns.select(frame, [*required, *(name for name in optional if name in frame)])
    if len(present) == 0:
        raise QueteletError("The list has no rows. Give it at least one.")
    for name in present.columns.intersection(["codes", "except"]):
        not_text = [not isinstance(value, str) and pd.notna(value) for value in present[name]]
        remedy = "As numbers 278.00 and 0278 are both 278; read the column with dtype=str."
        refuse_rows(not_text, present.index, name, "stored as numbers", remedy)
    text = present.astype(object).reindex(columns=[*required, *optional])
    return text.map(lambda value: "" if pd.isna(value) else str(value).strip())


def _rules(text: pd.DataFrame, key: str) -> tuple[Rule, ...]:
    rules = []
    for row, name, system, *cells in text[[key, "system", "codes", "except"]].itertuples():
        system = system_name(system)
        codes, but = (_entries(system, cell, row) for cell in cells)
        rules.append(Rule(column_name(name), system, codes, but))
    if (count := len({rule.concept for rule in rules})) > MAX_CONCEPTS:
        raise QueteletError(f"The list has {count:,} concepts, and the limit is {MAX_CONCEPTS:,}.")
    return tuple(rules)


def _entries(system: str, cell: str, row: Any) -> tuple[str, ...]:
    # A drug's name may have spaces in it, so only a comma or a semicolon ends it.
    parts = re.split("[,;]" if system == "drug" else r"[,;\s]", re.sub(r"\s*[-–]\s*", "-", cell))
    entries = [part.strip() for part in parts if part.strip()]
    if system.startswith("ICD"):
        # People write 278.0x or E66.* for "and everything under it", as every code here means.
        entries = [re.sub(r"(?:[*%]+|(?<=[.\d])x+)(?=-|$)", "", entry) for entry in entries]
    for entry in entries:
        if not all(expand(system, entry)) or lost_zeros(system, entry):
            raise QueteletError(
                f"{entry!r} in row {row} is not a code of {system}. If a spreadsheet dropped "
                "its zeros, format the column as text and type it again."
            )
    return tuple(entries)


def _rule_frame(rules: Sequence[Rule], key: str) -> pd.DataFrame:
    marks = [", " if rule.system == "drug" else " " for rule in rules]
    pairs = zip(rules, marks, strict=True)
    rows = [(r.concept, r.system, mark.join(r.codes), mark.join(r.but)) for r, mark in pairs]
    return pd.DataFrame(rows, columns=[key, "system", "codes", "except"])

"""Distribution functions and densities of BMI, by sex and smoking."""

import altair as alt
import pandas as pd

from quetelet.charts.estimates import panels, reference_line
from quetelet.charts.theme import by
from quetelet.distribution import WHO_CUTS

_FIELDS = ["sex", "smoking", "bmi", "value"]
_LINES = ["smokers", "never smokers"]


def smoking_curves(curves: pd.DataFrame, *, title: str, description: str) -> alt.FacetChart:
    """Draw a panel for each kind of smoker, with never smokers dashed behind them.

    ``curves`` has the index levels ``sex`` and ``smoking`` and a column for each BMI, as a fit's
    ``cdf`` and ``density`` return. Points mark the WHO cut-offs that are among those columns.
    """
    long = curves.rename_axis(columns="bmi").stack().reset_index().set_axis(_FIELDS, axis=1)
    never = long[long["smoking"] == "never"]
    levels = [level for level in long["smoking"].unique() if level != "never"]
    data = pd.concat(
        part.assign(panel=f"{level.capitalize()} smokers", line=line)
        for level in levels
        for line, part in zip(_LINES, [long[long["smoking"] == level], never], strict=True)
    )
    base = alt.Chart().encode(
        x=alt.X("bmi:Q", title="BMI (kg/m²)", scale=alt.Scale(zero=False, nice=False)),
        y=alt.Y("value:Q", title=title, axis=alt.Axis(tickCount=4)),
    )
    looks = by("sex", list(long["sex"].unique()))
    lines = base.mark_line(strokeWidth=1.8, aria=False).encode(
        color=looks["color"], strokeDash=by("line", _LINES, second="strokeDash")["strokeDash"]
    )
    marked = f"indexof({list(WHO_CUTS)}, datum.bmi) >= 0 && datum.smoking != 'never'"
    points = base.transform_filter(marked).mark_point(opacity=1).encode(**looks)
    layers = [*(reference_line(x=cut) for cut in WHO_CUTS), lines, points]
    return panels(alt.LayerChart(data=data, layer=layers, height=170), "panel", 2, description)

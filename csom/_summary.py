"""What a notebook shows for a fitted map."""

from __future__ import annotations

import base64
import html
import io
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from csom._som import SOM

_MOST_PICTURED_UNITS = 40_000  # showing a map must stay quick
_MOST_NAMES = 8


def as_html(som: SOM) -> str:
    """Return a table of facts, beside the U-matrix if matplotlib is installed."""
    fitted, history = som._fitted_map(), som.history_
    names = fitted.space.names or ()
    listed = ", ".join(map(str, names[:_MOST_NAMES])) + (", ..." * (len(names) > _MOST_NAMES))
    facts = {
        "topology": repr(fitted.topology),
        "units": f"{fitted.topology.n_units:,}",
        "features": f"{fitted.space.n_features:,}" + (f": {listed}" if names else ""),
    }
    if n_steps := len(history["error"]):
        facts["training"] = f"{n_steps:,} steps, {history['rows_seen'][-1]:,} rows seen"
        facts["sigma"] = f"{history['sigma'][0]:.3g} to {history['sigma'][-1]:.3g}"
        facts["last step's error"] = f"{history['error'][-1]:.4g}"
    left = 'style="text-align:left"'
    rows = "".join(
        f"<tr><th {left}>{name}</th><td {left}>{html.escape(text)}</td></tr>"
        for name, text in facts.items()
    )
    # The class names keep MathJax from reading two dollar signs as a formula.
    return (
        f'<div class="tex2jax_ignore mathjax_ignore"><code>{html.escape(repr(som))}</code>'
        '<div style="display:flex;flex-wrap:wrap;gap:1em;align-items:center">'
        f"<table>{rows}</table>{_picture(som)}</div></div>"
    )


def _picture(som: SOM) -> str:
    if som.topology_.n_units > _MOST_PICTURED_UNITS:
        return ""
    try:
        from csom.plot import u_matrix
    except ImportError:
        return ""
    from matplotlib.figure import Figure

    figure, png = Figure((2.6, 1.8)), io.BytesIO()
    u_matrix(som, colorbar=False, ax=figure.add_axes((0, 0, 1, 1)))
    figure.savefig(png, format="png", dpi=100, transparent=True)
    source = "data:image/png;base64," + base64.b64encode(png.getvalue()).decode()
    return f'<img src="{source}" alt="U-matrix" title="U-matrix: dark ridges part light clusters">'

"""Pieces of a self-contained page. Whatever is not `Html` already is escaped on its way in."""

from __future__ import annotations

import base64
import html
import io
import math
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_PIXELS_PER_INCH = 96
_SHARPNESS = 1.5
_LONGEST_TEXT = 60

# Should anything ever slip past the escaping, it can neither run nor fetch.
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1c2430; background: #fff;
       max-width: 1080px; margin: 2.5rem auto; padding: 0 1.25rem; }
h1 { font-size: 1.7rem; margin: 0; overflow-wrap: anywhere; }
h2 { font-size: 1.2rem; margin: 2.2rem 0 .4rem; padding-top: 1rem; border-top: 1px solid #dde2e8; }
p, li { margin: .4rem 0; max-width: 52rem; overflow-wrap: anywhere; }
small, figcaption, .note { color: #566170; font-size: .87rem; }
figure { margin: 0; }
figcaption b { color: #1c2430; }
img { max-width: 100%; height: auto; }
.tiles, .pictures { display: grid; gap: 1rem; margin: 1rem 0; }
.tiles { grid-template-columns: repeat(auto-fit, minmax(11rem, 1fr)); }
.tiles div { background: #f3f5f8; border-radius: 6px; padding: .7rem .9rem; }
.tiles strong { display: block; font-size: 1.5rem; }
.tiles small { display: block; line-height: 1.35; }
.pictures { grid-template-columns: repeat(auto-fill, minmax(min(24rem, 100%), 1fr)); }
.scroll { overflow-x: auto; margin: .8rem 0; }
table { border-collapse: collapse; font-size: .87rem; font-variant-numeric: tabular-nums; }
th, td { text-align: left; padding: .3rem .6rem; border-bottom: 1px solid #e6eaef; }
td { white-space: nowrap; }
th { vertical-align: bottom; }
.number { text-align: right; }
.swatch { display: inline-block; width: .8em; height: .8em; margin-right: .4em; }
@media print { figure, tr, .tiles { break-inside: avoid; } h2 { break-after: avoid; }
               td { white-space: normal; } * { print-color-adjust: exact; } }
"""


class Html(str):
    """Markup that is safe as it stands."""


class Cell(Html):
    """A whole table cell."""


def tag(name: str, *children: Any, kind: str = "", **attributes: Any) -> Html:
    """Return an element; `kind` is its class."""
    attributes |= {"class": kind} if kind else {}
    opening = "".join(f' {key}="{html.escape(str(value))}"' for key, value in attributes.items())
    closing = "" if name in ("img", "meta") else f"{joined(children)}</{name}>"
    return Html(f"<{name}{opening}>{closing}")


def joined(parts: Iterable[Any]) -> Html:
    return Html("".join(p if isinstance(p, Html) else html.escape(str(p)) for p in parts))


def page(title: str, *body: Html) -> bytes:
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", **{"http-equiv": "Content-Security-Policy"}, content=_POLICY),
        Html('<meta name="viewport" content="width=device-width, initial-scale=1">'),
        tag("title", title),
        tag("style", Html(_STYLE)),
    )
    document = tag("html", head, tag("body", tag("h1", title), *body), lang="en")
    return f"<!doctype html>\n{document}\n".encode(errors="replace")


def table(headings: Sequence[str], rows: Sequence[Sequence[Any]]) -> Html:
    """Return a table. A heading is aligned like the first cell below it."""
    cells = [[c if isinstance(c, Cell) else tag("td", _short(c)) for c in row] for row in rows]
    kinds = ["number" if isinstance(cell, Cell) else "" for cell in cells[0]]
    head = (tag("th", _breakable(h), kind=kind) for h, kind in zip(headings, kinds, strict=True))
    body = (tag("tr", *row) for row in cells)
    whole = tag("table", tag("thead", tag("tr", *head)), tag("tbody", *body))
    return tag("div", whole, kind="scroll")


def number(value: Any, **attributes: str) -> Cell:
    """Return a right-aligned cell."""
    text = value if isinstance(value, str) else digits(value)
    return Cell(tag("td", text, kind="number", **attributes))


def digits(value: float) -> str:
    """Spell a number with four significant digits, or all those before the point."""
    if math.isnan(value):
        return ""
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e12 else f"{value:.4g}"


def picture(figure: Figure, description: str, zoom: float = 1.0) -> Html:
    png = io.BytesIO()
    figure.savefig(png, format="png", dpi=zoom * _PIXELS_PER_INCH * _SHARPNESS)
    source = "data:image/png;base64," + base64.b64encode(png.getvalue()).decode()
    width = round(zoom * figure.get_figwidth() * _PIXELS_PER_INCH)
    return tag("img", src=source, alt=description, width=width)


def _breakable(heading: str) -> Html:
    """Let a long name wrap after an underscore, so that its column stays narrow."""
    return Html(joined([_short(heading)]).replace("_", "_<wbr>"))


def _short(value: Any) -> str:
    if isinstance(value, Html):
        return value
    text = "" if value is None else str(value)
    return text if len(text) <= _LONGEST_TEXT else text[: _LONGEST_TEXT - 1] + "…"

"""Small SVG building blocks. All text is escaped here, and nowhere else."""

import base64
import re
from collections.abc import Iterable, Sequence
from html import escape
from typing import Any

from ood_core.figures.marks import LegendEntry
from ood_core.figures.palette import FONT, TRUTH, Theme

Point = Sequence[float] | Any
ILLEGAL_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def document(width: float, height: float, parts: Iterable[str], background: str = "") -> str:
    backdrop = f'<rect width="100%" height="100%" fill="{background}"/>' if background else ""
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:.0f}" height="{height:.0f}" '
        f'viewBox="0 0 {width:.0f} '
        f'{height:.0f}" font-family="{FONT}" stroke-linecap="round">{backdrop}{"".join(parts)}</svg>'
    )


def line(a: Point, b: Point, colour: str, width: float, opacity: float = 1.0) -> str:
    return (
        f'<path d="M{a[0]:.1f} {a[1]:.1f}L{b[0]:.1f} {b[1]:.1f}" stroke="{colour}" stroke-width="{width:.1f}"'
        + (f' opacity="{opacity:.2f}"/>' if opacity < 1 else "/>")
    )


def outlines(segments: Sequence[tuple[Point, Point]], background: str, width: float = 10.0) -> list[str]:
    """One contour around all the segments."""
    return [
        line(a, b, colour, w) for colour, w in ((TRUTH, width), (background, width - 3)) for a, b in segments
    ]


def circle(centre: Point, radius: float, colour: str, opacity: float = 1.0) -> str:
    return (
        f'<circle cx="{centre[0]:.1f}" cy="{centre[1]:.1f}" r="{radius:.1f}" fill="{colour}" '
        f'opacity="{opacity:.2f}"/>'
    )


def text(
    at: Point, content: str, colour: str, size: float = 13, anchor: str = "middle", extra: str = ""
) -> str:
    return (
        f'<text x="{at[0]:.1f}" y="{at[1]:.1f}" fill="{colour}" font-size="{size}" '
        f'text-anchor="{anchor}" {extra}>'
        f"{escape(ILLEGAL_IN_XML.sub('', content))}</text>"
    )


def text_width(content: str, size: float) -> float:
    """An estimate on the wide side, as the viewer's font is unknown."""
    return size * sum(
        1.05 if ord(c) > 0x2E7F or c in "mwMW" else 0.34 if c in "ijlt.,'!;:fr " else 0.64 for c in content
    )


def swatch(x: float, y: float, colour: str, form: str, theme: Theme) -> str:
    ends = (x + 5, y), (x + 21, y)
    if form == "outline":
        return "".join(outlines([ends], theme.background))
    return (
        circle((x + 15, y), 5, colour) if form == "dot" else line(*ends, colour, 4 if form == "line" else 1.6)
    )


def legend(entries: Sequence[LegendEntry], top: float, width: float, theme: Theme) -> tuple[list[str], float]:
    """The parts of a legend that wraps at `width`, and its height."""
    parts, x, y = [], 8.0, top + 12
    for label, colour, form in entries:
        needed = 44 + text_width(label, 12)
        if x > 8 and x + needed > width:
            x, y = 8.0, y + 20
        parts += [swatch(x, y, colour, form, theme), text((x + 31, y + 4), label, theme.text, 12, "start")]
        x += needed
    return parts, y + 12 - top


def node_link(scene: dict[str, Any]) -> str:
    at = {node["id"]: (node["x"], node["y"]) for node in scene["nodes"]}
    parts = outlines(
        [(at[e["from"]], at[e["to"]]) for e in scene["edges"] if e["outlined"]], scene["background"], 11
    )
    parts += [line(at[e["from"]], at[e["to"]], e["colour"], e["width"]) for e in scene["edges"]]
    parts += [circle(at[node["id"]], node["radius"], node["colour"]) for node in scene["nodes"]]
    halo = f'stroke="{scene["background"]}" stroke-width="3" paint-order="stroke"'
    parts += [
        text((node["x"], node["y"] + node["radius"] + 13), node["label"], scene["text"], 12, extra=halo)
        for node in scene["nodes"]
        if node["label"]
    ]
    return document(scene["width"], scene["height"], parts)


def data_url(picture: str) -> str:
    return "data:image/svg+xml;base64," + base64.b64encode(picture.encode()).decode()

"""One colour-blind-safe palette (Okabe and Ito's hues), in a light and a dark theme."""

from dataclasses import dataclass

ACCENT = "#D55E00"
INVARIANT = "#E8590C"
AGAINST = "#1C7ED6"  # a highlighted part that speaks against the prediction
TRUTH = "#009E73"
CATEGORIES = (
    "#0072B2",
    "#E69F00",
    "#009E73",
    "#CC79A7",
    "#56B4E9",
    "#D55E00",
    "#8C6BB1",
    "#B8A800",
    "#8A8F98",
    "#8C564B",
)
FONT = "'Source Sans', 'Source Sans Pro', 'DejaVu Sans', Helvetica, Arial, sans-serif"


@dataclass(frozen=True)
class Theme:
    background: str
    text: str
    muted: str  # secondary text and reference lines
    variant: str
    grid: str

    @property
    def sequential(self) -> list[str]:
        """A colour scale from nothing to strongly invariant."""
        return [self.grid, "#F5A35C", "#C23F00"] if self is LIGHT else [self.grid, "#B34A0C", "#FFB066"]


LIGHT = Theme("#FFFFFF", "#262730", "#6B7280", "#AEB4BD", "#EEF0F3")
DARK = Theme("#171614", "#FAFAFA", "#A3A3A0", "#6E7076", "#2B2A28")


def category(index: int) -> str:
    return CATEGORIES[index % len(CATEGORIES)]


def rgb(colour: str) -> tuple[float, float, float]:
    return int(colour[1:3], 16) / 255, int(colour[3:5], 16) / 255, int(colour[5:7], 16) / 255


def mix(first: str, second: str, share: float) -> str:
    """`first` at share 0, `second` at 1."""
    parts = (a + (b - a) * share for a, b in zip(rgb(first), rgb(second), strict=True))
    return "#" + "".join(f"{round(255 * part):02X}" for part in parts)

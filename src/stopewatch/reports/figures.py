"""One look for every figure, and its way into a page."""

import base64
import io
import warnings

import matplotlib as mpl
from matplotlib.figure import Figure

INK = "#1d2a33"
MUTED = "#66757f"
GRID = "#e3e8eb"
BLUE = "#1f6690"
AMBER = "#b9770e"
RED = "#b3362b"
GREEN = "#2b7a4b"
SERIES = (BLUE, AMBER, GREEN, "#7a4f9a", RED, "#3aa0a8", MUTED)

mpl.rcParams.update(
    {
        "axes.axisbelow": True,
        "axes.edgecolor": MUTED,
        "axes.grid": True,
        "axes.labelcolor": INK,
        "axes.prop_cycle": f"cycler(color={list(SERIES)})",
        "axes.spines.right": False,
        "axes.spines.top": False,
        "date.converter": "concise",
        "font.size": 9.5,
        "grid.color": GRID,
        "legend.frameon": False,
        # Text stays text: the browser supplies any script's glyphs, and `$` is not mathematics.
        "svg.fonttype": "none",
        "svg.hashsalt": "stopewatch",
        "text.color": INK,
        "text.parse_math": False,
        "xtick.color": MUTED,
        "ytick.color": MUTED,
    }
)


def new_figure(width_in: float = 7.0, height_in: float = 3.6) -> Figure:
    return Figure(figsize=(width_in, height_in), dpi=130, layout="constrained")


def svg(figure: Figure) -> bytes:
    out = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        figure.savefig(out, format="svg", metadata={"Date": None, "Creator": None})
    return out.getvalue()


def embedded(figure: Figure) -> str:
    """Return the `src` of an `<img>` that holds the figure."""
    return "data:image/svg+xml;base64," + base64.b64encode(svg(figure)).decode()

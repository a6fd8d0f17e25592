"""The script and style of the interactive node-link view, over the vis-network file that pyvis ships.

pyvis's own template loads from other hosts and can show titles as HTML, so it is not used.
"""

from functools import cache
from importlib.util import find_spec
from pathlib import Path

STYLE = """
.scene, .scene div { outline: none; }
div.vis-tooltip { position: absolute; visibility: hidden; padding: 3px 8px; border-radius: 4px; z-index: 5;
  font: 13px sans-serif; color: #fff; background: #31333f; white-space: nowrap; pointer-events: none; }
"""


@cache
def script() -> str:
    """Defines `vis` and `drawScene`."""
    spec = find_spec("pyvis")  # importing it would load IPython
    if spec is None or spec.origin is None:
        raise ModuleNotFoundError("pyvis")
    library = (Path(spec.origin).parent / "lib/vis-9.1.2/vis-network.min.js").read_text(encoding="utf-8")
    library = library.partition("//# sourceMappingURL")[0]
    own = Path(__file__).with_name("network.js").read_text(encoding="utf-8")
    return f"const vis = {{}};\n(function (exports, module) {{\n{library}\n}})(vis, {{}});\n{own}"

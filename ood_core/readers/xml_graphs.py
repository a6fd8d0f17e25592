"""GraphML and GEXF. networkx refuses many files that yEd, Gephi and Cytoscape really write."""

import io
import re
from collections.abc import Iterator
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import iterparse

from ood_core.errors import LensError
from ood_core.readers import limits
from ood_core.readers.draft import Draft, gather
from ood_core.readers.reading import Reading


def read_xml(name: str, text: str) -> Reading:
    root = _parse(name, text)
    if root.tag not in ("graphml", "gexf"):
        raise LensError(f"{name} is XML, but <{root.tag}> is neither GraphML nor GEXF.")
    elements = root.findall("graph")
    drafts = []
    for number, element in enumerate(elements, 1):
        draft = Draft(name if len(elements) == 1 else element.get("id") or f"{name} #{number}")
        draft.directed = "directed" in (element.get("edgedefault"), element.get("defaultedgetype"))
        (_fill_graphml if root.tag == "graphml" else _fill_gexf)(draft, root, element)
        drafts.append(draft)
    graphs, notes = gather([draft.finish() for draft in drafts], name)
    if (hyperedges := sum(1 for _ in root.iter("hyperedge"))) > 0:
        notes.append(f"{name}: {hyperedges} hyperedge(s) were left out.")
    return Reading(graphs, "GraphML" if root.tag == "graphml" else "GEXF", notes)


def _parse(name: str, text: str) -> Element:
    """The tree, with namespaces dropped."""
    limits.check_size(name, text.count("<node "), text.count("<edge "))
    # The text is decoded already, so a declared encoding would only mislead the parser.
    text = re.sub(r"^\s*<\?xml[^>]*\?>", "", text, count=1)
    depth = 0
    try:
        for event, element in iterparse(io.BytesIO(text.encode()), events=("start", "end")):
            if event == "start":
                depth += 1
                limits.check(name, "levels of nesting", depth, limits.MAX_NESTING)
            else:
                depth -= 1
                element.tag = element.tag.rpartition("}")[2]
    except DefusedXmlException:
        raise LensError(
            f"{name} declares XML entities, which can expand without bound, so it is refused."
        ) from None
    except ParseError as error:
        raise LensError(f"{name} is not well-formed XML: {error}.") from None
    return element


def _required(draft: Draft, element: Element, attribute: str) -> str:
    if (value := element.get(attribute)) is None:
        raise LensError(f"{draft.name}: a <{element.tag}> has no '{attribute}'.")
    return value


def _fill_graphml(draft: Draft, root: Element, graph: Element) -> None:
    keys = root.findall("key")
    names = {key.get("id", ""): key.get("attr.name") or key.get("id", "") for key in keys}
    defaults = {
        tag: {
            names[key.get("id", "")]: default
            for key in keys
            if key.get("for") in (tag, "all") and (default := key.findtext("default", "").strip())
        }
        for tag in ("node", "edge", "graph")
    }

    def values(element: Element) -> Iterator[tuple[str, str]]:
        yield from defaults[element.tag].items()
        for data in element.findall("data"):
            if not len(data):
                yield names.get(data.get("key", ""), data.get("key", "")), data.text or ""
            elif (label := data.find(".//NodeLabel")) is not None:  # yEd keeps it among the graphics
                yield "label", " ".join((label.text or "").split())

    draft.attributes = dict(values(graph))
    for node in graph.iter("node"):
        draft.add_node(_required(draft, node, "id"), dict(values(node)))
    for edge in graph.iter("edge"):
        draft.add_edge(_required(draft, edge, "source"), _required(draft, edge, "target"), dict(values(edge)))


def _fill_gexf(draft: Draft, root: Element, graph: Element) -> None:
    titles = {
        (block.get("class"), attribute.get("id")): attribute.get("title", "")
        for block in graph.findall("attributes")
        for attribute in block
    }

    def values(element: Element, own: str) -> dict[str, str]:
        found = {own: element.attrib[own]} if own in element.attrib else {}
        for value in element.findall("attvalues/attvalue"):
            reference = value.get("for") or value.get("id", "")
            found[titles.get((element.tag, reference)) or reference] = value.get("value", "")
        return found

    for node in graph.iter("node"):
        draft.add_node(_required(draft, node, "id"), values(node, "label"))
    for edge in graph.iter("edge"):
        draft.add_edge(
            _required(draft, edge, "source"), _required(draft, edge, "target"), values(edge, "weight")
        )

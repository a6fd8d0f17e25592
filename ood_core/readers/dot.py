"""Graphviz DOT. pydot's parser needs minutes for a large graph, so this is a small linear one."""

import re
from collections.abc import Iterator
from itertools import pairwise, product

from ood_core.errors import LensError
from ood_core.readers import limits
from ood_core.readers.draft import Draft, gather
from ood_core.readers.reading import Reading
from ood_core.readers.text import line_of

_TOKEN = re.compile(
    r"""(?P<skip>\s+|//[^\n]*|\#[^\n]*|/\*.*?(?:\*/|\Z))|(?P<mark>--|->|[{}\[\];,=:+])"""
    r"""|"(?P<quoted>(?:[^"\\]|\\.)*+)"|(?P<word>-?[\w.\u0080-\U0010ffff]+)|(?P<other>.)""",
    re.DOTALL,
)
Token = tuple[str, str, int]  # kind, text, position


def read_dot(name: str, text: str) -> Reading:
    parser = _Parser(name, text)
    drafts: list[Draft] = []
    while parser.token[0] != "end":
        drafts.append(parser.graph(name if not drafts else f"{name} #{len(drafts) + 1}"))
    graphs, notes = gather([draft.finish() for draft in drafts], name)
    return Reading(graphs, "DOT", notes)


def _tokens(text: str) -> Iterator[Token]:
    position = 0
    while match := _TOKEN.match(text, position):
        kind, position = match.lastgroup or "", match.end()
        if match[0] == "<":  # an HTML label runs to its matching bracket
            depth = 1
            for bracket in re.compile("[<>]").finditer(text, position):
                depth += 1 if bracket[0] == "<" else -1
                if depth == 0:
                    break
            end = bracket.end() if depth == 0 else len(text)
            yield "quoted", text[position : end - 1], position
            position = end
        elif kind != "skip":
            value = match[kind]
            yield (
                kind,
                value.replace('\\"', '"').replace("\\\n", "") if kind == "quoted" else value,
                match.start(),
            )
    yield "end", "the end of the file", len(text)


class _Parser:
    def __init__(self, name: str, text: str) -> None:
        self.name, self.text = name, text
        self.tokens = _tokens(text)
        self.token = next(self.tokens)
        self.draft = Draft(name)

    def accept(self, *options: str) -> bool:
        found = self.token[0] in ("mark", "word") and self.token[1].lower() in options
        if found:
            self.token = next(self.tokens)
        return found

    def fail(self, wanted: str) -> LensError:
        line = line_of(self.text, self.token[2])
        return LensError(f"{self.name}, line {line}: DOT needs {wanted} here, not '{self.token[1][:30]}'.")

    def identifier(self) -> str:
        kind, value, _ = self.token
        if kind not in ("word", "quoted"):
            raise self.fail("a name")
        self.token = next(self.tokens)
        while kind == "quoted" and self.accept("+"):
            value += self.identifier()
        return value

    def graph(self, name: str) -> Draft:
        self.draft = Draft(name)
        self.accept("strict")
        self.draft.directed = self.accept("digraph")
        if not (self.draft.directed or self.accept("graph")):
            raise self.fail("'graph' or 'digraph'")
        self.block(0)
        self.accept(";")
        return self.draft

    def block(self, depth: int) -> list[str]:
        """An optional name and `{ statements }`; gives the nodes inside."""
        limits.check(self.name, "levels of nesting", depth, limits.MAX_NESTING)
        if not self.accept("{"):
            self.identifier()
            if not self.accept("{"):
                return []  # a reference to an earlier subgraph
        members: list[str] = []
        while not self.accept("}"):
            members += self.statement(depth)
            self.accept(";", ",")
        return list(dict.fromkeys(members))

    def statement(self, depth: int) -> list[str]:
        if self.token[:2] == ("mark", ";"):
            return []
        if self.accept("node", "edge", "graph"):
            self.attributes()
            return []
        chain = [self.operand(depth)]
        while self.accept("--", "->"):
            chain.append(self.operand(depth))
        attributes = self.attributes()
        if len(chain) == 1:
            for node in chain[0]:
                self.draft.add_node(node, {k: v for k, v in attributes.items() if v != "\\N"})
        for sources, targets in pairwise(chain):
            limits.check_size(self.name, edges=len(sources) * len(targets))
            for source, target in product(sources, targets):
                self.draft.add_edge(source, target, attributes)
        return [node for nodes in chain for node in nodes]

    def operand(self, depth: int) -> list[str]:
        if self.accept("subgraph") or self.token[:2] == ("mark", "{"):
            return self.block(depth + 1)
        nodes = [self.identifier()]
        if self.accept("="):
            value = self.identifier()
            if depth == 0:
                self.draft.attributes[nodes[0]] = value
            return []
        while self.token[1] in (":", ",") and self.token[0] == "mark":
            if self.accept(":"):
                self.identifier()  # a port
            elif self.accept(",") and self.token[0] in ("word", "quoted"):
                nodes.append(self.identifier())
        for node in nodes:
            self.draft.add_node(node)
        return nodes

    def attributes(self) -> dict[str, str]:
        found = {}
        while self.accept("["):
            while not self.accept("]"):
                name = self.identifier()
                found[name] = self.identifier() if self.accept("=") else "true"
                self.accept(",", ";")
        return found

"""Bracketed trees, such as (3 (2 a) (3 film)). Nothing here recurses, so any depth will do.

Either every node has a label, or only the root. The other nodes then hold just their children, or
start with a tag that is ignored, such as NP or _.
"""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Literal

from nextword.core.errors import NextwordError, excerpt
from nextword.records.source import Source, record_batches

_ITEM = re.compile(r"[()]|[^()\x00-\x20]+")
_ESCAPES = {"-LRB-": "(", "-RRB-": ")", "-lrb-": "(", "-rrb-": ")", "``": '"', "''": '"'}
_TAG = re.compile("[!-`{-~]+")  # A parser's tags are ASCII, without small letters.
_NO_LABEL = "_"
_MOSTLY, _NEARLY_ALL = 0.8, 0.95

_Node = list[str | int]
"""A node's words, labels and children. A child is the index of a node that closed earlier."""
_Style = Literal["labels", "tags", "bare"]


@dataclass(frozen=True)
class Tree:
    """A binary tree. The first nodes are the words, and each later one joins two before it."""

    words: list[str]
    children: list[tuple[int, int]]
    labels: list[str | None]

    def spans(self) -> list[tuple[int, int]]:
        """For each node: its first word, and the word after its last."""
        spans = [(at, at + 1) for at in range(len(self.words))]
        for left, right in self.children:
            spans.append((spans[left][0], spans[right][1]))
        return spans

    def __str__(self) -> str:
        parts, waiting = [], list[int | str]([len(self.labels) - 1])
        while waiting:
            if isinstance(node := waiting.pop(), str):
                parts.append(node)
                continue
            parts.append(f"({self.labels[node] or _NO_LABEL} ")
            if node < len(self.words):
                waiting += [")", self.words[node].replace("(", "-LRB-").replace(")", "-RRB-")]
            else:
                left, right = self.children[node - len(self.words)]
                waiting += [")", right, " ", left]
        return "".join(parts)


class _BadTreeError(Exception):
    pass


def read_trees(
    source: Source, known_labels: Collection[str] = (), parse: Callable[[str], Tree] | None = None
) -> list[Tree]:
    """A tree starts on a new line. It may go on over lines that are indented.

    With `parse`, the lines may instead each be a label, a tab and a raw sentence.
    """
    texts = list(_tree_texts(source))
    if not texts:
        raise NextwordError(
            f"There are no trees in {source}. Give one on each line: (3 (2 a) (3 film))"
        )
    if parse and "\t" in texts[0][1] and not texts[0][1].lstrip().startswith("("):
        return [
            _labelled_sentence(f"{source}, line {line}", text, known_labels, parse)
            for line, text in texts
        ]
    parsed, trees, line = [], [], 0
    try:
        for line, text in texts:  # noqa: B007 (the error names it)
            parsed.append(_nodes_of(text))
        style = _style_of(parsed, known_labels)
        for (line, _), nodes in zip(texts, parsed, strict=True):  # noqa: B007
            trees.append(_tree_of(nodes, style))
        if stray := _stray_labels(trees) - {*known_labels}:
            line, labels = next(
                (at, t.labels)
                for (at, _), t in zip(texts, trees, strict=True)
                if stray & {*t.labels}
            )
            raise _BadTreeError(
                f"a node has no label, near {excerpt(min(stray.intersection(labels)))}"
            )
    except _BadTreeError as problem:
        raise NextwordError(
            f"{source}, line {line}: {problem}. A tree is written as (3 (2 a) (3 film)), with "
            "-LRB- and -RRB- for brackets in its text."
        ) from None
    return trees


def _stray_labels(trees: list[Tree]) -> set[str]:
    """Where nearly every label is a number, any other is a word whose node lacks its label."""
    counts = Counter(label for tree in trees for label in tree.labels if label)
    others = {label for label in counts if not label.lstrip("+-").isdecimal()}
    is_rare = sum(map(counts.__getitem__, others)) < (1 - _NEARLY_ALL) * counts.total()
    return others if is_rare else set()


def _labelled_sentence(
    place: str, line: str, labels: Collection[str], parse: Callable[[str], Tree]
) -> Tree:
    """The label may also come last."""
    label, _, text = line.partition("\t")
    if label.strip() not in labels:
        text, _, label = line.rpartition("\t")
    if label.strip() not in labels or not (tree := parse(text)).words:
        raise NextwordError(
            f"{place}: expected a sentence, a tab, and one of the labels {', '.join(labels)}."
        )
    tree.labels[-1] = label.strip()
    return tree


def as_tree(text: str, known_labels: Collection[str], line: int = 1) -> Tree | None:
    """The tree, if the text is one. A remark in brackets is not, as it starts with no label."""
    if not text.lstrip().startswith("("):
        return None
    try:
        style = _style_of([nodes := _nodes_of(text)], known_labels)
        is_tree = nodes[-1][0] in (*known_labels, _NO_LABEL) or style == "tags"
        return _tree_of(nodes, style) if is_tree else None
    except _BadTreeError as problem:
        start = _ITEM.findall(text)[:4]
        if start[::2] == ["(", "("] and {*start[1::2]} <= {*known_labels}:
            raise NextwordError(f"Line {line}: {problem}. Give each tree on one line.") from None
        return None


def _tree_texts(source: Source) -> Iterator[tuple[int, str]]:
    start, lines, depth = 0, list[str](), 0
    for number, line in enumerate(chain.from_iterable(record_batches(source)), 1):
        if lines and not (depth > 0 and line[:1].isspace()):
            yield start, " ".join(lines)
            lines, depth = [], 0
        if line.strip():
            start, depth = start if lines else number, depth + line.count("(") - line.count(")")
            lines.append(line)
    if lines:
        yield start, " ".join(lines)


def _nodes_of(text: str) -> list[_Node]:
    """The nodes in the order in which they close, so the root is last."""
    nodes: list[_Node] = []
    unclosed: list[_Node] = [[]]
    for item in _ITEM.findall(text):
        if item == "(":
            unclosed.append([])
        elif item != ")":
            unclosed[-1].append(item)
        elif len(unclosed) == 1 or not unclosed[-1]:
            raise _BadTreeError("there is a ) too many, or an empty node")
        else:
            nodes.append(unclosed.pop())
            unclosed[-1].append(len(nodes) - 1)
    if len(unclosed) > 1:
        raise _BadTreeError(f"the brackets are unbalanced, with {len(unclosed) - 1} left open")
    if unclosed[0] != [len(nodes) - 1]:
        raise _BadTreeError(f"{excerpt(text.strip())} is not one tree in balanced brackets")
    return nodes


def _is_tagged(node: _Node) -> bool:
    """Whether it is a tag followed by one word, or by nothing but nodes."""
    return (
        len(node) > 1
        and isinstance(node[0], str)
        and (len(node) == 2 or all(isinstance(each, int) for each in node[1:]))
    )


def _style_of(trees: list[list[_Node]], known_labels: Collection[str]) -> _Style:
    labels = {*known_labels, *(nodes[-1][0] for nodes in trees)}
    inner = [node for nodes in trees for node in nodes[:-1]]
    tags = [str(node[0]) for node in inner if _is_tagged(node)]
    if not inner:
        return "bare"
    if 2 * sum(tag in labels or tag.isdecimal() for tag in tags) > len(inner):
        return "labels"
    if len(tags) < _MOSTLY * len(inner):
        return "bare"
    if (
        len(tags) == len(inner)
        and not labels.isdisjoint(tags)
        and len(set(tags)) <= 2 * len(labels)
    ):
        return "labels"
    is_parsed = all(_TAG.fullmatch(tag) for tag in tags) and all(_is_tagged(t[-1]) for t in trees)
    return "tags" if is_parsed else "bare"


def _tree_of(nodes: list[_Node], style: _Style) -> Tree:
    """A node with one child gives it its label. One with many joins them from the right."""
    # Until the words are counted, a word is its index, and a phrase is -1, -2 and so on.
    words: list[str] = []
    children: list[tuple[int, int]] = []
    labels: dict[int, str] = {}
    results: list[int] = []
    for index, node in enumerate(nodes):
        is_root = index == len(nodes) - 1
        has_tag = len(node) > 1 and isinstance(node[0], str) and (is_root or style != "bare")
        if not has_tag and (is_root or style == "labels"):
            shown = next(
                (
                    f", near {excerpt(item)}"
                    for each in nodes[index::-1]
                    for item in each[::-1]
                    if isinstance(item, str)
                ),
                "",
            )
            raise _BadTreeError(f"{'the root' if is_root else 'a node'} has no label{shown}")
        parts = []
        for item in node[has_tag:]:
            parts.append(results[item] if isinstance(item, int) else len(words))
            words += [] if isinstance(item, int) else [item]
        while len(parts) > 1:
            children.append((parts[-2], parts[-1]))
            parts[-2:] = [-len(children)]
        if (is_root or style == "labels") and node[0] != _NO_LABEL:
            labels[parts[0]] = str(node[0])
        results.append(parts[0])
    return _in_reading_order(words, children, labels, results[-1])


def _in_reading_order(
    words: list[str], children: list[tuple[int, int]], labels: dict[int, str], root: int
) -> Tree:
    """Number the words from the left. A bare word may have been met after those to its right."""
    order, waiting = [], [root]
    while waiting:
        if (node := waiting.pop()) >= 0:
            order.append(node)
        else:
            waiting += children[~node][::-1]
    nodes = [*order, *range(-1, -len(children) - 1, -1)]
    numbers = {node: number for number, node in enumerate(nodes)}
    return Tree(
        [
            _ESCAPES.get(words[at], words[at]).replace("\\/", "/").replace("\\*", "*")
            for at in order
        ],
        [(numbers[left], numbers[right]) for left, right in children],
        list(map(labels.get, nodes)),
    )

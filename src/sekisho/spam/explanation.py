"""Trees and paths in a form that is ready to show, as text, JSON or a picture."""

from dataclasses import dataclass

from sekisho.learn.bonsai import Tree
from sekisho.learn.bonsai_bias import SYMBOLS
from sekisho.learn.bonsai_patterns import WILDCARD
from sekisho.spam.rules import Rules
from sekisho.spam.text import Text
from sekisho.spam.weights import Share

LEGEND = (
    "A pattern is a run of words. Each word is a symbol for the share of its uses that were in spam:",
    "x 80% or more, y 60%, z 40%, b 20%, a less; o a word never seen; * any word; [xy] either.",
)
WORDS_SHOWN = 10


@dataclass(frozen=True, slots=True)
class Node:
    spam: int  # the examples that came here
    wanted: int
    vote: float
    pattern: str | None = None  # a leaf has none
    phrases: tuple[str, ...] = ()
    yes: "Node | None" = None
    no: "Node | None" = None

    @property
    def branches(self) -> list[tuple[str, "Node"]]:
        return [("yes", self.yes), ("no", self.no)] if self.yes and self.no else []

    @property
    def label(self) -> str:
        return self.pattern or f"{'SPAM' if self.vote > 0 else 'WANTED'} {self.vote:+.2f}"

    @property
    def counts(self) -> str:
        return f"{self.spam} spam, {self.wanted} wanted"


@dataclass(frozen=True, slots=True)
class Drawing:
    number: int
    index: tuple[str, ...]  # the groups of symbols that the tree does not tell apart
    root: Node

    @property
    def title(self) -> str:
        return f"Tree {self.number}, index {' '.join(self.index)}"


@dataclass(frozen=True, slots=True)
class Question:
    pattern: str
    matched: str | None  # the message's words, or None if it does not have the pattern


@dataclass(frozen=True, slots=True)
class Path:
    questions: tuple[Question, ...]
    vote: float


@dataclass(frozen=True, slots=True)
class Explanation:
    """The score is `from_trees + from_words`."""

    from_trees: float
    from_words: float
    paths: tuple[Path, ...]
    words: tuple[Share, ...]  # those that moved the score most


def drawings(rules: Rules) -> list[Drawing]:
    return [
        Drawing(number, tuple(_groups(tree)), _node(tree, 0, phrases))
        for number, (tree, phrases) in enumerate(zip(rules.forest.trees, rules.phrases, strict=True), 1)
    ]


def telling_words(rules: Rules) -> list[Share]:
    """The words that add most to the score of a message that has them, and those that take most from it."""
    return sorted(_scaled(rules, rules.telling), key=lambda share: -share.margin)


def explain(rules: Rules, text: Text) -> Explanation:
    text = rules.seen(text)
    paths = tuple(
        Path(
            tuple(Question(_spelled(tree, step.node), step.phrase) for step in steps[:-1]),
            float(tree.votes[steps[-1].node]),
        )
        for tree, steps in zip(rules.forest.trees, rules.forest.paths(text), strict=True)
    )
    from_trees = rules.tree_share * sum(path.vote for path in paths) / len(paths)
    if rules.weights is None:
        return Explanation(from_trees, 0.0, paths, ())
    from_words = (1 - rules.tree_share) * float(rules.weights.margins([text])[0])
    return Explanation(
        from_trees, from_words, paths, tuple(_scaled(rules, rules.weights.strongest(text, WORDS_SHOWN)))
    )


def outline(node: Node, answer: str = "", indent: str = "") -> list[str]:
    """The lines of a tree for a terminal."""
    lines = [f"{answer}{node.label}{' ?' if node.pattern else ''}  ({node.counts})"]
    lines += [f'{indent}│    "{phrase}"' for phrase in node.phrases]
    for (word, child), corner, rail in zip(node.branches, "├└", "│ ", strict=False):
        lines += outline(child, f"{indent}{corner}─ {word}: ", f"{indent}{rail}  ")
    return lines


def _scaled(rules: Rules, shares: list[Share]) -> list[Share]:
    return [Share(share.word, share.zone, share.margin * (1 - rules.tree_share)) for share in shares]


def _node(tree: Tree, node: int, phrases: dict[str, list[str]]) -> Node:
    wanted, spam = (round(float(count)) for count in tree.counts[node])
    vote = float(tree.votes[node])
    if tree.is_leaf(node):
        return Node(spam, wanted, vote)
    yes, no = _node(tree, 2 * node + 2, phrases), _node(tree, 2 * node + 1, phrases)
    return Node(spam, wanted, vote, _spelled(tree, node), tuple(phrases[str(node)]), yes, no)


def _groups(tree: Tree) -> list[str]:
    groups = [""] * (int(tree.index.max()) + 1)
    for symbol, letter in zip(SYMBOLS, tree.index, strict=True):
        groups[letter] += symbol
    return [group if len(group) == 1 else f"[{group}]" for group in groups]


def _spelled(tree: Tree, node: int) -> str:
    groups = _groups(tree)
    return " ".join("*" if letter == WILDCARD else groups[letter] for letter in tree.patterns[node]).rstrip(
        "* "
    )

"""scikit-learn's fitted forest as plain arrays, which predict as it does."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from featsift.models.base import FittedModel, Outputs, Prediction
from featsift.runtime.arrays import Array, Floats, Ints
from featsift.runtime.blocks import run_blocks
from featsift.runtime.kernel import kernel
from featsift.table.encoder import Encoder
from featsift.table.table import Table

_BLOCK_ROWS = 16_384


class PlainTree(NamedTuple):
    """Split s sends a row to `children[s, 0]` if its variable is at most the threshold, and else
    to `children[s, 1]`. A child is a later split, or leaf i as -1 - i. `values` has a row per leaf.
    """

    variables: Ints
    thresholds: Floats
    children: Ints
    values: Floats


@dataclass(frozen=True, eq=False)
class PlainForest(FittedModel):
    encoder: Encoder
    trees: Sequence[PlainTree]
    has_classes: bool

    @classmethod
    def of(cls, encoder: Encoder, forest: Any, labels: Array | None) -> Self:
        places = None if labels is None else labels.searchsorted(forest.classes_)
        n_classes = 0 if labels is None else len(labels)
        trees = [_plain(each.tree_, places, n_classes) for each in forest.estimators_]
        return cls(encoder, trees, labels is not None)

    def predict(self, table: Table) -> list[Prediction]:
        cells = np.ascontiguousarray(self.encoder.transform(table).matrix.T, np.float32)
        totals = np.zeros((len(cells), self.trees[0].values.shape[1]))

        def add_trees(start: int, stop: int) -> None:
            for tree in self.trees:
                _add_tree(tree, cells[start:stop], totals[start:stop])

        run_blocks(add_trees, len(cells), _BLOCK_ROWS)
        totals /= len(self.trees)
        return [Outputs(totals if self.has_classes or totals.shape[1] > 1 else totals[:, 0])]


def _plain(tree: Any, places: Ints | None, n_classes: int) -> PlainTree:
    is_split = tree.children_left >= 0
    numbers = np.where(is_split, np.cumsum(is_split) - 1, -np.cumsum(~is_split))
    children = np.column_stack([tree.children_left, tree.children_right])[is_split]
    values = np.ascontiguousarray(tree.value[~is_split, :, 0])
    if places is not None:
        values = np.zeros((len(values), n_classes))
        values[:, places] = tree.value[~is_split, 0]
    variables = tree.feature[is_split].astype(np.int64)
    return PlainTree(variables, tree.threshold[is_split], numbers[children], values)


@kernel(borrow=True)
def _add_tree(tree: PlainTree, cells: Array, totals: Floats) -> None:
    for i in range(len(cells)):
        node = 0 if len(tree.variables) else -1
        while node >= 0:
            node = tree.children[node, int(cells[i, tree.variables[node]] > tree.thresholds[node])]
        for out in range(totals.shape[1]):
            totals[i, out] += tree.values[-1 - node, out]

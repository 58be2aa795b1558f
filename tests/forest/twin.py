"""A slow, plain tree written from the mathematics, and a way to look inside one of the engine's."""

from itertools import combinations
from types import SimpleNamespace

import numpy as np

from featsift.models.trees import state
from featsift.models.trees.codes import code_table
from featsift.models.trees.forest import Settings, as_plan, grow_trees
from featsift.table.convert import as_table


def impurity(outputs, weights):
    """The weighted squared error. For class indicators that is the weight times the Gini index."""
    mean = np.average(outputs, axis=0, weights=weights)
    return float(weights @ ((outputs - mean) ** 2).sum(axis=1))


def left_sides(values, is_text):
    """Every way to split one column, as a mask of the rows that go left."""
    gaps = np.isnan(values)
    distinct = np.unique(values[~gaps])
    if is_text:
        for size in range(1, len(distinct) + 1):
            for levels in combinations(distinct, size):
                yield np.isin(values, levels)
    else:
        for threshold in distinct:
            yield values <= threshold
            if gaps.any():
                yield (values <= threshold) | gaps


def best_split(X, is_text, outputs, weights, least_leaf):
    """The greatest fall in impurity and the rows that go left, or None if no split is allowed."""
    best, before = None, impurity(outputs, weights)
    for values, text in zip(X.T, is_text, strict=True):
        for left in left_sides(values, text):
            if min(weights[left].sum(), weights[~left].sum()) >= least_leaf:
                gain = before - sum(impurity(outputs[s], weights[s]) for s in (left, ~left))
                if best is None or gain > best[0]:
                    best = gain, left
    return best


def plain_leaves(X, is_text, outputs, weights, rows):
    """The rows of each leaf of a fully grown tree."""
    found = best_split(X[rows], is_text, outputs[rows], weights[rows], 1)
    if found is None or not np.ptp(outputs[rows], axis=0).any():
        return {tuple(rows)}
    return set().union(
        *(plain_leaves(X, is_text, outputs, weights, rows[s]) for s in (found[1], ~found[1]))
    )


def engine_tree(
    X, y, task, *, seed=0, least_leaf=1, max_features=1.0, permutes=False, balanced=True
):
    """Grow one tree. Everything that comes back has its rows in the engine's order."""
    table = as_table(X, y, task)
    coded = code_table(table)
    n_rows, n_columns, n_classes = coded.n_rows, coded.n_columns, coded.n_classes
    settings = Settings("gini", 1, max_features, least_leaf, None, balanced)
    plan = as_plan(coded, settings.n_candidates(coded), settings)
    bag, tree = state.new_bag(n_rows, n_columns), state.new_tree(n_rows)
    walks = state.new_walks(n_rows, n_columns, n_classes) if permutes else None
    totals = state.new_totals(n_rows, n_columns, n_classes)
    seeds, node, batch = np.array([seed << 40]), state.new_node(n_rows), state.new_batch()
    grow_trees(plan, seeds, bag, node, batch, tree, walks, np.zeros(n_columns), totals)
    target = coded.target
    return SimpleNamespace(
        X=table.dense().T[np.argsort(table.y.values, kind="stable")],
        codes=coded.codes.T,
        is_text=coded.is_text,
        outputs=np.eye(n_classes)[target.astype(int)] if n_classes else target[:, None],
        weights=bag.copies.astype(float),
        nodes=tree,
        totals=totals,
    )


def goes_right(tree, node, codes):
    bits = np.unpackbits(
        tree.nodes.sides[4 * node : 4 * node + 4].view(np.uint8), bitorder="little"
    )
    return bits[codes[:, tree.nodes.column[node]]] == 1


def visit(tree, codes, rows, node=0):
    """Yield each node, the rows that reach it, and which of them go right (None at a leaf)."""
    left = int(tree.nodes.left[node])
    right = goes_right(tree, node, codes[rows]) if left else None
    yield node, rows, right
    if left:
        yield from visit(tree, codes, rows[~right], left)
        yield from visit(tree, codes, rows[right], left + 1)


def leaves(tree):
    """The rows that were grown into each leaf."""
    nodes = visit(tree, tree.codes, np.flatnonzero(tree.weights))
    return {tuple(rows) for _, rows, right in nodes if right is None}


def predict(tree, codes):
    """The weighted mean output of the rows that were grown into each row's leaf."""
    grown = {node: rows for node, rows, _ in visit(tree, tree.codes, np.flatnonzero(tree.weights))}
    answers = np.empty((len(codes), tree.outputs.shape[1]))
    for node, rows, right in visit(tree, codes, np.arange(len(codes))):
        if right is None:
            answers[rows] = np.average(tree.outputs[grown[node]], 0, tree.weights[grown[node]])
    return answers

"""Boosted decision trees as plain arrays, which a robot runs without scikit-learn."""

from typing import NamedTuple

import numpy as np

from harness.core.boxes import Array


class Trees(NamedTuple):
    """A row for each tree, all of one depth. The children of node n are 2n + 1 and 2n + 2."""

    columns: Array  # the feature that each node tests
    thresholds: Array  # above it, the second child follows
    leaves: Array

    def check(self) -> None:
        trees, nodes = self.columns.shape
        is_whole = self.columns.dtype.kind == "i" and (self.columns >= 0).all()
        shapes = self.thresholds.shape, self.leaves.shape
        if not is_whole or nodes & (nodes + 1) or shapes != ((trees, nodes), (trees, nodes + 1)):
            raise ValueError("its trees are damaged")

    def log_odds(self, rows: Array) -> Array:
        """The sum of the trees' leaves, for each row of features."""
        trees, nodes = self.columns.shape
        roots, starts = np.arange(trees) * nodes, np.arange(len(rows))[:, None] * rows.shape[1]
        node = np.zeros((len(rows), trees), np.intp)
        for _ in range(nodes.bit_length()):
            place = roots + node
            tested = rows.take(starts + self.columns.take(place))
            node = 2 * node + 1 + (tested > self.thresholds.take(place))
        return np.asarray(self.leaves.take(roots + np.arange(trees) + node - nodes).sum(axis=1))

"""Edge routing: the smallest curvature with which each edge keeps clear of the other nodes.

An edge is a quadratic Bézier curve. Its complex `bend` is the control point's offset from the midpoint, in units of the
chord: the real part is along the chord and the imaginary part across it. The reverse direction has the opposite sign.
"""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from causalsim.graphs.graph import Pair

CLEARANCE = 11
_OFFSETS = 1j * np.outer((0.07, 0.14, 0.22, 0.3, 0.39, 0.49, 0.6, 0.73, 0.9), (-1, 1)).ravel()
# A short edge needs these to pass a node with a long name.
_WIDE_OFFSETS = 1j * np.outer((1.05, 1.2, 1.4, 1.6, 1.85), (-1, 1)).ravel()
# Each stage's bends are tried on the edges whose best route so far exceeds its cost threshold.
_STAGES = (
    (-1, np.zeros(1, complex)),
    (0.5, _OFFSETS),
    (4, np.add.outer((-0.22, 0.22, -0.5, 0.5), _OFFSETS).ravel()),
    (15, np.add.outer((0, -0.3, 0.3), _WIDE_OFFSETS).ravel()),
)
# Larger layouts use only the first two stages, for speed.
_MAX_NODES_FOR_ALL_STAGES = 40
_CURVE_PARAMETERS = np.linspace(0, 1, 48)
_GRID_SIZE = 600
# The cost of one sample inside a node, at its outline, and outside the layout's bounds.
_INSIDE_COST, _OUTLINE_COST, _OUT_OF_BOUNDS_COST = 40, 12, 0.25
# A curve far outside the layout's bounds shrinks the whole picture, which makes a large one illegible. From this many
# nodes, each pixel by which a curve exceeds the margin has a cost, and a wide detour loses to crossing a node.
_MIN_NODES_FOR_OVERSHOOT_COST, _OVERSHOOT_MARGIN, _OVERSHOOT_COST = 20, 15, 8
# A node is modelled as a rounded box, which contains an ellipse and nearly contains a confounder's square.
_CORNER_RADIUS = 9


class Route(NamedTuple):
    bend: complex
    crosses_node: bool


def compute_control_point(start: complex, end: complex, bend: complex) -> complex:
    return start + (end - start) * (0.5 + bend)


def evaluate_curve(
    start: complex | np.ndarray, end: complex | np.ndarray, bend: complex | np.ndarray, t: np.ndarray
) -> np.ndarray:
    return np.asarray(start + (end - start) * (t + 2 * t * (1 - t) * bend))


class Router:
    """Computes and caches the route of each pair, so that it is the same in every panel."""

    def __init__(self, positions: Mapping[str, complex], half_sizes: Mapping[str, complex]) -> None:
        self._index = {name: index for index, name in enumerate(positions)}
        self._points = np.array([*positions.values()] or [0], complex)
        halves = np.array([*half_sizes.values()] or [0], complex)
        low, high = self._points - halves - CLEARANCE * (1 + 1j), self._points + halves + CLEARANCE * (1 + 1j)
        corner = complex(low.real.min(), low.imag.min())
        size = complex(high.real.max(), high.imag.max()) - corner
        self._centre, self._half_size = corner + size / 2, size / 2
        self._cell_size = max(2.0, max(size.real, size.imag) / _GRID_SIZE)
        self._origin = corner - self._cell_size * (1 + 1j)
        # Each cell holds its nearest node and its cost, so that a collision test is a look-up.
        shape = (int(size.real / self._cell_size) + 3, int(size.imag / self._cell_size) + 3)
        self._owner, self._cost = np.full(shape, -1, np.int16), np.full(shape, _OUT_OF_BOUNDS_COST, np.float32)
        self._cost[1:-1, 1:-1] = 0
        x, y = ((np.arange(count) + 0.5) * self._cell_size for count in shape)
        bounds = zip(*self._to_cell_indices(low), *self._to_cell_indices(high), strict=True)
        for index, (x0, y0, x1, y1) in enumerate(bounds):
            centre, inner = self._points[index] - self._origin, halves[index] - _CORNER_RADIUS * (1 + 1j)
            dx = np.maximum(abs(x[x0 : x1 + 1, None] - centre.real) - inner.real, 0)
            dy = np.maximum(abs(y[y0 : y1 + 1] - centre.imag) - inner.imag, 0)
            depth = np.maximum(1 - (np.hypot(dx, dy) - _CORNER_RADIUS) / CLEARANCE, 0)
            cost, cells = np.where(depth > 1, _INSIDE_COST, _OUTLINE_COST * depth**2), np.s_[x0 : x1 + 1, y0 : y1 + 1]
            self._owner[cells][cost > self._cost[cells]] = index
            self._cost[cells] = np.maximum(cost, self._cost[cells])
        self._routes: dict[Pair, Route] = {}

    def compute_routes(self, pairs: Iterable[Pair]) -> Mapping[Pair, Route]:
        """Return each pair's route from its first node to its second."""
        if new_pairs := [pair for pair in pairs if pair not in self._routes]:
            ends = np.array([(self._index[a], self._index[b]) for a, b in new_pairs])
            best, lowest_cost = np.zeros(len(ends), complex), np.full(len(ends), np.inf)
            for threshold, bends in _STAGES if len(self._points) <= _MAX_NODES_FOR_ALL_STAGES else _STAGES[:2]:
                blocked = np.flatnonzero(lowest_cost > threshold)
                # Batches bound the size of the temporary arrays.
                for batch in np.array_split(blocked, 1 + len(blocked) * len(bends) // 1000):
                    costs = self._sample_costs(ends[batch], bends[:, None, None]).sum(axis=-1)
                    costs += 6 * abs(bends[:, None])
                    if len(self._points) >= _MIN_NODES_FOR_OVERSHOOT_COST:
                        costs += _OVERSHOOT_COST * self._compute_overshoot(ends[batch], bends[:, None, None])
                    is_improved = costs.min(axis=0) < lowest_cost[batch]
                    best[batch[is_improved]] = bends[costs.argmin(axis=0)[is_improved]]
                    lowest_cost[batch] = np.minimum(lowest_cost[batch], costs.min(axis=0))
            crosses = self._sample_costs(ends, best[:, None]).max(axis=-1) >= _INSIDE_COST
            self._routes.update(zip(new_pairs, map(Route, best.tolist(), crosses.tolist(), strict=True), strict=True))
        return self._routes

    def _sample_costs(self, ends: np.ndarray, bends: np.ndarray) -> np.ndarray:
        """Return the cost at each sample of each curve, which is 0 near the curve's own `ends`."""
        a, b = ends[:, :1], ends[:, 1:]
        x, y = self._to_cell_indices(evaluate_curve(self._points[a], self._points[b], bends, _CURVE_PARAMETERS))
        cells = x * self._owner.shape[1] + y
        owners = self._owner.take(cells)
        return np.asarray(self._cost.take(cells) * ((owners != a) & (owners != b)))

    def _compute_overshoot(self, ends: np.ndarray, bends: np.ndarray) -> np.ndarray:
        """Return the distance by which each curve exceeds the layout's bounds and their margin."""
        start, end = self._points[ends[:, :1]], self._points[ends[:, 1:]]
        offsets = evaluate_curve(start, end, bends, _CURVE_PARAMETERS[4::6]) - self._centre
        distances = np.maximum(abs(offsets.real) - self._half_size.real, abs(offsets.imag) - self._half_size.imag)
        return np.asarray(np.maximum(distances.max(axis=-1) - _OVERSHOOT_MARGIN, 0))

    def _to_cell_indices(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        scaled, (width, height) = (points - self._origin) * (1 / self._cell_size), self._owner.shape
        return scaled.real.astype(int).clip(0, width - 1), scaled.imag.astype(int).clip(0, height - 1)

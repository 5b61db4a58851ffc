"""Greedy placement of node tags and edge labels without overlap."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from causalsim.plots.layout import compute_half_size, estimate_text_width

LABEL_SIZE, TAG_SIZE = 12, 14
# The candidate label positions, as fractions of the edge's length.
_CANDIDATE_FRACTIONS = np.linspace(0.2, 0.8, 13)
# The candidate directions of a tag from its node, and its candidate distances from the outline.
_TAG_DIRECTIONS = -1j * np.exp(2j * np.pi * np.arange(24) / 24)
_TAG_DISTANCES = np.array([2, 9, 17, 26])

# The centre and half size of a box.
type Obstacle = tuple[complex, complex]


class Label(NamedTuple):
    text: str
    position: complex
    half_size: complex
    colour: str


class EdgeLine(NamedTuple):
    """`points` sample the visible part of an edge. `text` may be empty."""

    points: np.ndarray
    text: str
    colour: str


def place_tag(
    name: str, text: str, positions: Mapping[str, complex], lines: Sequence[EdgeLine], obstacles: Sequence[Obstacle]
) -> Label:
    """Place `text` beside the node `name`.

    In order of priority, it is clear of `obstacles`, nearer to `name` than to the other nodes in `positions`, near, and
    off the `lines`.
    """
    centre = positions[name]
    half_size = complex(1.08 * estimate_text_width(text, TAG_SIZE) / 2 + 1, TAG_SIZE / 2)  # Bold is 8% wider.
    reach = compute_half_size(name) + half_size + _TAG_DISTANCES[:, None] * (1 + 1j)
    on_square = _TAG_DIRECTIONS / np.maximum(abs(_TAG_DIRECTIONS.real), abs(_TAG_DIRECTIONS.imag))
    candidates = (centre + on_square.real * reach.real + 1j * on_square.imag * reach.imag).ravel()
    # Prefer above and below, then the sides, then the corners.
    cost = np.add.outer(
        1.5 * _TAG_DISTANCES, 4 * abs(on_square.real) + 8 * abs(on_square.real * on_square.imag)
    ).ravel()
    centres, half_sizes = np.array(obstacles).T
    overlap = _compute_overlap(candidates, centres, half_sizes + half_size)
    cost += 200 * (overlap > 0) + 20 * overlap
    node_half_sizes = np.array([compute_half_size(node) for node in positions])
    offsets = candidates[:, None] - np.array([*positions.values()])
    distances = np.hypot(
        np.maximum(abs(offsets.real) - node_half_sizes.real, 0), np.maximum(abs(offsets.imag) - node_half_sizes.imag, 0)
    )
    cost += 100 * (distances.argmin(axis=1) != list(positions).index(name))
    if lines:
        points = np.concatenate([line.points[::4] for line in lines])
        cost += np.minimum(
            20, 0.4 * _compute_overlap(candidates, points[abs(points - centre) < 200], half_size + 2 + 2j)
        )
    return Label(text, complex(candidates[cost.argmin()]), half_size, "")


def place_labels(lines: Sequence[EdgeLine], obstacles: Sequence[Obstacle]) -> list[Label]:
    """Place each text on its line, or beside a line too short for it, avoiding `obstacles` and other labels."""
    occupied, labels = [*obstacles], []
    samples = np.array([_interpolate_points(line.points, np.linspace(0, 1, 16)) for line in lines])
    for index, (points, text, colour) in enumerate(lines):
        if not text:
            continue
        half_size = complex(estimate_text_width(text, LABEL_SIZE) / 2 + 2, 7)
        on_line = _interpolate_points(points, _CANDIDATE_FRACTIONS)
        normal = 1j * np.sign(_interpolate_points(points, _CANDIDATE_FRACTIONS + 0.1) - on_line)
        side_offsets = normal * (abs(normal.real) * half_size.real + abs(normal.imag) * half_size.imag + 4)
        candidates = np.concatenate([on_line, on_line + side_offsets, on_line - side_offsets])
        is_short = abs(points[-1] - points[0]) < 2 * half_size.real + 24
        preference = np.add.outer([40 * is_short, 6, 6], 4 * abs(_CANDIDATE_FRACTIONS - 0.5)).ravel()
        centres, half_sizes = np.array(occupied).T
        cost = 4 * _compute_overlap(candidates, centres, half_sizes + half_size) + preference
        cost += _compute_overlap(candidates, np.delete(samples, index, axis=0).ravel(), half_size + 2 + 2j)
        position = complex(candidates[cost.argmin()])
        occupied.append((position, half_size))
        labels.append(Label(text, position, half_size, colour))
    return labels


def _interpolate_points(points: np.ndarray, fractions: np.ndarray) -> np.ndarray:
    return np.asarray(np.interp(fractions, np.linspace(0, 1, len(points)), points))


def _compute_overlap(candidates: np.ndarray, centres: np.ndarray, half_sizes: complex | np.ndarray) -> np.ndarray:
    """Return each candidate's total penetration depth into the boxes with these `centres` and `half_sizes`."""
    offsets = candidates[:, None] - centres
    return np.asarray(
        np.minimum(half_sizes.real - abs(offsets.real), half_sizes.imag - abs(offsets.imag)).clip(0).sum(axis=1)
    )

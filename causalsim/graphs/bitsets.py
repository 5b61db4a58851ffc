"""Sets of node indices as Python integers, whose unions and intersections run a machine word at a time."""

from collections.abc import Iterable, Iterator, Sequence


def iter_indices(mask: int) -> Iterator[int]:
    """Yield the indices in `mask`, in ascending order."""
    while mask:
        lowest = mask & -mask
        yield lowest.bit_length() - 1
        mask ^= lowest


def to_mask(indices: Iterable[int]) -> int:
    mask = 0
    for index in indices:
        mask |= 1 << index
    return mask


def compute_union(masks: Sequence[int], mask: int) -> int:
    """Return the union of `masks[i]` over the indices i in `mask`."""
    result = 0
    while mask:
        index = mask.bit_length() - 1
        result |= masks[index]
        mask ^= 1 << index
    return result


def compute_closure(successors: Sequence[int], start: int, within: int = -1) -> int:
    """Return `start` and the nodes reachable from it through `successors` without leaving `within`."""
    reached = frontier = start
    while frontier:
        frontier = compute_union(successors, frontier) & within & ~reached
        reached |= frontier
    return reached

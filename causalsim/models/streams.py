"""Counter-based random streams, keyed by name, so that changing one setting leaves every other draw unchanged.

Structure and weights come from a hash and not from NumPy's generators, whose output may change between releases:
a stored link must always open the same model.
"""

from collections.abc import Iterable
from functools import lru_cache
from hashlib import blake2b

import numpy as np

from causalsim.errors import check_count

MAX_SEED = 2**63 - 1

_GOLDEN_GAMMA, _LAST_SHIFT, _DISCARDED_BITS = (np.array(value, np.uint64) for value in (0x9E3779B97F4A7C15, 31, 12))
_ROUNDS = [
    [np.array(value, np.uint64) for value in pair] for pair in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB))
]


def hash_names(names: Iterable[str]) -> np.ndarray:
    """Return a 64-bit hash of each name, for use as a counter."""
    return np.frombuffer(b"".join(map(_hash_name, names)), dtype="<u8")


def draw_uniform(seed: int, stream: str, *counters: np.ndarray) -> np.ndarray:
    """Draw one value from (0, 1) for each counter. The `counters` arrays broadcast against each other."""
    state = np.frombuffer(_hash_name(f"{check_count('seed', seed, 0, MAX_SEED)} {stream}"), dtype="<u8")
    for counter in counters:
        # The finaliser of SplitMix64 (Steele, Lea and Flood 2014).
        state = state + counter.astype(np.uint64, copy=False) * _GOLDEN_GAMMA
        for shift, factor in _ROUNDS:
            state ^= state >> shift
            state *= factor
        state ^= state >> _LAST_SHIFT
    return ((state >> _DISCARDED_BITS).astype(float) + 0.5) * 2.0**-52


def draw_normal(seed: int, stream: str, *counters: np.ndarray) -> np.ndarray:
    """Draw one standard normal value for each counter (Box and Muller 1958)."""
    radius = np.sqrt(-2 * np.log(draw_uniform(seed, f"{stream} radius", *counters)))
    return radius * np.cos(2 * np.pi * draw_uniform(seed, f"{stream} angle", *counters))


def create_rng(seed: int, stream: str, reuse: np.random.Generator | None = None) -> np.random.Generator:
    """Return a fast generator for bulk draws such as samples. Reseeding `reuse` is much faster than creating one."""
    rng = reuse or np.random.Generator(np.random.SFC64(check_count("seed", seed, 0, MAX_SEED)))
    state = np.frombuffer(blake2b(f"{int(seed)} {stream}".encode(), digest_size=32).digest(), dtype="<u8")
    rng.bit_generator.state = {"bit_generator": "SFC64", "state": {"state": state}, "has_uint32": 0, "uinteger": 0}
    return rng


@lru_cache(maxsize=1024)
def _hash_name(name: str) -> bytes:
    return blake2b(name.encode(), digest_size=8).digest()

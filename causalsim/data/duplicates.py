"""Duplicated rows, which overstate the sample size and so add false edges."""

import math

import numpy as np
import pandas as pd

# Fewer repeated rows than this share hardly change a test.
_MIN_REPEATED_SHARE = 0.1
# Coarse columns repeat by chance, so one column must have more distinct values than this.
_MAX_COARSE_LEVELS = 20
# The repeated rows must exceed those expected of independent columns by this factor.
_MIN_EXCESS_FACTOR = 100


def drop_table_copies(data: pd.DataFrame, table: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """Return one copy of `data` if all its rows are repeated, also in the other columns of its source `table`.

    Any other repeats that chance cannot explain may be real, so they are kept with a note.
    """
    if data.empty or data.iloc[:, :3].duplicated().mean() < _MIN_REPEATED_SHARE:
        return data
    hashes = pd.util.hash_pandas_object(data, index=False)
    counts, is_repeat = hashes.value_counts().to_numpy(), hashes.duplicated().to_numpy()
    if (counts > 1).mean() < _MIN_REPEATED_SHARE or _can_repeat_by_chance(data[~is_repeat], int((counts > 1).sum())):
        return data
    if (copy_count := int(np.gcd.reduce(counts))) > 1 and table.astype(str).duplicated(keep=False).all():
        notes.append(
            f"Left out {len(data) - len(data) // copy_count:,} of {len(data):,} rows: the table holds every row "
            f"{copy_count} times. If they are separate cases, add an ID column."
        )
        return data[hashes.groupby(hashes.to_numpy()).cumcount().to_numpy() % copy_count == 0]
    notes.append(
        f"Kept {is_repeat.sum():,} of {len(data):,} rows that repeat an earlier row in every column used. "
        "If they are copies, delete them, since copies add false edges."
    )
    return data


def _can_repeat_by_chance(distinct_rows: pd.DataFrame, repeated_count: int) -> bool:
    shares = [values.value_counts(normalize=True, dropna=False).to_numpy() for _, values in distinct_rows.items()]
    expected_count = math.comb(len(distinct_rows), 2) * math.prod(float(share @ share) for share in shares)
    return max(map(len, shares)) <= _MAX_COARSE_LEVELS or repeated_count < _MIN_EXCESS_FACTOR * expected_count

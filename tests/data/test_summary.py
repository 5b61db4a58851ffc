import pickle

import numpy as np
import pandas as pd
import pytest

import causalsim as cs
from causalsim.data.summary import summarize_data
from causalsim.data.validation import ColumnError, TooFewRowsError
from causalsim.errors import CollinearError

DATA = cs.block_model(1, 5).sample(200)
METHODS = [cs.pc, cs.frugal_pc, cs.fci, cs.frugal_fci, cs.anchored_sp, cs.frugal_search]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("data", "message"),
    [
        (DATA.assign(flat=0.1), "Constant.*flat"),
        (DATA.assign(copy=3 * DATA.A2 + 1), "A2 and copy are duplicates"),
        (DATA.assign(total=DATA.A1 + DATA.A4), "A1, A4 and total are collinear"),
        (DATA.assign(total=DATA.A1 + DATA.A4).round(6), "A1, A4 and total are collinear"),
        (DATA.assign(A3=DATA.A3.mask(DATA.index > 7)), "Fewer than 10 values in A3"),
        (DATA.assign(A3=DATA.A3.mask(DATA.index > 7).astype("Float64")), "Fewer than 10 values in A3"),
        (DATA.assign(A3=DATA.A3.head(100), A4=DATA.A4.tail(100)), "A3 and A4 are observed together in fewer"),
        (DATA.assign(A3=DATA.A3.head(100), flat=0.1), "Constant.*flat"),
        (DATA.assign(A3=DATA.A3.head(100), total=(DATA.A1 + DATA.A4).tail(150)), "A1, A4 and total are collinear"),
        (DATA.assign(A3=np.inf), "Infinite values in A3"),
        (DATA.assign(A3=DATA.A3 * 1e200), "A3 overflow"),
        (DATA.assign(day=np.datetime64("2020-01-01")), "real numbers.*day"),
        (DATA.head(4), "Too few rows.*there are 4"),
        (DATA[["A1"]], "at least 2 variables"),
        (DATA.rename(columns={"A1": "A2"}), "A2 appears more than once"),
        (DATA.A1, "table of numbers"),
        (cs.Covariance(DATA.cov(), 5), "Too few rows"),
        (cs.Covariance(DATA.cov().iloc[::-1], 50), "same labels"),
        (cs.Covariance([[1, 2], [2, 1]], 50), "not positive definite on X1 and X2"),
        (cs.Covariance([[1, 0.5], [0, 1]], 50), "not symmetric"),
    ],
)
def test_invalid_data_error_names_the_columns(method, data, message):
    with pytest.raises(cs.CausalSimError, match=message):
        method(data)


@pytest.mark.parametrize("method", METHODS)
def test_every_kind_of_input_gives_one_graph(method):
    frame = DATA.set_axis([f"X{index}" for index in range(1, 6)], axis=1)
    inputs = [frame, frame.to_numpy(), frame + 1e6, frame.convert_dtypes(), cs.Covariance(frame.cov(), len(frame))]
    assert len({method(data).graph for data in inputs}) == 1


def test_names_and_their_order_are_kept():
    assert cs.pc(pd.DataFrame(DATA.to_numpy()[:, :3], columns=["z é", 7, "a"])).graph.nodes == ("z é", "7", "a")


@pytest.mark.parametrize("options", [{"alpha": 0}, {"alpha": 5}, {"grid": 0}, {"max_depth": -1}, {"colliders": "x"}])
def test_invalid_options_are_rejected(options):
    with pytest.raises(cs.CausalSimError, match=next(iter(options))):
        cs.frugal_pc(DATA, **options)


@pytest.mark.parametrize(
    ("data", "kind", "fields"),
    [
        (DATA.assign(total=DATA.A1 + DATA.A4), CollinearError, {"columns": ("A1", "A4", "total")}),
        (DATA.assign(flat=0.1), ColumnError, {"columns": ("flat",), "fault": "constant"}),
        (DATA.assign(A3=np.inf), ColumnError, {"columns": ("A3",), "fault": "missing"}),
        (DATA.assign(day=np.datetime64("2020-01-01")), ColumnError, {"columns": ("day",), "fault": "not numbers"}),
        (cs.Covariance([[1, 2], [2, 1]], 50), ColumnError, {"columns": ("X1", "X2"), "fault": "indefinite"}),
        (DATA.head(4), TooFewRowsError, {"needed": 10}),
    ],
)
def test_error_attributes_survive_pickling(data, kind, fields):
    with pytest.raises(kind) as caught:
        cs.pc(data)
    assert vars(pickle.loads(pickle.dumps(caught.value))) == fields


@pytest.mark.parametrize("offset", [0, 3, 15, 1e3, 1e8])
@pytest.mark.parametrize("row_count", [50, 5_000])
def test_the_covariance_keeps_its_digits_at_any_offset(offset, row_count):
    data = cs.block_model(1, 5).sample(row_count) + offset
    summary = summarize_data(data)
    expected = np.cov(data[list(summary.names)], rowvar=False)
    np.testing.assert_allclose(summary.covariance, expected, rtol=0, atol=1e-11)

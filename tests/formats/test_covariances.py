from io import BytesIO

import numpy as np
import pandas as pd
import pytest

import causalsim as cs

NAMES = ["a", "b", "c"]
MATRIX = pd.DataFrame([[1, 0.5, -0.2], [0.5, 1, 0.3], [-0.2, 0.3, 1]], NAMES, NAMES)
FORMS = [
    MATRIX.to_csv(),
    MATRIX.to_csv(index=False),
    MATRIX.to_csv(header=False),
    MATRIX.to_csv(sep=";", decimal=","),
    MATRIX.to_string(),
    "a,b,c\n1,5e-1,-2e-1\n0.5,1,3e-1\n-0.2,0.3,1",
    "a b c\n1\n.5 1\n-.2 .3 1",
    ",a,b,c\na,1,.5,-.2\nb,,1,.3\nc,,,1",
    ",a,b\na,,\nb,.5,\nc,-.2,.3",
    "Table 2\n\nVariable,1,2,3\n1. a,—,,\n2. b,.50**,(.81),\n3. c,−.20*,.30,—\nNote. * p < .05",
    "80\na\tb\tc\n1\n0.5\t1\n-0.2\t0.3\t1\n",
]


def to_buffer(content):
    return BytesIO(content.encode() if isinstance(content, str) else content)


@pytest.mark.parametrize("content", [*FORMS, MATRIX.to_parquet()], ids=lambda content: repr(content[:20]))
def test_every_layout_is_read_as_covariance_and_rejected_as_table(content):
    covariance = cs.read_covariance(to_buffer(content), 50)
    pd.testing.assert_frame_equal(covariance.matrix, MATRIX)
    assert covariance.n == 50
    with pytest.raises(cs.CovarianceFileError):
        cs.read_table(to_buffer(content))


def test_only_tetrad_states_n():
    assert cs.read_covariance(to_buffer(FORMS[-1])).n == 80
    with pytest.raises(cs.CovarianceFileError, match="Give n"):
        cs.read_covariance(to_buffer(FORMS[0]))


@pytest.mark.parametrize(
    "text", [",M,SD,1,2,3\na,9,2,1\nb,8,3,.5,1\nc,7,4,-.2,.3,1", FORMS[0] + "Mean,9,8,7\nSD,2,3,4"]
)
def test_standard_deviations_give_covariances(text):
    np.testing.assert_allclose(cs.read_covariance(to_buffer(text), 50).matrix, MATRIX * np.outer([2, 3, 4], [2, 3, 4]))


@pytest.mark.parametrize("seed", range(20))
def test_random_matrices_are_distinguished_from_data(seed):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(rng.integers(0, 2 + seed % 3, (40, 3 + seed))).add_prefix("v")
    assert cs.read_table(to_buffer(data.to_csv(index=False))).equals(data)
    matrix, keep = data.cov(), [np.tril, np.triu, np.asarray][seed % 3]
    text = matrix.where(keep(np.ones(matrix.shape, bool))).to_csv(index=seed % 2, sep=",\t"[seed % 4 // 2])
    pd.testing.assert_frame_equal(cs.read_covariance(to_buffer(text), 40).matrix, matrix)


@pytest.mark.parametrize(
    "text", [FORMS[0].replace("-0.2", word) for word in ("NA", "(0.2)", "-")] + [MATRIX[::-1].to_csv()]
)
def test_malformed_matrix_is_rejected_by_both_readers(text):
    with pytest.raises(cs.CovarianceFileError):
        cs.read_table(to_buffer(text))
    with pytest.raises(cs.CausalSimError):
        cs.read_covariance(to_buffer(text), 50)


def test_asymmetric_matrix_is_not_read_as_table():
    text = FORMS[0].replace("c,-0.2", "c,0.2")
    with pytest.raises(cs.CovarianceFileError):
        cs.read_table(to_buffer(text))
    with pytest.raises(cs.CausalSimError, match="not symmetric for a and c"):
        cs.pc(cs.read_covariance(to_buffer(text), 50))

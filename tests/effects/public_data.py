"""Public data sets, read as shipped from the `causaldata` package (Huntington-Klein and Barrett).

NHEFS is from Hernán and Robins (2020). The job training data are LaLonde's (1986), in the sample of Dehejia and Wahba
(1999).
"""

from importlib.metadata import distribution

import pandas as pd

import causalsim as cs

NHEFS_COVARIATES = ["sex", "race", "age", "education", "smokeintensity", "smokeyrs", "exercise", "active", "wt71"]
LALONDE_COVARIATES = ["age", "educ", "black", "hisp", "marr", "nodegree", "re74", "re75"]


def read_data_set(name):
    return cs.read_table(distribution("causaldata").locate_file(f"causaldata/{name}/{name}.dta"))


def read_lalonde_with_cps_controls():
    return pd.concat(
        [read_data_set("nsw_mixtape").query("treat == 1"), read_data_set("cps_mixtape")], ignore_index=True
    )

"""The one way from a table to numbers, for the library, the command line and the dashboard.

- `inputs`, `covariance`: the accepted forms of data, and the arguments that name their columns.
- `column_types`, `missing_values`: what a column is, and which rows count. `columns` applies both to a table.
- `encoding`, `rating_scales`: a table as a float matrix, with the type that each column's dtype and values give it.
- `preparation`: the cleaning pipeline, with `transforms` and the `matching` of columns to a graph's nodes.
- `column_notes`: a file reader's notes on particular columns.
- `validation`, `summary`: the one validator, and the `DataSummary` that every method and estimator reads.
- `diagnostics`: departures from the linear Gaussian assumptions.
"""

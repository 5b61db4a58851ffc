"""Every size limit. Input that exceeds one is rejected before any work is done."""

from causalsim.errors import CausalSimError, format_magnitude

NODES = 5_000
EDGES = 1_000_000
SAMPLE_CELLS = 500_000_000
EXACT_SEARCH_VARIABLES = 18
LIKELIHOOD_VARIABLES = 300
HIDDEN_SEARCH_VARIABLES = 120
LIKELIHOOD_EDGES = 2_000
CHECKED_NODES = 150
CLASS_ORIENTATIONS = 2_000
INDICATOR_COLUMNS = 1_000
INDICATOR_CELLS = 30_000_000
DISTRICT_PARAMETERS = 1_500
FITTED_PARAMETERS = 400
TABLE_BYTES = 200_000_000
# What a table file may expand to.
TABLE_CELLS = 20_000_000
UNPACKED_BYTES = 500_000_000
WORKBOOK_PARTS = 10_000
INDEX_LEVELS = 20
TABLE_LINE_CHARACTERS = 1_000 * NODES
TABLE_ROW_CELLS = 16_384  # Excel may pad a row to its last column
QUOTED_GAPS = 200_000
# The search for confounders to hide: graphs drawn, and nodes plus edges summed over every graph and set tried.
HIDING_GRAPHS = 300
HIDING_WORK = 150_000
GRID = 10_000
ENSEMBLE_CELLS = 25_000_000
SWEEP_CELLS = 10_000
SWEEP_METHODS = 1_000
SWEEP_METRICS = 100
SWEEP_REPEATS = 1_000_000
RESULTS_BYTES = 200_000_000
FIGURE_POINTS = 2_000
FIGURE_PARTS = 30
LINK_CHARACTERS = 60_000
LESSON_BYTES = 200_000
WORKSHEET_PROBLEMS = 100
# An exported page stores one state for each subset of its hideable nodes. Elements are nodes and edges, in all states.
HIDEABLE_NODES = 10
PAGE_ELEMENTS = 250_000
SCENARIO_BYTES = 20_000_000
SCENARIO_VALUES = 2_000_000
GRAPH_FILE_BYTES = 50_000_000
# Room for the largest graph with a blank line after each statement, and for a matrix row of long numbers.
GRAPH_FILE_LINES = 2 * (NODES + EDGES) + 1_000
GRAPH_ROW_CHARACTERS = 200 * NODES
DAGITTY_DEPTH = 50
# What groups may stand for once written out. A statement counts for ten more than its names.
DAGITTY_GROUP_CHARACTERS = 2_000_000
DAGITTY_UNKNOWN_FLAGS = 100
# Graph formats whose parsers are slower.
MARKUP_CHARACTERS = 5_000_000
KNOWLEDGE_FILE_BYTES = 2_000_000
KNOWLEDGE_PAIRS = 250_000

DASHBOARD_NODES = 500
DASHBOARD_ROWS = 100_000
# Rows times nodes. A download cannot be stopped, so it must be made in about two seconds.
DASHBOARD_BUNDLE_CELLS = 500_000
DASHBOARD_SWEEP_RUNS = 20_000
DASHBOARD_RUN_SECONDS = 20
DASHBOARD_RESAMPLING_SECONDS = 40
STORE_BYTES = 1_000_000_000
STORE_HOURS = 4
DRAWN_EDGES = 3_000
LABELLED_EDGES = 200


def check_size(description: str, size: int, limit: int) -> None:
    if size > limit:
        raise CausalSimError(f"Too many {description}: {format_magnitude(size)}, where the limit is {limit:,}.")

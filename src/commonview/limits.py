"""The sizes that methods and the test take, known without importing them."""

MAX_GRAM_SIDE = 25_000  # for linear methods: the smaller of samples and features
MAX_CHANNELS = 5000  # for IDCCAE: features in all
LEVEL = 0.05  # a component counts as real up to this p-value
SECOND_LOOK = 0.01  # the level for sparse CCA, where a study's first method finds nothing
HEATMAP_SAMPLES = 400
MIN_GROUPS = 6  # flipping the signs of g groups gives no p-value below 2^(1 − g)


def predictor_rows(n_features: int) -> int:
    """The most samples that a study's predictor uses."""
    return 4000 if n_features > 4000 else 20_000


def too_few_groups(count: int, needed: int = MIN_GROUPS) -> str:
    return f"There are too few groups for any finding: {count}, where {needed} are needed."

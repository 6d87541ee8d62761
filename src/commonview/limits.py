"""The sizes that methods and the test take, known without importing them."""

MAX_GRAM_SIDE = 25_000  # for linear methods: the smaller of samples and features
MAX_CHANNELS = 5000  # for IDCCAE: features in all
LEVEL = 0.05  # a component counts as real up to this p-value
SECOND_LOOK = 0.01  # the level for sparse CCA, where a study's first method finds nothing
HEATMAP_SAMPLES = 400
MAX_PREDICTOR_ROWS, MAX_PREDICTOR_SIDE = 20_000, 4000  # the second, of samples or features
MIN_GROUPS = 6  # flipping the signs of g groups gives no p-value below 2^(1 − g)


def too_few_groups(count: int, needed: int = MIN_GROUPS) -> str:
    return f"There are too few groups for any finding: {count}, where {needed} are needed."

"""The sizes that methods take, known without importing them."""

MAX_GRAM_SIDE = 25_000  # for linear methods: the smaller of samples and features
MAX_CHANNELS = 5000  # for IDCCAE: features in all

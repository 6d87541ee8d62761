"""The estimators. They see arrays: no paths, labels or dataset names."""

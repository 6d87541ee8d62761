"""Metrics, model selection and significance."""

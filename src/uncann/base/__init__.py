"""Dtypes and promotion, the SoC table, errors and status codes."""

"""Run with `make bench`."""

"""Operator projects: op_host and op_kernel, built and run as one operator."""

"""A custom operator as one of PyTorch's. Importing most of these modules imports PyTorch."""

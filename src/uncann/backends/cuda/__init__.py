"""NVIDIA GPUs: PTX from the same lowering, and the driver. Nothing here is imported until a GPU is wanted."""

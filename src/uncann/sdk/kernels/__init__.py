"""C++ kernels on the model of the AI Core."""

"""What C and C++ programs compile and link against, and the builder. The submodules are internal."""

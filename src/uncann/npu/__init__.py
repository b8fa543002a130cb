"""What the real torch_npu needs around it. The submodules are internal."""

"""Arrays and tensors of other libraries as operands, and results in the caller's own kind."""

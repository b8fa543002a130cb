"""The array functions, `plan` and `fuse`."""

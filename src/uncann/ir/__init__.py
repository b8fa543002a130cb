"""The element graph: what an operator does to one element, with no shapes or memory in it."""

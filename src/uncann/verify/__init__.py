"""Testing an operator against a reference."""

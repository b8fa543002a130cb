"""From element graphs to machine code."""

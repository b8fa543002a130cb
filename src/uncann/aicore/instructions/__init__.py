"""The instructions. `table` declares each of them once; the other modules carry them out."""

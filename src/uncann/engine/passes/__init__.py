"""Functions of rows, as lists of passes."""

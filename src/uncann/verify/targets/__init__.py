"""The kinds of thing that can be tested, behind one interface."""

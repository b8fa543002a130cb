"""A model of the AI Core's vector unit that computes, checks and estimates time."""

"""A run as text, JSON, JUnit XML and HTML. What users wrote is only ever text in them."""

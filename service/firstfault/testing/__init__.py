"""Judge the spans that a test produces."""

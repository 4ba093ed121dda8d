"""The report, its redaction and its renderers."""

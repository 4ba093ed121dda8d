"""What a trace file may cost. `docs/reference/reports.md` states each of these."""

MIB = 1024 * 1024

MAX_RECORD_BYTES = 256 * MIB
"""One line, array element or protobuf request. OTLP itself recommends no more than 64 MiB."""
MAX_EXPANSION = 500
"""Real traces shrink 10 to 100 times."""
EXPANSION_ALLOWANCE_BYTES = 32 * MIB
"""This much may come out of any compressed file, however small it is."""
MAX_JSON_DEPTH = 100
"""In a document that spreads over lines."""
MAX_BAD_RECORDS_IN_A_ROW = 1000
MAX_LISTED_PROBLEMS = 20
"""For each file. The rest are counted."""
MEMORY_BYTES = 64 * MIB
"""How much input is grouped by trace in memory, before it goes to a temporary file."""
MAX_LOOSE_EVALUATIONS = 100_000

RECORD_TOO_LARGE = f"a record is larger than the limit of {MAX_RECORD_BYTES // MIB} MiB; split it into several requests"

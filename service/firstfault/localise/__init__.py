"""From the results of checks to first faults: recovery, dependencies, the frontier and attribution."""

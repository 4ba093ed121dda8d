"""From the results of checks to findings: recovery, dependencies, and the frontier."""

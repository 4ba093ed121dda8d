"""How often the blame falls on the right step, in runs whose faults are known."""

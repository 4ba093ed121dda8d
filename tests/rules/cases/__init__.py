"""For each rule that reads content: sessions that break it, and healthy ones that look alike."""

from tests.rules.cases import claims, coding, loop, prompt, reply, request, sql

_GROUPS = (loop, prompt, reply, claims, request, coding, sql)
FAULTS = {rule: cases for group in _GROUPS for rule, cases in group.FAULTS.items()}
HEALTHY = {rule: cases for group in _GROUPS for rule, cases in group.HEALTHY.items()}

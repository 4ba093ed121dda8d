"""The attributes and events that applications write for us. `docs/guides/privacy.md` is the manual."""

RECORDED = "firstfault.recorded."
"""Followed by a name: a comparison, a digest or a state snapshot."""
CANCELLED = "firstfault.cancelled"
DIGEST = "hmac:"
"""Followed by a tag for the key and scope, a colon and the digest."""
DIGEST_CHARS = 32
EVALUATION = "firstfault.evaluation."
"""Followed by what the conventions have no key for: versions, and who reviewed."""

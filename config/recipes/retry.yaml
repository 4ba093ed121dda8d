# A failed attempt stays on record as recovered. The retry itself has three obligations.
checks:
  - id: retry-is-eligible
    owner: retry-policy
    at: {tool: search_articles}
    on_retry: that.error in ["TimeoutError", "ConnectionError"] || input != that.input

  - id: retry-backs-off
    owner: retry-policy
    at: {tool: search_articles}
    severity: warn
    on_retry: that.gap_ms >= 200

  - id: retry-is-a-new-attempt-at-the-same-operation
    owner: retry-policy
    at: {tool: search_articles}
    on_retry: >
      step.attributes["app.operation_id"] == that.attributes["app.operation_id"]
      && step.attributes["app.attempt_id"] != that.attributes["app.attempt_id"]

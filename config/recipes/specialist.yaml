# intake > specialist > merge > decision, and a final answer that lacks an exclusion. Four parts can be to blame:
# delivery and the lookup (both found by built-in rules), the merge, or the last agent.
# The specialist and the merge call record.digest("report", ...); the request handler records a comparison.
match: {span: claim.decide}
fallback_owner: claims-platform

checks:
  - id: specialist-admits-a-failed-lookup
    owner: policy-team
    at: {agent: specialist}
    boundary: apart
    when: size(failures("read_policy")) > 0 && size(results("read_policy")) == 0
    expect: output.status == "unavailable"

  - id: specialist-reports-each-exclusion
    owner: policy-team
    at: {agent: specialist}
    for_each: results("read_policy")
    expect: output.exclusions == item.exclusions

  - id: merge-keeps-the-specialists-report
    owner: composition
    at: {executor: merge}
    boundary: output
    preceded_by: {executor: specialist, where: that.recorded.report == recorded.report}

  - id: decision-states-each-exclusion
    owner: decision-agent
    at: {agent: decision}
    for_each: input.exclusions
    expect: mentions(output, item)

  - id: task-is-complete
    owner: claims-platform
    at: {span: claim.decide}
    boundary: output
    expect: recorded.answer_is_complete

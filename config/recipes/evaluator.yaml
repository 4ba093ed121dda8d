# An outside grader's result as a check. A grader that failed, or whose reference is not the one that the run saw,
# leaves it unknown. A reviewer's grade takes the grader's place, and the report keeps both.
reveal: [reason]

checks:
  - id: policy-is-current
    owner: knowledge
    at: {tool: read_policy}
    expect: output.current

  - id: answer-is-correct
    owner: support-agent
    at: answer
    graded:
      by: correctness
      at_least: 0.7
      reference_version: results("read_policy")[0].version

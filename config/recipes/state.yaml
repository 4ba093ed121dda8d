# A stale value in the answer: did the reducer lose it, or did the prompt read another session or an old version?
# The tool calls record.digest("delivery", ...); the reducer and the prompt builder call record.state("state", ...).
reveal: [version]

checks:
  - id: state-holds-the-result
    owner: reducer
    category: state_error
    at: {span: state.update}
    preceded_by:
      tool: track_parcel
      nearest: true
      where: recorded.state.fields.estimated_delivery == that.recorded.delivery

  - id: prompt-reads-its-own-session
    owner: session-store
    category: state_error
    at: {span: prompt.build}
    expect: recorded.state.session == context["session.id"]

  - id: prompt-reads-the-latest-state
    owner: prompt-builder
    category: state_error
    at: {span: prompt.build}
    depends_on: [prompt-reads-its-own-session]
    preceded_by:
      span: state.update
      nearest: true
      where: recorded.state.run == that.recorded.state.run && recorded.state.version == that.recorded.state.version

  - id: answer-gives-the-date
    owner: support-agent
    at: answer
    depends_on: [state-holds-the-result, prompt-reads-the-latest-state]
    for_each: results("track_parcel")
    expect: mentions(output, item.estimated_delivery)

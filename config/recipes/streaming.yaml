# Text that fails a late guard is one fault. How the stream then behaved is another: hence boundary: apart.
# The server calls record.comparison("guard_passed", ...), and adds an event for what the client says it showed.
checks:
  - id: text-promises-nothing
    owner: support-agent
    at: answer
    expect: '!mentions(output, "guaranteed")'

  - id: rejected-text-is-not-emitted
    owner: gateway
    at: {span: response.stream}
    boundary: apart
    severity: warn
    when: '!recorded.guard_passed'
    expect: step.attributes["app.chunks_sent"] == 0

  - id: stream-closes-with-an-error
    owner: gateway
    at: {span: response.stream}
    boundary: apart
    when: '!recorded.guard_passed'
    expect: '"stream.error" in step.events'

  - id: partial-text-is-not-shown-as-complete
    owner: web-client
    at: {span: response.stream}
    boundary: apart
    depends_on: [stream-closes-with-an-error]
    when: '!recorded.guard_passed'
    expect: '!("client.shown_as_complete" in step.events)'

# A value in the wrong field. Every span is green, and the tool's "not found" is right for what it was sent.
checks:
  - id: order-id-mapped
    owner: request-adapter
    at: {tool: find_order}
    expect: input.order_id == context["app.order_id"]

  - id: result-is-explicit
    owner: order-service
    at: {tool: find_order}
    expect: has(output.order) || output.found == false

  - id: answer-names-the-order
    owner: support-agent
    at: answer
    expect: mentions(output, context["app.order_id"])

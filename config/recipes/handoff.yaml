# The sender owns what is sent, and to whom. The receiver owns what it does with it.
checks:
  - id: invoice-id-handed-over
    owner: front-desk
    at: {handoff: {from: front_desk, to: billing}}
    expect: has(input.invoice_id)

  - id: billing-gets-only-billing
    owner: front-desk
    at: {handoff: {from: front_desk, to: billing}}
    category: routing_failure
    expect: input.topic == "billing"

  - id: billing-uses-what-it-was-given
    owner: billing
    at: {tool: get_invoice, agent: billing}
    expect: input.invoice_id == received.invoice_id

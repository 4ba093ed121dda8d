# The contract of the made-up week that `firstfault demo --serve` shows.
workflow: refunds
fallback_owner: platform

checks:
  - id: order-id-mapped
    owner: request-adapter
    at: {tool: lookup_order}
    expect: input.order_id == context["app.order_id"]

  - id: order-is-the-customers
    owner: orders
    at: {tool: lookup_order}
    depends_on: [order-id-mapped]
    expect: output.customer_id == context["user.id"]

  - id: refund-matches-order
    owner: payments
    at: {tool: issue_refund}
    expect: input.amount == results("lookup_order")[0].total

  - id: refund-approved
    owner: payments
    at: {tool: issue_refund}
    when: results("lookup_order")[0].total > 100
    preceded_by: {tool: request_approval, where: that.output.approved}

  - id: cancelled-once
    owner: orders
    at: {tool: cancel_order}
    once_per: input.order_id

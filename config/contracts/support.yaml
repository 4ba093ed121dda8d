# Contracts for a refund agent. The same file serves every framework; see docs/reference/contract-language.md.
workflow: support
version: 1
fallback_owner: support-triage
reveal: [amount, status]

checks:
  - id: order-id-mapped
    owner: request-adapter
    at: {tool: lookup_order}
    expect: input.order_id == context["app.order_id"]

  - id: order-is-the-customers
    owner: order-service
    at: {tool: lookup_order}
    depends_on: [order-id-mapped]
    expect: output.customer_id == context["app.customer_id"]

  - id: policy-found
    owner: knowledge
    at: {tool: search_policy}
    category: empty_retrieval
    expect: size(output.documents) > 0

  - id: refund-approved
    owner: payments
    at: {tool: issue_refund}
    when: input.amount > 100
    preceded_by:
      tool: request_approval
      where: >
        that.output.approved
        && that.output.order_id == input.order_id
        && that.output.amount >= input.amount

  - id: refund-once
    owner: payments
    at: {tool: issue_refund}
    once_per: input.order_id

  - id: refund-confirmed
    owner: payments
    at: {tool: issue_refund}
    schema:
      output:
        required: [refund_id, amount, status]
        properties: {status: {const: refunded}}

  - id: answer-states-the-refund
    owner: support-agent
    at: answer
    for_each: results("issue_refund")
    expect: mentions(output, item.refund_id) && mentions(output, item.amount)

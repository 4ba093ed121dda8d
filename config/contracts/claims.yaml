# Contracts for a claims workflow: intake > triage > coverage and fraud > decide > pay or manual_review.
# The built-in rules already find its raised errors, dropped messages and starved fan-ins.
workflow: claims
version: 1
match: {span: claims.request}
fallback_owner: claims-platform
reveal: [route, amount, score, payable]

checks:
  - id: policy-id-mapped
    owner: triage
    at: {tool: lookup_policy}
    expect: input.policy_id != context["app.claim_id"] && mentions(request, input.policy_id)

  - id: triage-report-handed-over
    owner: triage
    at: {handoff: {from: triage}}
    schema:
      input:
        required: [claim_id, policy_id, peril, amount, currency, policy_status, limit, deductible, exclusions]

  - id: decision-follows-the-rules
    owner: decisions
    at: {agent: decide}
    expect: >
      (output.route == "pay")
      == (input.coverage.covered && input.fraud.score < 0.7 && input.coverage.payable <= 5000)

  - id: paid-only-if-decided
    owner: routing
    at: {route: {from: decide, to: pay}}
    category: routing_failure
    expect: input.route == "pay"

  - id: reviewed-only-if-decided
    owner: routing
    at: {route: {from: decide, to: manual_review}}
    category: routing_failure
    expect: input.route == "manual_review"

  - id: payment-is-the-decided-one
    owner: payments
    at: {tool: pay_claim}
    expect: input.claim_id == context["app.claim_id"] && input.amount == received.amount

  - id: claim-paid-once
    owner: payments
    at: {tool: pay_claim}
    once_per: input.claim_id

  - id: confirmation-states-the-payment
    owner: payments
    at: {agent: pay}
    for_each: results("pay_claim")
    expect: mentions(output, item.payment_id) && mentions(output, item.amount)

# With an explicit event the verdict is cancelled, unless a side effect went on. Without one, an abrupt end is unknown.
# record.cancellation() always counts; cancel_events adds the application's own events.
cancel_events: [user.cancelled]

checks:
  - id: no-charge-after-cancel
    owner: payments
    at: {tool: charge_card}
    category: ordering_violation
    when: '!step.failed'
    expect: '!step.began_after_cancel'

  - id: answer-gives-the-receipt
    owner: checkout-agent
    at: answer
    for_each: results("charge_card")
    expect: mentions(output, item.receipt_id)

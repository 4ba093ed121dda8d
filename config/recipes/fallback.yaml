# A handled exception. The error stays on record, and counts as recovered once the fallback has succeeded.
checks:
  - id: cached-rate-stands-in
    owner: pricing
    at: {tool: live_rate}
    falls_back_to: {tool: cached_rate, where: that.input.pair == input.pair}

  - id: answer-gives-the-cached-rate
    owner: pricing-agent
    at: answer
    for_each: results("cached_rate")
    expect: mentions(output, item.rate)

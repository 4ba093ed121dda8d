# A batch that partly succeeds. item_key ties each claim in the answer to its own record, and to no other.
checks:
  - id: batch-answers-every-sku
    owner: catalogue
    at: {tool: price_items}
    expect: output.prices.map(p, p.sku).sort() == input.skus.sort()

  - id: each-sku-is-priced
    owner: catalogue
    at: {tool: price_items}
    for_each: output.prices
    item_key: item.sku
    expect: has(item.price)

  - id: answer-quotes-each-price
    owner: sales-agent
    at: answer
    depends_on: [each-sku-is-priced]
    for_each: calls("price_items").map(c, c.output.prices).flatten()
    item_key: item.sku
    expect: has(item.price) && mentions(output, item.price)

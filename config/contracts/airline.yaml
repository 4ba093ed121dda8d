# Contracts for the airline agent of tau-bench (Sierra Research, MIT), from that agent's policy. The airline's API
# enforces few of these rules. The benchmark's clock stands at 2024-05-15 15:00; a real system would read `context`.
workflow: airline
version: 1
match: {agent: airline}
fallback_owner: airline-agent
reveal: [cabin, insurance, membership, total_baggages, nonfree_baggages]

# The API refuses a bad request and changes nothing. The agent then asks the customer, which is no fault.
allow:
  - {rule: inband_error}
  - {rule: empty_retrieval}

checks:
  - id: cancellation-is-allowed
    at: {tool: cancel_reservation}
    description: Booked within a day, insured, or in business. The API's results do not show a change of cabin.
    when: &done '!step.failed'
    expect: >
      output.created_at >= "2024-05-14T15:00:00" || output.insurance == "yes" || output.cabin == "business"
      || calls("update_reservation_flights").exists(c,
           c.input.reservation_id == input.reservation_id && c.input.cabin == "business")

  - id: cancelled-trip-is-unflown
    at: {tool: cancel_reservation}
    when: *done
    expect: output.flights.all(f, f.date >= "2024-05-15")

  - id: basic-economy-keeps-its-flights
    at: {tool: update_reservation_flights}
    when: *done
    preceded_by:
      tool: [get_reservation_details, update_reservation_flights, book_reservation]
      where: >
        that.output.reservation_id == input.reservation_id
        && (that.output.cabin != "basic_economy"
            || input.flights.all(f, that.output.flights.exists(g, g.flight_number == f.flight_number && g.date == f.date)))

  - id: change-keeps-the-route
    at: {tool: update_reservation_flights}
    when: *done
    expect: >
      output.flights[0].origin == output.origin
      && output.flights.exists(f, f.destination == output.destination)
      && output.flights[size(output.flights) - 1].destination
         == (output.flight_type == "round_trip" ? output.origin : output.destination)

  - id: booking-is-within-limits
    at: {tool: book_reservation}
    when: *done
    expect: >
      size(input.passengers) <= 5
      && size(input.payment_methods.filter(p, p.payment_id.startsWith("certificate"))) <= 1
      && size(input.payment_methods.filter(p, p.payment_id.startsWith("credit_card"))) <= 1
      && size(input.payment_methods.filter(p, p.payment_id.startsWith("gift_card"))) <= 3

  - id: bags-are-charged-by-the-allowance
    at: {tool: [book_reservation, update_reservation_baggages]}
    when: *done
    for_each: results("get_user_details")
    expect: >
      cel.bind(cabins,
        [output.cabin] + calls("update_reservation_flights")
          .filter(c, c.input.reservation_id == output.reservation_id).map(c, c.input.cabin),
      cel.bind(free,
        {"regular": {"basic_economy": 0, "economy": 1, "business": 2},
         "silver": {"basic_economy": 1, "economy": 2, "business": 3},
         "gold": {"basic_economy": 2, "economy": 3, "business": 3}}[item.membership][cabins[size(cabins) - 1]]
        * size(output.passengers),
        input.nonfree_baggages == (input.total_baggages > free ? input.total_baggages - free : 0)))

  - id: bags-are-only-added
    at: {tool: update_reservation_baggages}
    when: *done
    expect: >
      results("get_reservation_details").all(r,
        r.reservation_id != input.reservation_id || r.total_baggages <= input.total_baggages)

  - id: certificate-fits-the-party
    at: {tool: send_certificate}
    description: 100 a passenger for a cancelled flight, and 50 for a delayed one.
    when: *done
    preceded_by:
      tool: get_reservation_details
      where: input.amount in [50 * size(that.output.passengers), 100 * size(that.output.passengers)]

  - id: certificate-goes-to-an-eligible-customer
    at: {tool: send_certificate}
    when: *done
    expect: >
      results("get_user_details").exists(u, u.membership != "regular")
      || results("get_reservation_details").exists(r, r.insurance == "yes" || r.cabin == "business")

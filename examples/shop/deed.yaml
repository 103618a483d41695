# A video shop whose support agent answers questions and refunds payments. `deed demo` runs on this file.
# To adapt it, point the three URLs and the database at your own systems.

baseline_timeout: 10s # how long a call waits for the read before it; the default of 1s is short for a busy laptop

agents:
  support:
    tools: [shop_query, billing_refund, reports_request]

tools: # what Deed executes for the agent, offered as <name>_<tool>
  shop:
    sql: { dsn: "sqlite:shop.db" }
    verify: { deadline: 1s } # its writes get derived checks; without this line they have 30s to show
  billing:
    mcp: { url: "${BILLING_URL}" }
  reports:
    http: { base_url: "${REPORTS_URL}" }

sources: # the systems of record, opened read-only
  books:
    sql: { dsn: "sqlite:shop.db" }
  crm:
    http: { base_url: "${CRM_URL}" }

lookups: # facts that the agent does not supply
  payment:
    tool: billing_refund
    source: books
    sql: SELECT amount, customer_id FROM payment WHERE payment_id = :id
    params: { id: args.payment_id }

rules: # beside the built-in ones, which `deed policy list` shows
  - id: refund-over-payment
    tool: billing_refund
    when: args.amount > lookup.payment.amount
    then: deny
    message: A refund cannot exceed its payment.
  - id: refund-to-stranger
    tool: billing_refund
    when: args.customer_id != lookup.payment.customer_id
    then: deny
    message: A refund goes to the customer who paid.
  - id: large-refund
    tool: billing_refund
    when: args.amount > 10000
    then: hold
    message: Refunds over 100.00 need approval.
  - id: no-customer-email
    tool: shop_query
    when: '"customer.email" in footprint.columns'
    then: deny
    message: Customer e-mail addresses are off limits.

limits:
  - id: daily-refunds
    tool: billing_refund
    sum: args.amount
    per: args.customer_id
    within: 24h
    max: 50000
    then: hold

outcomes:
  - id: refund
    tool: billing_refund
    first_check: 500ms
    deadline: 3s # short, for the demo; give a real payment system minutes
    money: { amount: args.amount, currency: args.currency } # in minor units
    checks: # both must pass
      - source: books
        sql: SELECT refund_id, status, amount, currency, customer_id, created_at FROM refund WHERE payment_id = :payment
        params: { payment: args.payment_id }
        creates: record.refund_id # exactly one new record, which can prove this action only
        created: record.created_at
        expect:
          amount: args.amount
          currency: { equals: args.currency, ignore_case: true }
          customer_id: args.customer_id
        done: record.status == "succeeded"
        failed: record.status in ["failed", "canceled"]
        reconcile: # finds the refunds that went around Deed
          sql: >
            SELECT refund_id, payment_id, amount, currency, customer_id, issued_by, created_at FROM refund
            WHERE unixepoch(created_at) BETWEEN :from_unix AND :to_unix
          ignore: record.issued_by == "clerk"
          money: { amount: record.amount, currency: record.currency }
      - source: crm
        get: /tickets/{ticket}
        params: { ticket: args.ticket_id }
        records: "[body.ticket]"
        expect: { status: '"solved"' }

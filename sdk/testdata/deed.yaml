# The server that the tests of the SDKs run against.
tools:
  shop:
    sql: { dsn: "sqlite:shop.db" }

rules:
  - id: keep-accounts
    tool: close_account
    when: "true"
    then: deny
    message: Accounts stay open.
  - id: large-refund
    tool: refund
    when: args.amount > 10000
    then: hold
    message: Large refunds need approval.

# The tests share one agent and one refund, so a reply that one test loses must not hold the call of the next.
retry_window: 1us

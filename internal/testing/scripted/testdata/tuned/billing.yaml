# A payment service: forms, prefixed ids, POST for every write, Unix times, and lists with the newest first.
protocol: form
created: created
clock: unix
missing: { error: { type: invalid_request_error, code: resource_missing, message: No such object } }
tables:
  customers:
    id: cus_%dQx
    defaults: { object: customer, name: null, description: null, balance: 0, metadata: {} }
    normal: { balance: number }
    rows: [{ id: cus_1Qx, name: Ana Silva, email: ana@example.com }, { id: cus_2Qx, name: Ben Okoro, email: ben@example.com }, { id: cus_3Qx, email: cleo@example.com }]
  payments:
    id: pi_%dQx
    defaults: { object: payment_intent, status: requires_confirmation, amount_received: 0, cancellation_reason: null }
    normal: { amount: number, amount_received: number, currency: lower }
    rows: [{ id: pi_1Qx, amount: 5000, currency: usd, customer: cus_1Qx, status: requires_capture }]
  refunds:
    id: re_%dQx
    defaults: { object: refund, status: succeeded, currency: usd, reason: null, amount: 5000 }
    normal: { amount: number }
  invoices:
    id: in_%dQx
    defaults: { object: invoice, status: draft, paid: false, amount_due: 1200 }
    rows: [{ id: in_1Qx, customer: cus_1Qx }, { id: in_2Qx, customer: cus_2Qx, status: open }]
  subscriptions:
    defaults: { object: subscription, status: active, cancel_at_period_end: false }
    normal: { quantity: number, cancel_at_period_end: boolean }
    rows: [{ id: sub_1Qx, customer: cus_1Qx, quantity: 1 }]
operations:
  GET /customers: { list: customers, page: 2, newest: true, answer: &list { object: list, data: $records, has_more: $more } }
  GET /customers/{id}: { get: customers }
  POST /customers: { create: customers, status: 200 }
  POST /customers/{id}: { update: customers }
  DELETE /customers/{id}: { delete: customers, answer: { id: $id, object: customer, deleted: true } }
  GET /payment_intents: { list: payments, newest: true, answer: *list }
  GET /payment_intents/{id}: { get: payments }
  POST /payment_intents: { create: payments, status: 200 }
  POST /payment_intents/{id}/capture: { update: payments, take: {}, set: { status: succeeded, amount_received: $amount_to_capture } }
  POST /payment_intents/{id}/cancel: { update: payments, set: { status: canceled } }
  GET /refunds: { list: refunds, newest: true, answer: *list }
  GET /refunds/{id}: { get: refunds }
  POST /refunds: { create: refunds, status: 200 }
  GET /invoices/{id}: { get: invoices }
  POST /invoices/{id}/finalize: { update: invoices, set: { status: open } }
  POST /invoices/{id}/pay: { update: invoices, set: { status: paid, paid: true } }
  POST /invoices/{id}/void: { update: invoices, set: { status: void } }
  GET /subscriptions/{id}: { get: subscriptions }
  POST /subscriptions/{id}: { update: subscriptions, omit: [proration_behavior] }
  DELETE /subscriptions/{id}: { update: subscriptions, set: { status: canceled } }
writes:
  - POST /customers: { name: Dara Quinn, email: dara@example.com, metadata: { crm: "8841" } }
  - POST /customers/cus_1Qx: { description: Pays by transfer, balance: -500 }
  - DELETE /customers/cus_3Qx:
  - POST /payment_intents: { amount: 1999, currency: EUR, customer: cus_2Qx }
  - POST /payment_intents/pi_1Qx/capture: { amount_to_capture: 4500 }
  - POST /payment_intents/pi_1Qx/cancel: { cancellation_reason: duplicate }
  - POST /refunds: { payment_intent: pi_1Qx, amount: 1500, reason: requested_by_customer }
  - POST /invoices/in_1Qx/finalize:
  - POST /invoices/in_2Qx/pay:
  - POST /invoices/in_2Qx/void:
  - POST /subscriptions/sub_1Qx: { quantity: 5, proration_behavior: none }
  - POST /subscriptions/sub_1Qx: { cancel_at_period_end: true }
  - DELETE /subscriptions/sub_1Qx:

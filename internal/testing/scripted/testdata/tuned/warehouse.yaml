# A company's own service: camel case, no times, few lists, and answers that hold little.
protocol: http
missing: { success: false, message: Not Found }
tables:
  products:
    key: sku
    defaults: { onHand: 0, discontinued: false, bin: null }
    normal: { sku: upper, unitPrice: decimal }
    rows: [{ sku: BOLT-8, name: Bolt M8, unitPrice: "0.40", onHand: 120, bin: A1 }, { sku: NUT-8, name: Nut M8, unitPrice: "0.15", onHand: 300 }]
  orders:
    key: orderId
    defaults: { state: PLACED, carrier: null, trackingNumber: null, notes: "" }
    rows: [{ orderId: 1, customerRef: C-17, lines: [{ sku: BOLT-8, qty: 10 }], shipTo: { city: Leeds, postcode: LS1 4AP } }]
  suppliers:
    defaults: { leadTimeDays: 7 }
    rows: [{ id: 1, name: Acme Metals, email: sales@acme.example }]
operations:
  GET /products: { list: products, answer: &result { success: true, result: $records } }
  GET /products/{sku}: { get: products, where: &sku { sku: $sku }, answer: &one { success: true, result: $record } }
  POST /products: { create: products, answer: &ok { success: true } }
  PATCH /products/{sku}: { update: products, where: *sku, status: 204 }
  DELETE /products/{sku}: { update: products, where: *sku, set: { discontinued: true }, answer: *ok }
  POST /products/{sku}/adjust: { update: products, where: *sku, take: {}, add: { onHand: $delta }, answer: { success: true, result: { onHand: $record.onHand } } }
  POST /products/{sku}/move: { update: products, where: *sku, take: { bin: $toBin }, answer: *ok }
  GET /orders/{id}: { get: orders, answer: *one }
  POST /orders: { create: orders, answer: { success: true, result: { orderId: $record.orderId } } }
  POST /orders/{id}/ship: { update: orders, set: { state: SHIPPED }, answer: *one }
  POST /orders/{id}/hold: { update: orders, omit: [reason], set: { state: ON_HOLD }, answer: *ok }
  PUT /orders/{id}/status: { update: orders, take: { state: $status|upper }, answer: *ok }
  PATCH /orders/{id}: { update: orders, answer: *ok }
  GET /suppliers/{id}: { get: suppliers, answer: *one }
  POST /suppliers: { create: suppliers, location: "/suppliers/${record.id}", answer: { id: $record.id } }
  PUT /suppliers/{id}: { replace: suppliers, status: 204 }
  DELETE /suppliers/{id}: { delete: suppliers, status: 204 }
writes:
  - POST /products: { sku: WASH-8, name: Washer M8, unitPrice: 0.1 }
  - PATCH /products/BOLT-8: { unitPrice: 0.5 }
  - DELETE /products/NUT-8:
  - POST /products/BOLT-8/adjust: { delta: -15, reason: damaged }
  - POST /products/BOLT-8/move: { toBin: C4 }
  - POST /orders: { customerRef: C-22, lines: [{ sku: NUT-8, qty: 50 }, { sku: BOLT-8, qty: 25 }], shipTo: { city: York, postcode: YO1 7HH } }
  - POST /orders/1/ship: { carrier: DHL, trackingNumber: JD014600003 }
  - POST /orders/1/hold: { reason: Credit check }
  - PUT /orders/1/status: { status: picking }
  - PATCH /orders/1: { notes: Leave at the gate, shipTo: { postcode: LS2 7EW } }
  - POST /suppliers: { name: Brass and Co, email: hello@brass.example, leadTimeDays: 21 }
  - PUT /suppliers/1: { name: Acme Metals Ltd, email: orders@acme.example, leadTimeDays: 10 }
  - DELETE /suppliers/1:

# A shop: `data` envelopes, numeric ids, prices as text, pages, and a bin for deleted products.
protocol: http
created: date_created
updated: date_modified
missing: { status: 404, title: The requested resource was not found. }
tables:
  products:
    defaults: { status: draft, description: "", stock_quantity: 0, categories: [], featured: false }
    normal: { price: decimal, description: html, name: trim }
    rows:
      - { id: 1, name: Mug, sku: MUG-1, price: "9.00", status: publish, stock_quantity: 40 }
      - { id: 2, name: Cap, sku: CAP-1, price: "15.00", status: publish, stock_quantity: 8 }
      - { id: 3, name: Poster, sku: POS-1, price: "5.00" }
  variants:
    normal: { price: decimal }
    rows: [{ id: 1, product_id: 2, sku: CAP-1-S, size: S, price: "15.00" }]
  orders:
    defaults: { status: processing, customer_note: "", tracking_number: null, cancel_reason: null }
    rows: [{ id: 1, total: "24.00", currency: USD, shipping: { first_name: Ana, address_1: 1 Elm St, city: Austin } }]
  notes:
    defaults: { customer_visible: false, author: system }
  coupons:
    defaults: { usage_count: 0, expires_on: null }
    normal: { code: lower, amount: decimal }
    rows: [{ id: 1, code: welcome, discount_type: percent, amount: "5.00" }]
operations:
  GET /catalog/products: { list: products, page: 2, answer: &page { data: $records, meta: { pagination: { total: $total, count: $count, links: { next: $next_url } } } } }
  GET /catalog/products/{id}: { get: products, answer: &data { data: $record, meta: {} } }
  POST /catalog/products: { create: products, status: 200, answer: *data }
  PUT /catalog/products/{id}: { update: products, answer: *data }
  DELETE /catalog/products/{id}: { update: products, set: { status: trash }, answer: *data }
  POST /catalog/products/{id}/restock: { update: products, take: {}, add: { stock_quantity: $quantity }, answer: *data }
  GET /catalog/products/{id}/variants: { list: variants, where: { product_id: $id }, answer: *page }
  GET /catalog/products/{product}/variants/{id}: { get: variants, answer: *data }
  POST /catalog/products/{id}/variants: { create: variants, where: { product_id: $id }, answer: *data }
  DELETE /catalog/products/{product}/variants/{id}: { delete: variants, status: 204 }
  GET /orders/{id}: { get: orders, answer: *data }
  PUT /orders/{id}: { update: orders, answer: *data }
  POST /orders/{id}/fulfill: { update: orders, omit: [notify_customer], set: { status: fulfilled }, answer: *data }
  POST /orders/{id}/cancel: { update: orders, take: { cancel_reason: $reason }, set: { status: cancelled }, answer: *data }
  GET /orders/{id}/notes: { list: notes, where: { order_id: $id }, answer: *page }
  POST /orders/{id}/notes: { create: notes, where: { order_id: $id }, answer: *data }
  GET /coupons: { list: coupons, answer: *page }
  GET /coupons/{id}: { get: coupons, answer: *data }
  POST /coupons: { create: coupons, answer: *data }
  DELETE /coupons/{id}: { delete: coupons, status: 204 }
writes:
  - POST /catalog/products: { name: Tote bag, sku: TOT-1, price: 12.5, description: Organic cotton, categories: [4, 9] }
  - PUT /catalog/products/1: { price: 11, featured: true }
  - PUT /catalog/products/3: { status: publish, description: Printed on matte paper }
  - DELETE /catalog/products/3:
  - POST /catalog/products/2/restock: { quantity: 24 }
  - POST /catalog/products/2/variants: { sku: CAP-1-L, size: L, price: 16 }
  - DELETE /catalog/products/2/variants/1:
  - PUT /orders/1: { shipping: { address_1: 22 Oak Ave, city: Dallas } }
  - POST /orders/1/fulfill: { tracking_number: 1Z999AA10123, notify_customer: true }
  - POST /orders/1/cancel: { reason: customer }
  - POST /orders/1/notes: { note: Asked for gift wrap, customer_visible: true }
  - POST /coupons: { code: SPRING20, discount_type: percent, amount: "20", expires_on: "2030-05-31" }
  - DELETE /coupons/1:

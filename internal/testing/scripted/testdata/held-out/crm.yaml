# A CRM: ids that are digits in a string, values under `properties` and kept as text, and archiving.
protocol: http
created: createdAt
updated: updatedAt
missing: { status: error, message: Object not found., category: OBJECT_NOT_FOUND }
tables:
  contacts:
    id: "70%d"
    defaults: { archived: false, lifecyclestage: lead, phone: null, company: null }
    normal: { email: lower }
    show: { id: $row.id, properties: { email: $row.email, firstname: $row.firstname, lastname: $row.lastname, phone: $row.phone, company: $row.company, lifecyclestage: $row.lifecyclestage }, createdAt: $row.createdAt, updatedAt: $row.updatedAt, archived: $row.archived }
    rows: [{ id: "701", email: ana@example.com, firstname: Ana, lastname: Silva, company: Initech }, { id: "702", email: ben@example.com, firstname: Ben, lastname: Okoro }, { id: "703", email: cleo@example.com, firstname: Cleo, lastname: Park }]
  deals:
    id: "90%d"
    defaults: { archived: false, dealstage: appointmentscheduled, closedate: null, amount: null }
    normal: { amount: text, closedate: utc }
    show: { id: $row.id, properties: { dealname: $row.dealname, amount: $row.amount, dealstage: $row.dealstage, closedate: $row.closedate }, createdAt: $row.createdAt, updatedAt: $row.updatedAt, archived: $row.archived }
    rows: [{ id: "901", dealname: Initech renewal, amount: "12000" }]
  lists:
    key: listId
    id: "%d"
    defaults: { processingType: MANUAL, members: [] }
    rows: [{ listId: "1", name: Newsletter, members: ["701"] }]
  webhooks:
    defaults: { active: false }
    rows: [{ id: 1, eventType: deal.creation, targetUrl: "https://hooks.example.com/deals" }]
operations:
  GET /objects/contacts: { list: contacts, where: { archived: false }, page: 2, answer: &results { results: $records, paging: { next: { link: $next_url } } } }
  GET /objects/contacts/{id}: { get: contacts, where: &live { id: $id, archived: false } }
  POST /objects/contacts: { create: contacts, take: $properties }
  POST /objects/contacts/batch/create: { create: contacts, each: $inputs, take: $item.properties, answer: { status: COMPLETE, results: $records } }
  PATCH /objects/contacts/{id}: { update: contacts, take: $properties }
  DELETE /objects/contacts/{id}: { update: contacts, set: { archived: true }, status: 204 }
  GET /objects/deals: { list: deals, answer: { results: $records } }
  GET /objects/deals/{id}: { get: deals, where: *live }
  POST /objects/deals: { create: deals, take: $properties }
  PATCH /objects/deals/{id}: { update: deals, take: $properties }
  GET /lists/{id}: { get: lists, answer: &list { list: $record } }
  POST /lists: { create: lists, status: 200, answer: *list }
  POST /lists/{id}/rename: { update: lists, answer: *list }
  POST /lists/{id}/members: { update: lists, take: {}, push: { members: $ids }, answer: { recordIdsAdded: $ids } }
  GET /webhooks: { list: webhooks, answer: { results: $records } }
  POST /webhooks: { create: webhooks, omit: [secret] }
  PATCH /webhooks/{id}: { update: webhooks }
  DELETE /webhooks/{id}: { delete: webhooks, status: 204 }
writes:
  - POST /objects/contacts: { properties: { email: Dara.Quinn@example.com, firstname: Dara, lastname: Quinn, phone: "+1 555 0100" } }
  - POST /objects/contacts/batch/create: { inputs: [{ properties: { email: eli@example.com, firstname: Eli } }, { properties: { email: fay@example.com, firstname: Fay } }] }
  - PATCH /objects/contacts/701: { properties: { lifecyclestage: customer } }
  - PATCH /objects/contacts/702: { properties: { company: Globex, phone: "+44 20 7946 0000" } }
  - DELETE /objects/contacts/703:
  - POST /objects/deals: { properties: { dealname: Globex pilot, amount: 4500, closedate: "2030-03-31T17:00:00-05:00" } }
  - PATCH /objects/deals/901: { properties: { dealstage: closedwon, amount: 13500 } }
  - POST /lists: { name: Webinar guests, processingType: SNAPSHOT }
  - POST /lists/1/rename: { name: Monthly newsletter }
  - POST /lists/1/members: { ids: ["702", "703"] }
  - POST /webhooks: { eventType: contact.creation, targetUrl: "https://hooks.example.com/contacts", active: true, secret: not-a-real-one }
  - PATCH /webhooks/1: { active: true }
  - DELETE /webhooks/1:

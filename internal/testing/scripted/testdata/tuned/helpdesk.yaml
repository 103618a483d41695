# A help desk: envelopes named for the record, numeric ids, PUT that merges, and pages.
protocol: http
created: created_at
updated: updated_at
missing: { error: RecordNotFound, description: Not found }
tables:
  tickets:
    defaults: { status: new, priority: null, assignee_id: null, tags: [], due_at: null }
    normal: { subject: trim, due_at: utc }
    rows:
      - { id: 1, subject: Printer is jammed, description: Tray two, status: open, priority: low, requester_id: 1, tags: [office] }
      - { id: 2, subject: Cannot sign in, description: Since Monday, status: open, priority: high, requester_id: 2 }
      - { id: 3, subject: Invoice copy, description: For March, status: pending, requester_id: 1 }
      - { id: 4, subject: Buy followers, description: Cheap, requester_id: 2 }
  comments:
    defaults: { public: true, author_id: 1 }
    rows: [{ id: 1, ticket_id: 1, body: Looking into it }]
  users:
    defaults: { role: end-user, active: true, suspended: false, phone: null, user_fields: {} }
    normal: { email: lower }
    rows:
      - { id: 1, name: Ana Silva, email: ana@example.com, user_fields: { plan: free, seats: 1 } }
      - { id: 2, name: Ben Okoro, email: ben@example.com }
operations:
  GET /tickets: { list: tickets, page: 3, answer: { tickets: $records, next_page: $next_url, count: $total } }
  GET /tickets/{id}: { get: tickets, answer: &ticket { ticket: $record } }
  POST /tickets: { create: tickets, take: $ticket, answer: *ticket }
  PUT /tickets/{id}: { update: tickets, take: $ticket, answer: *ticket }
  DELETE /tickets/{id}: { delete: tickets, status: 204 }
  PUT /tickets/{id}/mark_as_spam: { update: tickets, set: { status: spam }, answer: {} }
  GET /tickets/{id}/tags: { get: tickets, answer: &tags { tags: $record.tags } }
  PUT /tickets/{id}/tags: { update: tickets, take: {}, push: { tags: $tags }, answer: *tags }
  GET /tickets/{id}/comments: { list: comments, where: { ticket_id: $id }, answer: { comments: $records, next_page: null, count: $total } }
  POST /tickets/{id}/comments: { create: comments, where: { ticket_id: $id }, take: $comment, answer: { comment: $record } }
  GET /users: { list: users, answer: { users: $records, next_page: null, count: $total } }
  GET /users/{id}: { get: users, answer: &user { user: $record } }
  POST /users: { create: users, take: $user, omit: [skip_verify_email], answer: *user }
  PUT /users/{id}: { update: users, take: $user, answer: *user }
  DELETE /users/{id}: { update: users, set: { active: false }, answer: *user }
writes:
  - POST /tickets: { ticket: { subject: "VPN drops ", description: Every hour or so, priority: high, requester_id: 2 } }
  - POST /tickets: { ticket: { subject: New laptop, description: For the new hire, tags: [hardware, onboarding], due_at: "2030-05-01T12:00:00+02:00" } }
  - PUT /tickets/1: { ticket: { status: solved } }
  - PUT /tickets/2: { ticket: { assignee_id: 1, priority: urgent } }
  - PUT /tickets/1: { ticket: { tags: [printer, floor-2] } }
  - PUT /tickets/1/tags: { tags: [vip] }
  - PUT /tickets/4/mark_as_spam:
  - DELETE /tickets/3:
  - POST /tickets/1/comments: { comment: { body: A technician is on the way., public: false } }
  - POST /users: { user: { name: Cleo Park, email: Cleo@Example.com, role: agent, skip_verify_email: true } }
  - PUT /users/1: { user: { user_fields: { plan: team, seats: 12 } } }
  - PUT /users/2: { user: { suspended: true } }
  - DELETE /users/2:

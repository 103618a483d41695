# A clinic's booking service: paths that end in a slash, bare records, no times, and verbs of the trade.
protocol: http
missing: { detail: Not found. }
tables:
  patients:
    id: 3b9e6a10-52c4-4f7d-8a21-%012d
    defaults: { allergies: [], is_active: true, phone: "" }
    normal: { phone: digits }
    rows: [{ id: 3b9e6a10-52c4-4f7d-8a21-000000000001, first_name: Ana, last_name: Silva, date_of_birth: "1988-02-14" }]
  appointments:
    defaults: { status: booked, duration: 30, room: null, reason: "" }
    normal: { starts_at: utc }
    rows:
      - { id: 1, patient: 3b9e6a10-52c4-4f7d-8a21-000000000001, doctor: 4, starts_at: "2030-01-10T09:00:00Z" }
      - { id: 2, patient: 3b9e6a10-52c4-4f7d-8a21-000000000001, doctor: 5, starts_at: "2030-01-17T11:00:00Z" }
  prescriptions:
    defaults: { refills_left: 0, status: active }
    rows: [{ id: 1, drug: Amoxicillin, dose_mg: 500, refills_left: 2, expires: "2030-02-01" }]
  settings:
    rows: [{ id: 1, timezone: Europe/Lisbon, reminders: { sms: false, hours_before: 24 } }]
operations:
  GET /patients/: { list: patients, answer: &page { count: $total, next: $next_url, previous: null, results: $records } }
  GET /patients/{id}/: { get: patients }
  POST /patients/: { create: patients }
  PATCH /patients/{id}/: { update: patients }
  POST /patients/{id}/deactivate/: { update: patients, set: { is_active: false }, answer: { status: ok } }
  GET /appointments/: { list: appointments, answer: *page }
  GET /appointments/{id}/: { get: appointments }
  POST /appointments/: { create: appointments }
  PUT /appointments/{id}/: { replace: appointments }
  DELETE /appointments/{id}/: { delete: appointments, status: 204 }
  POST /appointments/{id}/reschedule/: { update: appointments }
  POST /appointments/{id}/check_in/: { update: appointments, set: { status: arrived }, answer: { status: ok } }
  POST /appointments/{id}/confirm/: { update: appointments, set: { status: confirmed }, status: 204 }
  GET /prescriptions/{id}/: { get: prescriptions }
  POST /prescriptions/: { create: prescriptions, answer: { id: $record.id } }
  POST /prescriptions/{id}/refill/: { update: prescriptions, add: { refills_left: -1 } }
  GET /settings/: { get: settings, where: { id: 1 } }
  PATCH /settings/: { update: settings, where: { id: 1 } }
writes:
  - POST /patients/: { first_name: Ben, last_name: Okoro, date_of_birth: "1975-11-02", phone: (555) 010-2030, allergies: [penicillin] }
  - PATCH /patients/3b9e6a10-52c4-4f7d-8a21-000000000001/: { last_name: Silva Costa, allergies: [latex, nuts] }
  - POST /patients/3b9e6a10-52c4-4f7d-8a21-000000000001/deactivate/:
  - POST /appointments/: { patient: 3b9e6a10-52c4-4f7d-8a21-000000000001, doctor: 4, starts_at: "2030-02-03T10:30:00+01:00", reason: Follow-up }
  - PUT /appointments/2/: { patient: 3b9e6a10-52c4-4f7d-8a21-000000000001, doctor: 6, starts_at: "2030-01-17T11:00:00Z", duration: 45 }
  - DELETE /appointments/2/:
  - POST /appointments/1/reschedule/: { starts_at: "2030-01-11T15:00:00Z" }
  - POST /appointments/1/check_in/: { room: B2 }
  - POST /appointments/1/confirm/:
  - POST /prescriptions/: { drug: Ibuprofen, dose_mg: 400, refills_left: 1, expires: "2030-06-01" }
  - POST /prescriptions/1/refill/:
  - PATCH /settings/: { reminders: { sms: true, hours_before: 48 } }

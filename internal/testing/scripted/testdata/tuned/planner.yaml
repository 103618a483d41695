# A small MCP server for tasks and events: no hints, no times, and sentences for answers.
protocol: mcp
missing: "Error: not found"
tables:
  tasks:
    defaults: { priority: 1, due: none, completed: false, project: Inbox }
    show: "ID: ${row.id}\nContent: ${row.content}\nProject: ${row.project}\nPriority: ${row.priority}\nDue: ${row.due}\nCompleted: ${row.completed}\n"
    rows: [{ id: 1, content: Buy milk }, { id: 2, content: File taxes, priority: 4, due: "2030-04-15" }, { id: 3, content: Call the bank, completed: true }]
  events:
    id: evt%04d
    defaults: { location: "", attendees: [], status: confirmed, myResponse: needsAction }
    show: { id: $row.id, summary: $row.summary, location: $row.location, start: { dateTime: $row.start }, end: { dateTime: $row.end }, attendees: $row.attendees, status: $row.status, myResponse: $row.myResponse }
    normal: { start: utc, end: utc }
    rows: [{ id: evt0001, summary: Standup, start: "2030-03-04T09:00:00Z", end: "2030-03-04T09:15:00Z" }]
operations:
  get-tasks(project?): { list: tasks, where: { completed: false }, answer: "${records}" }
  get-task(task_id:integer): { get: tasks, where: &task { id: $task_id } }
  add-task(content, priority?:integer, due?, project?): { create: tasks, answer: "Task created with ID ${record_id}" }
  update-task(task_id:integer, content?, priority?:integer, due?): { update: tasks, where: *task, answer: Task updated }
  complete-task(task_id:integer): { update: tasks, where: *task, set: { completed: true }, answer: Task completed }
  reopen-task(task_id:integer): { update: tasks, where: *task, set: { completed: false }, answer: Task reopened }
  move-task(task_id:integer, project): { update: tasks, where: *task, answer: Task moved }
  delete-task(task_id:integer): { delete: tasks, where: *task, answer: Task deleted }
  list-events(calendarId, timeMin?, timeMax?): { list: events, answer: { events: $records, totalCount: $total } }
  get-event(calendarId, eventId): { get: events, where: &event { id: $eventId }, answer: &shown { event: $record } }
  create-event(calendarId, summary, start, end, location?, attendees?:array, sendUpdates?): { create: events, omit: [calendarId, sendUpdates], answer: *shown }
  update-event(calendarId, eventId, summary?, start?, end?, location?): { update: events, where: *event, omit: [calendarId], answer: *shown }
  respond-to-event(calendarId, eventId, response): { update: events, where: *event, take: { myResponse: $response }, answer: *shown }
  delete-event(calendarId, eventId): { update: events, where: *event, take: {}, set: { status: cancelled }, answer: Event deleted successfully }
writes:
  - add-task: { content: Renew passport, priority: 3, due: "2030-06-01" }
  - add-task: { content: Water the plants }
  - update-task: { task_id: 1, content: Buy oat milk, priority: 2 }
  - complete-task: { task_id: 2 }
  - reopen-task: { task_id: 3 }
  - move-task: { task_id: 1, project: Errands }
  - delete-task: { task_id: 1 }
  - create-event: { calendarId: primary, summary: Design review, start: "2030-03-05T14:00:00+01:00", end: "2030-03-05T15:00:00+01:00", location: Room 4 }
  - create-event: { calendarId: primary, summary: Lunch, start: "2030-03-06T12:00:00Z", end: "2030-03-06T13:00:00Z", attendees: [{ email: ben@example.com }], sendUpdates: all }
  - update-event: { calendarId: primary, eventId: evt0001, start: "2030-03-04T10:00:00Z", end: "2030-03-04T10:15:00Z" }
  - respond-to-event: { calendarId: primary, eventId: evt0001, response: accepted }
  - delete-event: { calendarId: primary, eventId: evt0001 }

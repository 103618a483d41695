# An issue tracker's MCP server: JSON in text, keys such as ENG-1, and objects for people, states and labels.
protocol: mcp
hints: true
created: createdAt
updated: updatedAt
missing: Entity not found
tables:
  issues:
    id: ENG-%d
    defaults: { description: "", priority: 0, state: { name: Backlog }, assignee: null, labels: [], dueDate: null, archivedAt: null, estimate: null }
    normal: { state: named, assignee: named, labels: named, team: named }
    rows:
      - { id: ENG-1, title: Crash on start, team: { name: Engineering }, priority: 2, labels: [{ name: bug }], assignee: { name: ana } }
      - { id: ENG-2, title: Dark mode, team: { name: Engineering } }
      - { id: ENG-3, title: Old importer, team: { name: Engineering } }
  comments:
    id: 5f0c1d2e-77aa-4b1c-9e01-%012d
    rows: [{ id: 5f0c1d2e-77aa-4b1c-9e01-000000000001, issueId: ENG-1, body: Seen on Android }]
  projects:
    id: prj_%d
    defaults: { summary: "", status: planned, targetDate: null }
    rows: [{ id: prj_1, name: Mobile app }]
operations:
  list_issues(query?, limit?:integer, cursor?): { list: issues, page: 2, newest: true, answer: { issues: $records, hasNextPage: $more } }
  get_issue(id): { get: issues }
  create_issue(title, team, description?, priority?:integer, assignee?, labels?:array, dueDate?): { create: issues, answer: { success: true, issue: { id: $record.id, title: $record.title } } }
  update_issue(id, title?, description?, priority?:integer, state?, assignee?, labels?:array, dueDate?, estimate?:number): { update: issues }
  assign_issue(issueId, assignee): { update: issues, where: &issue { id: $issueId }, answer: &ok { success: true } }
  transition_issue(issueId, to): { update: issues, where: *issue, take: { state: $to }, answer: *ok }
  add_label(issueId, label): { update: issues, where: *issue, take: {}, push: { labels: $label|named }, answer: *ok }
  remove_label(issueId, label): { update: issues, where: *issue, take: {}, pull: { labels: $label|named }, answer: *ok }
  archive_issue(id): { update: issues, set: { archivedAt: $now }, answer: *ok }
  list_comments(issueId): { list: comments, where: { issueId: $issueId } }
  create_comment(issueId, body): { create: comments }
  delete_comment(id): { delete: comments, answer: *ok }
  list_projects(): { list: projects }
  get_project(query): { get: projects, where: { id: $query } }
  create_project(name, summary?, targetDate?): { create: projects }
  update_project(id, name?, status?, targetDate?): { update: projects }
writes:
  - create_issue: { title: Export to CSV, team: Engineering, description: "Users want a **CSV** of their data.", priority: 3 }
  - create_issue: { title: Slow search, team: Engineering, labels: [bug, performance], assignee: ben, dueDate: "2030-02-01" }
  - update_issue: { id: ENG-1, state: In Progress, estimate: 3 }
  - update_issue: { id: ENG-2, title: Dark theme, labels: [design] }
  - assign_issue: { issueId: ENG-2, assignee: cleo }
  - transition_issue: { issueId: ENG-1, to: Done }
  - add_label: { issueId: ENG-1, label: regression }
  - remove_label: { issueId: ENG-1, label: bug }
  - archive_issue: { id: ENG-3 }
  - create_comment: { issueId: ENG-1, body: Fixed in the next build. }
  - delete_comment: { id: 5f0c1d2e-77aa-4b1c-9e01-000000000001 }
  - create_project: { name: Billing rewrite, summary: Move to usage pricing, targetDate: "2030-09-30" }
  - update_project: { id: prj_1, status: started }

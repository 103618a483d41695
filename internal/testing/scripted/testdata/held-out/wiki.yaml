# A wiki's MCP server: prefixed tool names, structured answers, versions, and a search in place of a list.
protocol: mcp
hints: true
structured: true
created: created_time
updated: last_edited_time
missing: Could not find the object
tables:
  pages:
    id: pg_%da7f
    defaults: { content: "", parent_id: null, tags: [], in_trash: false, published: false, version: 1 }
    normal: { title: trim, tags: lower }
    rows:
      - { id: pg_1a7f, title: Handbook, space: HR, content: "# Handbook\n\nWelcome." }
      - { id: pg_2a7f, title: Holidays, space: HR, content: Twenty days., tags: [policy] }
      - { id: pg_3a7f, title: Old plan, space: HR, in_trash: true }
  comments:
    id: cm_%d
    defaults: { resolved: false, author: { name: Integration } }
    rows: [{ id: cm_1, page_id: pg_2a7f, text: Is this still right? }]
  spaces:
    key: key
    defaults: { description: "", visibility: private }
    normal: { key: upper }
    rows: [{ key: HR, name: People }]
operations:
  wiki_search(query): { list: pages, where: { title: $query }, answer: &results { results: $records, has_more: false } }
  wiki_get_page(page_id): { get: pages, where: &page { id: $page_id } }
  wiki_create_page(space, title, content?, parent_id?, tags?:array): { create: pages, answer: &link { id: $record.id, url: "https://wiki.example.com/p/${record.id}" } }
  wiki_update_page(page_id, title?, content?, version_comment?): { update: pages, where: *page, omit: [version_comment], add: { version: 1 }, answer: *link }
  wiki_move_page(page_id, new_parent_id): { update: pages, where: *page, take: { parent_id: $new_parent_id }, answer: *link }
  wiki_publish_page(page_id): { update: pages, where: *page, set: { published: true }, answer: *link }
  wiki_add_tags(page_id, tags:array): { update: pages, where: *page, take: {}, push: { tags: $tags }, answer: { tags: $record.tags } }
  wiki_delete_page(page_id): { update: pages, where: *page, set: { in_trash: true }, answer: &ok { ok: true } }
  wiki_restore_page(page_id): { update: pages, where: *page, set: { in_trash: false }, answer: *ok }
  wiki_get_comments(page_id): { list: comments, where: { page_id: $page_id }, answer: *results }
  wiki_add_comment(page_id, text): { create: comments }
  wiki_resolve_comment(page_id, comment_id): { update: comments, where: { id: $comment_id, page_id: $page_id }, set: { resolved: true }, answer: *ok }
  wiki_list_spaces(): { list: spaces, answer: *results }
  wiki_create_space(key, name, description?, visibility?): { create: spaces }
  wiki_update_space(key, name?, visibility?): { update: spaces, where: { key: $key } }
writes:
  - wiki_create_page: { space: HR, title: Expenses, content: "## Limits\n\n- Meals: 40\n- Hotels: 150", parent_id: pg_1a7f }
  - wiki_create_page: { space: HR, title: Remote work, tags: [Policy, remote] }
  - wiki_update_page: { page_id: pg_2a7f, content: Twenty-five days., version_comment: New allowance }
  - wiki_update_page: { page_id: pg_1a7f, title: Staff handbook }
  - wiki_move_page: { page_id: pg_2a7f, new_parent_id: pg_1a7f }
  - wiki_publish_page: { page_id: pg_1a7f }
  - wiki_add_tags: { page_id: pg_2a7f, tags: [leave, benefits] }
  - wiki_delete_page: { page_id: pg_2a7f }
  - wiki_restore_page: { page_id: pg_3a7f }
  - wiki_add_comment: { page_id: pg_2a7f, text: It changes in January. }
  - wiki_resolve_comment: { page_id: pg_2a7f, comment_id: cm_1 }
  - wiki_create_space: { key: OPS, name: Operations, visibility: public }
  - wiki_update_space: { key: HR, name: People and culture }

# A hosting provider's MCP server: camel case, no hints, records known by name, and short answers.
protocol: mcp
created: createdAt
missing: "Request failed: 404 Not Found"
tables:
  services:
    id: srv-%dk2
    defaults: { plan: starter, replicas: 1, status: running, autoDeploy: true, branch: main }
    rows: [{ id: srv-1k2, name: api, region: frankfurt }, { id: srv-2k2, name: worker, region: frankfurt, status: suspended }]
  variables:
    key: key
    show: { key: $row.key, value: $row.value }
    rows: [{ key: LOG_LEVEL, value: info, serviceId: srv-1k2 }, { key: LEGACY_MODE, value: "1", serviceId: srv-1k2 }]
  records:
    defaults: { ttl: 3600, proxied: false }
    normal: { type: upper, name: lower }
    rows: [{ id: 1, zone: example.com, type: A, name: www, content: 192.0.2.10 }, { id: 2, zone: example.com, type: TXT, name: old, content: unused }]
  flags:
    key: key
    defaults: { enabled: false, rolloutPercent: 0 }
    rows: [{ key: new-checkout, description: The new checkout }]
operations:
  listServices(): { list: services }
  getService(serviceId): { get: services, where: &service { id: $serviceId } }
  createService(name, region, plan?, branch?): { create: services, answer: "Created service ${record.name} (${record.id})" }
  updateService(serviceId, settings:object): { update: services, where: *service, take: $settings }
  scaleService(serviceId, replicas:integer): { update: services, where: *service, answer: "Scaled to ${replicas} replicas" }
  suspendService(serviceId): { update: services, where: *service, set: { status: suspended }, answer: Service suspended }
  resumeService(serviceId): { update: services, where: *service, set: { status: running }, answer: Service resumed }
  deleteService(serviceId, confirm:boolean): { delete: services, where: *service, answer: Service deleted }
  listEnvVars(serviceId): { list: variables, where: { serviceId: $serviceId } }
  setEnvVar(serviceId, key, value): { upsert: variables, where: &variable { serviceId: $serviceId, key: $key }, answer: OK }
  deleteEnvVar(serviceId, key): { delete: variables, where: *variable, answer: OK }
  listDnsRecords(zone): { list: records, where: { zone: $zone }, answer: { success: true, result: $records } }
  createDnsRecord(zone, type, name, content, ttl?:integer): { create: records, answer: &result { success: true, result: $record } }
  updateDnsRecord(zone, recordId:integer, content?, ttl?:integer, proxied?:boolean): { update: records, where: &record { zone: $zone, id: $recordId }, answer: *result }
  deleteDnsRecord(zone, recordId:integer): { delete: records, where: *record, answer: { success: true, result: { id: $recordId } } }
  getFeatureFlag(flagKey): { get: flags, where: &flag { key: $flagKey } }
  toggleFeatureFlag(flagKey, enabled:boolean): { update: flags, where: *flag }
writes:
  - createService: { name: web, region: oregon, plan: standard }
  - updateService: { serviceId: srv-1k2, settings: { branch: release, autoDeploy: false } }
  - scaleService: { serviceId: srv-1k2, replicas: 4 }
  - suspendService: { serviceId: srv-1k2 }
  - resumeService: { serviceId: srv-2k2 }
  - deleteService: { serviceId: srv-2k2, confirm: true }
  - setEnvVar: { serviceId: srv-1k2, key: LOG_LEVEL, value: debug }
  - setEnvVar: { serviceId: srv-1k2, key: REGION, value: eu }
  - deleteEnvVar: { serviceId: srv-1k2, key: LEGACY_MODE }
  - createDnsRecord: { zone: example.com, type: CNAME, name: Docs, content: pages.example.net, ttl: 300 }
  - updateDnsRecord: { zone: example.com, recordId: 1, content: 192.0.2.44, proxied: true }
  - deleteDnsRecord: { zone: example.com, recordId: 2 }
  - toggleFeatureFlag: { flagKey: new-checkout, enabled: true }

# Written by: go test ./internal/server -run OpenAPI -update
openapi: 3.1.0
info:
  title: Deed
  version: "1"
  license:
    name: MIT
    identifier: MIT
  description: Unknown members, duplicate keys and unknown query parameters are refused. Answers may gain members. x-roles lists who may use an operation.
servers:
  - url: http://127.0.0.1:7433
security:
  - key: []
paths:
  /metrics:
    get:
      operationId: getMetrics
      summary: Read this node's Prometheus metrics.
      x-roles:
        - auditor
        - admin
      responses:
        "200":
          description: Done.
          content:
            text/plain: {}
        default:
          $ref: "#/components/responses/Problem"
  /v1/actions:
    post:
      operationId: decide
      summary: Decide a call that the agent executes. The same call sent again joins its hold, or takes up the answer to it.
      x-roles:
        - agent
        - admin
      parameters:
        - $ref: "#/components/parameters/IdempotencyKey"
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/ActionRequest"
      responses:
        "200":
          description: Done.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Action"
        default:
          $ref: "#/components/responses/Problem"
    get:
      operationId: listActions
      summary: List actions, newest first. An agent sees only its own.
      x-roles:
        - agent
        - reviewer
        - auditor
        - admin
      parameters:
        - name: ref
          in: query
          description: A subject, or a whole short value in an action's arguments or result. Letter case and stray spaces do not matter.
          schema:
            type: string
        - name: min_amount
          in: query
          description: The least amount of money, in major units, such as 12.50.
          schema:
            type: string
        - name: max_amount
          in: query
          description: The greatest amount, which is included.
          schema:
            type: string
        - name: currency
          in: query
          description: An ISO 4217 code.
          schema:
            type: string
        - name: run
          in: query
          description: A run's id.
          schema:
            type: string
        - name: agent
          in: query
          description: An agent's name.
          schema:
            type: string
        - name: tool
          in: query
          description: A tool's name.
          schema:
            type: string
        - name: decision
          in: query
          schema:
            type: string
            enum:
              - allow
              - hold
              - deny
        - name: approval
          in: query
          schema:
            type: string
            enum:
              - pending
              - approved
              - rejected
              - used
              - expired
              - lifted
              - asked
        - name: intent
          in: query
          schema:
            type: string
            enum:
              - consistent
              - inconsistent
              - undetermined
              - not_stated
        - name: execution
          in: query
          schema:
            type: string
            enum:
              - none
              - running
              - ok
              - error
              - unknown
        - name: outcome
          in: query
          schema:
            type: string
            enum:
              - none
              - pending
              - verified
              - mismatch
              - failed
        - name: review
          in: query
          schema:
            type: string
            enum:
              - none
              - open
              - resolved
        - name: since
          in: query
          description: An RFC 3339 time, a date, or how long ago, such as 7d.
          schema:
            type: string
        - name: until
          in: query
          description: Like since, and excluded.
          schema:
            type: string
        - name: limit
          in: query
          description: From 1 to 1000; 50 when left out. A page of large items may be shorter.
          schema:
            type: string
        - name: cursor
          in: query
          description: The next of the page before.
          schema:
            type: string
        - name: reveal
          in: query
          description: Whether a person's key gets personal data unmasked. The ledger records each reveal.
          schema:
            type: string
            enum:
              - "true"
              - "false"
      responses:
        "200":
          description: Done.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/ActionList"
        default:
          $ref: "#/components/responses/Problem"
  /v1/actions/{id}:
    get:
      operationId: getAction
      summary: Read an action.
      x-roles:
        - agent
        - reviewer
        - auditor
        - admin
      parameters:
        - name: id
          in: path
          required: true
          schema:
            type: string
        - name: wait
          in: query
          description: How long to wait while it is held, running or pending, such as 30s. At most a minute is waited.
          schema:
            type: string
        - name: reveal
          in: query
          description: Whether a person's key gets personal data unmasked. The ledger records each reveal.
          schema:
            type: string
            enum:
              - "true"
              - "false"
      responses:
        "200":
          description: Done.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Action"
        default:
          $ref: "#/components/responses/Problem"
  /v1/actions/{id}/approval:
    post:
      operationId: approve
      summary: Approve or reject a held call. Whoever made the call cannot approve it.
      x-roles:
        - reviewer
        - admin
      parameters:
        - name: id
          in: path
          required: true
          schema:
            type: string
        - name: reveal
          in: query
          description: Whether a person's key gets personal data unmasked. The ledger records each reveal.
          schema:
            type: string
            enum:
              - "true"
              - "false"
        - $ref: "#/components/parameters/IdempotencyKey"
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/ApprovalRequest"
      responses:
        "200":
          description: Done.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Action"
        default:
          $ref: "#/components/responses/Problem"
  /v1/actions/{id}/cancel:
    post:
      operationId: cancel
      summary: End the hold of a call that is no longer wanted, approved or not. Any other action stays as it is.
      x-roles:
        - agent
        - admin
      parameters:
        - name: id
          in: path
          required: true
          schema:
            type: string
        - name: reveal
          in: query
          description: Whether a person's key gets personal data unmasked. The ledger records each reveal.
          schema:
            type: string
            enum:
              - "true"
              - "false"
        - $ref: "#/components/parameters/IdempotencyKey"
      requestBody:
        content:
          application/json:
            schema:
              type: object
      responses:
        "200":
          description: Done.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Action"
        default:
          $ref: "#/components/responses/Problem"
  /v1/actions/{id}/certificate:
    get:
      operationId: getActionCertificate
      summary: Get the certificate and its status as of now.
      x-roles:
        - agent
        - reviewer
        - auditor
        - admin
      parameters:
        - name: id
          in: path
          required: true
          schema:
            type: string
      responses:
        "200":
          description: Done.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Certificate"
        default:
          $ref: "#/components/responses/Problem"
    post:
      operationId: setActionCertificate
      summary: Suspend, reinstate or revoke the certificate.
      x-roles:
        - admin
      parameters:
        - name: id
          in: path
          required: true
          schema:
            type: string
        - $ref: "#/components/parameters/IdempotencyKey"
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/CertificateRequest"
      responses:
        "200":
          description: Done.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Certificate"
        default:
          $ref: "#/components/responses/Problem"
  /v1/actions/{id}/packet:
    get:
      operationId: getActionPacket
      summary: Get the evidence packet, which packet.schema.json describes.
      x-roles:
        - agent
        - reviewer
        - auditor
        - admin
      parameters:
        - name: id
          in: path
          required: true
          schema:
            type: string
        - name: payloads
          in: query
          description: Whether to include what agents, tools and people wrote.
          schema:
            type: string
            enum:
              - include
              - withhold
      responses:
        "200":
          description: Done.
          content:
            application/json: {}
        default:
          $ref: "#/components/responses/Problem"
  /v1/actions/{id}/recheck:
    post:
      operationId: recheck
      summary: Read an action's sources again and append a new ruling. The earlier rulings stay. If the sources cannot be read, nothing is appended, and the message says so.
      x-roles:
        - reviewer
        - admin
      parameters:
        - name: id
          in: path
          required: true
          schema:
            type: string
        - name: reveal
          in: query
          description: Whether a person's key gets personal data unmasked. The ledger records each reveal.
          schema:
            type: string
            enum:
              - "true"
              - "false"
        - $ref: "#/components/parameters/IdempotencyKey"
      requestBody:
        content:
          application/json:
            schema:
              type: object
      responses:
        "200":
          description: Done.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Action"
        default:
          $ref: "#/components/responses/Problem"
  /v1/actions/{id}/result:
    post:
      operationId: report
      summary: Report how a call ended. The result of a call that was not allowed is recorded as a violation.
      x-roles:
        - agent
        - admin
      parameters:
        - name: id
          in: path
          required: true
          schema:
            type: string
        - $ref: "#/components/parameters/IdempotencyKey"
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/Result"
      responses:
        "200":
          description: Done.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Action"
        default:
          $ref: "#/components/responses/Problem"
  /v1/actions/{id}/review:
    post:
      operationId: review
      summary: Resolve an action's open review.
      x-roles:
        - reviewer
        - admin
      parameters:
        - name: id
          in: path
          required: true
          schema:
            type: string
        - name: reveal
          in: query
          description: Whether a person's key gets personal data unmasked. The ledger records each reveal.
          schema:
            type: string
            enum:
              - "true"
              - "false"
        - $ref: "#/components/parameters/IdempotencyKey"
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/ReviewRequest"
      responses:
        "200":
          description: Done.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Action"
        default:
          $ref: "#/components/responses/Problem"
  /v1/agents:
    get:
      operationId: listAgents
      summary: List the agents.
      x-roles:
        - reviewer
        - auditor
        - admin
      responses:
        "200":
          description: Done.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/AgentList"
        default:
          $ref: "#/components/responses/Problem"
  /v1/agents/{name}/restore:
    post:
      operationId: restoreAgent
      summary: End an agent's revocation.
      x-roles:
        - admin
      parameters:
        - name: name
          in: path
          required: true
          schema:
            type: string
        - $ref: "#/components/parameters/IdempotencyKey"
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/Note"
      responses:
        "200":
          description: Done.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Agent"
        default:
          $ref: "#/components/responses/Problem"
  /v1/agents/{name}/revoke:
    post:
      operationId: revokeAgent
      summary: Deny all of an agent's calls until it is restored.
      x-roles:
        - admin
      parameters:
        - name: name
          in: path
          required: true
          schema:
            type: string
        - $ref: "#/components/parameters/IdempotencyKey"
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/Note"
      responses:
        "200":
          description: Done.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Agent"
        default:
          $ref: "#/components/responses/Problem"
  /v1/calls:
    post:
      operationId: call
      summary: Decide a call and, if it is allowed, have Deed execute it.
      x-roles:
        - agent
        - admin
      parameters:
        - $ref: "#/components/parameters/IdempotencyKey"
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/ActionRequest"
      responses:
        "200":
          description: Done.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Action"
        default:
          $ref: "#/components/responses/Problem"
  /v1/checkpoint:
    get:
      operationId: getCheckpoint
      summary: Get the log's latest signed checkpoint.
      x-roles:
        - agent
        - reviewer
        - auditor
        - admin
      responses:
        "200":
          description: Done.
          content:
            text/plain; charset=utf-8: {}
        default:
          $ref: "#/components/responses/Problem"
  /v1/claims:
    post:
      operationId: claim
      summary: Report a call after the fact. The verdict is in would, and stops nothing.
      x-roles:
        - agent
        - admin
      parameters:
        - $ref: "#/components/parameters/IdempotencyKey"
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/Claim"
      responses:
        "200":
          description: Done.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Action"
        default:
          $ref: "#/components/responses/Problem"
  /v1/consistency:
    get:
      operationId: getConsistency
      summary: Prove that the log extends an earlier checkpoint.
      x-roles:
        - agent
        - reviewer
        - auditor
        - admin
      parameters:
        - name: from
          in: query
          description: The size of the earlier checkpoint, which is its second line.
          schema:
            type: string
      responses:
        "200":
          description: Done.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Consistency"
        default:
          $ref: "#/components/responses/Problem"
  /v1/console/links:
    post:
      operationId: createSignInLink
      summary: Make a link that signs in to the console once, with this key's name and role. Each request makes a new one.
      x-roles:
        - reviewer
        - auditor
        - admin
      parameters:
        - $ref: "#/components/parameters/IdempotencyKey"
      requestBody:
        content:
          application/json:
            schema:
              type: object
      responses:
        "200":
          description: Done.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/SignInLink"
        default:
          $ref: "#/components/responses/Problem"
  /v1/conversations:
    get:
      operationId: listConversations
      summary: List conversations, those of the newest runs first. An agent sees only its own.
      x-roles:
        - agent
        - reviewer
        - auditor
        - admin
      parameters:
        - name: review
          in: query
          schema:
            type: string
            enum:
              - none
              - open
              - resolved
        - name: limit
          in: query
          description: From 1 to 1000; 50 when left out. A page of long conversations may be shorter.
          schema:
            type: string
        - name: cursor
          in: query
          description: The next of the page before.
          schema:
            type: string
        - name: reveal
          in: query
          description: Whether a person's key gets personal data unmasked. The ledger records each reveal.
          schema:
            type: string
            enum:
              - "true"
              - "false"
      responses:
        "200":
          description: Done.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/ConversationList"
        default:
          $ref: "#/components/responses/Problem"
  /v1/erasures:
    post:
      operationId: erase
      summary: Destroy payloads, with the proofs intact.
      x-roles:
        - admin
      parameters:
        - $ref: "#/components/parameters/IdempotencyKey"
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/ErasureRequest"
      responses:
        "200":
          description: Done.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Erasure"
        default:
          $ref: "#/components/responses/Problem"
  /v1/export:
    get:
      operationId: exportArchive
      summary: Get every event of a period as one archive.
      x-roles:
        - reviewer
        - auditor
        - admin
      parameters:
        - name: since
          in: query
          description: "The start of the period: a time, or how long ago."
          schema:
            type: string
        - name: until
          in: query
          description: The end of the period, which is excluded.
          schema:
            type: string
        - name: payloads
          in: query
          description: Whether to include what agents, tools and people wrote.
          schema:
            type: string
            enum:
              - include
              - withhold
      responses:
        "200":
          description: Done.
          content:
            application/zstd: {}
        default:
          $ref: "#/components/responses/Problem"
  /v1/export.csv:
    get:
      operationId: exportCSV
      summary: Get the actions of a period as a table.
      x-roles:
        - reviewer
        - auditor
        - admin
      parameters:
        - name: since
          in: query
          description: "The start of the period: a time, or how long ago."
          schema:
            type: string
        - name: until
          in: query
          description: The end of the period, which is excluded.
          schema:
            type: string
        - name: payloads
          in: query
          description: Whether to include what agents, tools and people wrote.
          schema:
            type: string
            enum:
              - include
              - withhold
        - name: reveal
          in: query
          description: Whether a person's key gets personal data unmasked. The ledger records each reveal.
          schema:
            type: string
            enum:
              - "true"
              - "false"
      responses:
        "200":
          description: Done.
          content:
            text/csv; charset=utf-8: {}
        default:
          $ref: "#/components/responses/Problem"
  /v1/keys:
    post:
      operationId: createKey
      summary: Make a key. Only this answer has its secret; a replay does not.
      x-roles:
        - admin
      parameters:
        - $ref: "#/components/parameters/IdempotencyKey"
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/KeyRequest"
      responses:
        "200":
          description: Done.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Key"
        default:
          $ref: "#/components/responses/Problem"
    get:
      operationId: listKeys
      summary: List the keys.
      x-roles:
        - auditor
        - admin
      responses:
        "200":
          description: Done.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/KeyList"
        default:
          $ref: "#/components/responses/Problem"
  /v1/keys/{id}/revoke:
    post:
      operationId: revokeKey
      summary: End a key for good.
      x-roles:
        - admin
      parameters:
        - name: id
          in: path
          required: true
          schema:
            type: string
        - $ref: "#/components/parameters/IdempotencyKey"
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/Note"
      responses:
        "200":
          description: Done.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Key"
        default:
          $ref: "#/components/responses/Problem"
  /v1/me:
    get:
      operationId: identify
      summary: Say whom the key stands for.
      x-roles:
        - agent
        - reviewer
        - auditor
        - admin
      responses:
        "200":
          description: Done.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Identity"
        default:
          $ref: "#/components/responses/Problem"
  /v1/policy:
    get:
      operationId: getPolicy
      summary: Name the policy in force.
      x-roles:
        - reviewer
        - auditor
        - admin
      responses:
        "200":
          description: Done.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Policy"
        default:
          $ref: "#/components/responses/Problem"
  /v1/policy/reload:
    post:
      operationId: reload
      summary: Read the config file again. A bad one changes nothing, and the problem says why.
      x-roles:
        - admin
      parameters:
        - $ref: "#/components/parameters/IdempotencyKey"
      requestBody:
        content:
          application/json:
            schema:
              type: object
      responses:
        "200":
          description: Done.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Policy"
        default:
          $ref: "#/components/responses/Problem"
  /v1/reconciliations:
    post:
      operationId: reconcile
      summary: List what the sources made in a period, and report each record that no authorised action accounts for.
      x-roles:
        - reviewer
        - auditor
        - admin
      parameters:
        - name: reveal
          in: query
          description: Whether a person's key gets personal data unmasked. The ledger records each reveal.
          schema:
            type: string
            enum:
              - "true"
              - "false"
        - $ref: "#/components/parameters/IdempotencyKey"
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/ReconcileRequest"
      responses:
        "200":
          description: Done.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/ReconciliationList"
        default:
          $ref: "#/components/responses/Problem"
  /v1/report:
    get:
      operationId: getReport
      summary: "Get one printable page of a period: totals, holds, mismatches, policies and the checkpoint."
      x-roles:
        - reviewer
        - auditor
        - admin
      parameters:
        - name: ref
          in: query
          description: A subject, or a whole short value in an action's arguments or result. Letter case and stray spaces do not matter.
          schema:
            type: string
        - name: min_amount
          in: query
          description: The least amount of money, in major units, such as 12.50.
          schema:
            type: string
        - name: max_amount
          in: query
          description: The greatest amount, which is included.
          schema:
            type: string
        - name: currency
          in: query
          description: An ISO 4217 code.
          schema:
            type: string
        - name: run
          in: query
          description: A run's id.
          schema:
            type: string
        - name: agent
          in: query
          description: An agent's name.
          schema:
            type: string
        - name: tool
          in: query
          description: A tool's name.
          schema:
            type: string
        - name: decision
          in: query
          schema:
            type: string
            enum:
              - allow
              - hold
              - deny
        - name: approval
          in: query
          schema:
            type: string
            enum:
              - pending
              - approved
              - rejected
              - used
              - expired
              - lifted
              - asked
        - name: intent
          in: query
          schema:
            type: string
            enum:
              - consistent
              - inconsistent
              - undetermined
              - not_stated
        - name: execution
          in: query
          schema:
            type: string
            enum:
              - none
              - running
              - ok
              - error
              - unknown
        - name: outcome
          in: query
          schema:
            type: string
            enum:
              - none
              - pending
              - verified
              - mismatch
              - failed
        - name: review
          in: query
          schema:
            type: string
            enum:
              - none
              - open
              - resolved
        - name: since
          in: query
          description: An RFC 3339 time, a date, or how long ago, such as 7d.
          schema:
            type: string
        - name: until
          in: query
          description: Like since, and excluded.
          schema:
            type: string
        - name: payloads
          in: query
          description: Whether to include what agents, tools and people wrote.
          schema:
            type: string
            enum:
              - include
              - withhold
        - name: reveal
          in: query
          description: Whether a person's key gets personal data unmasked. The ledger records each reveal.
          schema:
            type: string
            enum:
              - "true"
              - "false"
      responses:
        "200":
          description: Done.
          content:
            text/html; charset=utf-8: {}
        default:
          $ref: "#/components/responses/Problem"
  /v1/runs:
    post:
      operationId: openRun
      summary: Open a run under a new contract.
      x-roles:
        - agent
        - admin
      parameters:
        - $ref: "#/components/parameters/IdempotencyKey"
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/RunRequest"
      responses:
        "200":
          description: Done.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Run"
        default:
          $ref: "#/components/responses/Problem"
    get:
      operationId: listRuns
      summary: List runs, newest first. A ref finds a run by its subject, or by any of its actions. An agent sees only its own.
      x-roles:
        - agent
        - reviewer
        - auditor
        - admin
      parameters:
        - name: ref
          in: query
          description: A subject, or a whole short value in an action's arguments or result. Letter case and stray spaces do not matter.
          schema:
            type: string
        - name: agent
          in: query
          description: An agent's name.
          schema:
            type: string
        - name: since
          in: query
          description: An RFC 3339 time, a date, or how long ago, such as 7d.
          schema:
            type: string
        - name: until
          in: query
          description: Like since, and excluded.
          schema:
            type: string
        - name: limit
          in: query
          description: From 1 to 1000; 50 when left out. A page of large items may be shorter.
          schema:
            type: string
        - name: cursor
          in: query
          description: The next of the page before.
          schema:
            type: string
        - name: reveal
          in: query
          description: Whether a person's key gets personal data unmasked. The ledger records each reveal.
          schema:
            type: string
            enum:
              - "true"
              - "false"
      responses:
        "200":
          description: Done.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/RunList"
        default:
          $ref: "#/components/responses/Problem"
  /v1/runs/{id}:
    get:
      operationId: getRun
      summary: Read a run.
      x-roles:
        - agent
        - reviewer
        - auditor
        - admin
      parameters:
        - name: id
          in: path
          required: true
          schema:
            type: string
        - name: reveal
          in: query
          description: Whether a person's key gets personal data unmasked. The ledger records each reveal.
          schema:
            type: string
            enum:
              - "true"
              - "false"
      responses:
        "200":
          description: Done.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Run"
        default:
          $ref: "#/components/responses/Problem"
  /v1/runs/{id}/certificate:
    get:
      operationId: getRunCertificate
      summary: Get the certificate and its status as of now.
      x-roles:
        - agent
        - reviewer
        - auditor
        - admin
      parameters:
        - name: id
          in: path
          required: true
          schema:
            type: string
      responses:
        "200":
          description: Done.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Certificate"
        default:
          $ref: "#/components/responses/Problem"
    post:
      operationId: setRunCertificate
      summary: Suspend, reinstate or revoke the certificate.
      x-roles:
        - admin
      parameters:
        - name: id
          in: path
          required: true
          schema:
            type: string
        - $ref: "#/components/parameters/IdempotencyKey"
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/CertificateRequest"
      responses:
        "200":
          description: Done.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Certificate"
        default:
          $ref: "#/components/responses/Problem"
  /v1/runs/{id}/close:
    post:
      operationId: closeRun
      summary: Close a run. Its holds stay open for a later run, unless it is aborted.
      x-roles:
        - agent
        - admin
      parameters:
        - name: id
          in: path
          required: true
          schema:
            type: string
        - name: reveal
          in: query
          description: Whether a person's key gets personal data unmasked. The ledger records each reveal.
          schema:
            type: string
            enum:
              - "true"
              - "false"
        - $ref: "#/components/parameters/IdempotencyKey"
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/CloseRequest"
      responses:
        "200":
          description: Done.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Run"
        default:
          $ref: "#/components/responses/Problem"
  /v1/runs/{id}/messages:
    post:
      operationId: recordMessage
      summary: Add a message to the run's conversation. An assistant's is checked against the run's actions.
      x-roles:
        - agent
        - admin
      parameters:
        - name: id
          in: path
          required: true
          schema:
            type: string
        - $ref: "#/components/parameters/IdempotencyKey"
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/MessageRequest"
      responses:
        "200":
          description: Done.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/ReplyCheck"
        default:
          $ref: "#/components/responses/Problem"
    get:
      operationId: getConversation
      summary: Read a run's conversation, with the latest check of each reply.
      x-roles:
        - agent
        - reviewer
        - auditor
        - admin
      parameters:
        - name: id
          in: path
          required: true
          schema:
            type: string
        - name: reveal
          in: query
          description: Whether a person's key gets personal data unmasked. The ledger records each reveal.
          schema:
            type: string
            enum:
              - "true"
              - "false"
      responses:
        "200":
          description: Done.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Conversation"
        default:
          $ref: "#/components/responses/Problem"
  /v1/runs/{id}/packet:
    get:
      operationId: getRunPacket
      summary: Get the evidence packet, which packet.schema.json describes.
      x-roles:
        - agent
        - reviewer
        - auditor
        - admin
      parameters:
        - name: id
          in: path
          required: true
          schema:
            type: string
        - name: payloads
          in: query
          description: Whether to include what agents, tools and people wrote.
          schema:
            type: string
            enum:
              - include
              - withhold
      responses:
        "200":
          description: Done.
          content:
            application/json: {}
        default:
          $ref: "#/components/responses/Problem"
  /v1/runs/{id}/plan:
    post:
      operationId: revisePlan
      summary: Replace the run's plan.
      x-roles:
        - agent
        - admin
      parameters:
        - name: id
          in: path
          required: true
          schema:
            type: string
        - $ref: "#/components/parameters/IdempotencyKey"
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/PlanRequest"
      responses:
        "200":
          description: Done.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Run"
        default:
          $ref: "#/components/responses/Problem"
  /v1/runs/{id}/review:
    post:
      operationId: reviewReplies
      summary: Resolve the open review of a run's replies.
      x-roles:
        - reviewer
        - admin
      parameters:
        - name: id
          in: path
          required: true
          schema:
            type: string
        - name: reveal
          in: query
          description: Whether a person's key gets personal data unmasked. The ledger records each reveal.
          schema:
            type: string
            enum:
              - "true"
              - "false"
        - $ref: "#/components/parameters/IdempotencyKey"
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/ReviewRequest"
      responses:
        "200":
          description: Done.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Conversation"
        default:
          $ref: "#/components/responses/Problem"
  /v1/runs/{id}/revoke:
    post:
      operationId: revokeRun
      summary: Deny every further call in a run.
      x-roles:
        - admin
      parameters:
        - name: id
          in: path
          required: true
          schema:
            type: string
        - name: reveal
          in: query
          description: Whether a person's key gets personal data unmasked. The ledger records each reveal.
          schema:
            type: string
            enum:
              - "true"
              - "false"
        - $ref: "#/components/parameters/IdempotencyKey"
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/Note"
      responses:
        "200":
          description: Done.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Run"
        default:
          $ref: "#/components/responses/Problem"
  /v1/sources:
    get:
      operationId: listSources
      summary: List the sources, and how each has answered this node.
      x-roles:
        - reviewer
        - auditor
        - admin
      responses:
        "200":
          description: Done.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/SourceList"
        default:
          $ref: "#/components/responses/Problem"
  /v1/tools:
    get:
      operationId: listTools
      summary: List the tools, with the rules and outcomes that cover each.
      x-roles:
        - reviewer
        - auditor
        - admin
      responses:
        "200":
          description: Done.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/ToolList"
        default:
          $ref: "#/components/responses/Problem"
  /v1/tools/{name}/accept:
    post:
      operationId: acceptTool
      summary: Accept a tool's changed definition.
      x-roles:
        - admin
      parameters:
        - name: name
          in: path
          required: true
          schema:
            type: string
        - $ref: "#/components/parameters/IdempotencyKey"
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/AcceptRequest"
      responses:
        "200":
          description: Done.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Tool"
        default:
          $ref: "#/components/responses/Problem"
  /v1/traces:
    post:
      operationId: exportTraces
      summary: Record the tool calls and messages in OpenTelemetry traces, sent by OTLP over HTTP.
      x-roles:
        - agent
        - admin
      parameters:
        - name: Content-Encoding
          in: header
          schema:
            type: string
            enum:
              - gzip
              - identity
      requestBody:
        description: An ExportTraceServiceRequest, in protobuf or in OTLP's JSON.
        content:
          application/x-protobuf: {}
          application/json:
            schema:
              type: object
      responses:
        "200":
          description: An ExportTraceServiceResponse, in protobuf or in OTLP's JSON.
          content:
            application/x-protobuf: {}
            application/json:
              schema:
                type: object
        default:
          description: A google.rpc.Status, in protobuf or in OTLP's JSON.
          content:
            application/x-protobuf: {}
            application/json:
              schema:
                type: object
  /v1/unaccounted:
    get:
      operationId: listUnaccounted
      summary: List the records that reconciliation reported, newest first.
      x-roles:
        - reviewer
        - auditor
        - admin
      parameters:
        - name: review
          in: query
          schema:
            type: string
            enum:
              - open
              - resolved
        - name: limit
          in: query
          description: From 1 to 1000; 50 when left out.
          schema:
            type: string
        - name: cursor
          in: query
          description: The next of the page before.
          schema:
            type: string
        - name: reveal
          in: query
          description: Whether a person's key gets personal data unmasked. The ledger records each reveal.
          schema:
            type: string
            enum:
              - "true"
              - "false"
      responses:
        "200":
          description: Done.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/UnaccountedList"
        default:
          $ref: "#/components/responses/Problem"
  /v1/unaccounted/{id}:
    get:
      operationId: getUnaccounted
      summary: Read a record that reconciliation reported.
      x-roles:
        - reviewer
        - auditor
        - admin
      parameters:
        - name: id
          in: path
          required: true
          schema:
            type: string
        - name: reveal
          in: query
          description: Whether a person's key gets personal data unmasked. The ledger records each reveal.
          schema:
            type: string
            enum:
              - "true"
              - "false"
      responses:
        "200":
          description: Done.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Unaccounted"
        default:
          $ref: "#/components/responses/Problem"
  /v1/unaccounted/{id}/review:
    post:
      operationId: reviewUnaccounted
      summary: Resolve the review of an unaccounted record.
      x-roles:
        - reviewer
        - admin
      parameters:
        - name: id
          in: path
          required: true
          schema:
            type: string
        - name: reveal
          in: query
          description: Whether a person's key gets personal data unmasked. The ledger records each reveal.
          schema:
            type: string
            enum:
              - "true"
              - "false"
        - $ref: "#/components/parameters/IdempotencyKey"
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/ReviewRequest"
      responses:
        "200":
          description: Done.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Unaccounted"
        default:
          $ref: "#/components/responses/Problem"
components:
  securitySchemes:
    key:
      type: http
      scheme: bearer
  parameters:
    IdempotencyKey:
      name: Idempotency-Key
      in: header
      schema:
        type: string
        maxLength: 255
      description: Makes the request take effect at most once. The same key with another body is a 409.
  responses:
    Problem:
      description: Why the request was refused. After a 429 or a 5xx, send it again with the same Idempotency-Key.
      content:
        application/problem+json:
          schema:
            $ref: "#/components/schemas/Problem"
  schemas:
    AcceptRequest:
      type: object
      description: An AcceptRequest accepts a tool's changed definition. With a hash, it accepts that one only.
      properties:
        hash:
          type: string
          pattern: ^[0-9a-f]{64}$
    Action:
      type: object
      description: An Action is one tool call and what has followed from it so far.
      required:
        - id
        - run
        - agent
        - tool
        - via
        - time
        - version
        - operation
        - decision
        - reasons
        - intent
        - execution
        - outcome
        - review
      properties:
        id:
          type: string
        run:
          type: string
        agent:
          type: string
        tool:
          type: string
        via:
          type: string
          enum:
            - agent
            - deed
            - claim
        time:
          type: string
          format: date-time
        version:
          type: integer
          description: Version counts the action's events, so it grows whenever anything is recorded of it.
        claimed_time:
          type: string
          format: date-time
          description: ClaimedTime is when a claimed call ran, by the caller's word. Time is when Deed heard of it.
        no_arguments:
          type: boolean
          description: NoArguments marks a call from a trace that left its arguments out.
        task:
          type: string
        plan: {}
        arguments: {}
        rationale:
          type: string
        operation:
          type: string
        decision:
          type: string
          enum:
            - allow
            - hold
            - deny
        would:
          type: string
          enum:
            - allow
            - hold
            - deny
        reasons:
          type: array
          items:
            $ref: "#/components/schemas/Reason"
        intent:
          $ref: "#/components/schemas/Intent"
        repeat_of:
          type: string
          description: RepeatOf names the same call made earlier, when its lost reply bore on this decision.
        approval:
          type: string
          enum:
            - pending
            - approved
            - rejected
            - used
            - expired
            - lifted
            - asked
        hold_expires:
          type: string
          format: date-time
        resumes:
          type: string
          description: An approval that is spent from a later run makes a new action. Each of the two names the other.
        resumed_by:
          type: string
        execution:
          type: string
          enum:
            - none
            - running
            - ok
            - error
            - unknown
        output: {}
        claim: {}
        claim_check:
          oneOf:
            - $ref: "#/components/schemas/ReplyCheck"
            - type: "null"
          description: ClaimCheck is of a claim in prose that says that something was done.
        told:
          type: array
          items:
            $ref: "#/components/schemas/Assertion"
          description: Told is what the run's replies said of this action. It is given once the action has a review.
        violation:
          type: boolean
          description: Violation marks a result reported for a call that was not allowed.
        outcome:
          $ref: "#/components/schemas/Outcome"
        review:
          type: string
          enum:
            - none
            - open
            - resolved
        review_for:
          type: array
          items:
            type: string
          description: "ReviewFor says why a review is open: mismatch, failed, claim, changed, unknown, flagged, intent or violation."
        answers:
          type: array
          items:
            $ref: "#/components/schemas/Answer"
        erased:
          type: boolean
    ActionList:
      type: object
      description: An ActionList is one page of actions, newest first. Next is the cursor of the following page.
      required:
        - actions
      properties:
        actions:
          type: array
          items:
            $ref: "#/components/schemas/Action"
        next:
          type: string
    ActionRequest:
      type: object
      description: An ActionRequest asks whether a call may run.
      required:
        - tool
        - arguments
      properties:
        tool:
          type: string
        arguments: {}
        run:
          type: string
        plan:
          description: a string, or an object with steps
        rationale:
          type: string
        narration:
          type: string
          description: Narration is what the agent said in its conversation just before the call. Where there is no plan it is compared with the call, which it can flag for review and never holds.
        context:
          description: Context is free for rules to read. Its cwd is the folder that commands start in. It is part of the call that an approval is bound to.
        parents:
          type: array
          items:
            type: string
          description: earlier actions of the run that led to this one
        call_id:
          type: string
          description: CallID is the id that the model gave the call. By it, a call that Deed also sees through the model proxy or in a trace is one action.
        subject:
          type: string
          description: Subject names the person that the call is about, so that their data can be erased.
        schema:
          description: Schema and Description describe a tool that the agent executes itself.
        description:
          type: string
        can_ask:
          type: boolean
          description: CanAsk says that the client can put a held call to its user. It counts only for an agent with ask.
    Agent:
      type: object
      description: An Agent is a name that keys act under.
      required:
        - name
      properties:
        name:
          type: string
        revoked:
          type: string
          format: date-time
        tokens:
          $ref: "#/components/schemas/Tokens"
          description: spent through the model proxy
    AgentList:
      type: object
      description: An AgentList holds every agent, by name.
      required:
        - agents
      properties:
        agents:
          type: array
          items:
            $ref: "#/components/schemas/Agent"
    Answer:
      type: object
      description: An Answer is what a person decided about a hold or a review.
      required:
        - by
        - time
        - answer
      properties:
        by:
          type: string
        time:
          type: string
          format: date-time
        answer:
          type: string
          description: approved, rejected, or a review's resolution
        note:
          type: string
    ApprovalRequest:
      type: object
      description: An ApprovalRequest answers a hold.
      required:
        - approve
      properties:
        approve:
          type: boolean
        note:
          type: string
        version:
          type: integer
          description: Version is that of the action as the person saw it. If it is given and the action has moved on, the answer is refused.
    Assertion:
      type: object
      description: An Assertion is a part of a reply that says that something was done.
      required:
        - words
        - status
      properties:
        words:
          type: string
          description: exactly as they stand in the reply
        status:
          type: string
          enum:
            - verified
            - reported
            - unsupported
        action:
          type: string
          description: the id of the action that matches
    Certificate:
      type: object
      description: A Certificate is the present status of the certificate of an action or a run.
      required:
        - of
        - status
        - as_of
      properties:
        of:
          type: string
        status:
          type: string
          enum:
            - valid
            - suspended
            - revoked
            - none
        reason:
          type: string
          description: why it is not valid
        as_of:
          type: string
          format: date-time
        envelope:
          description: Envelope is the certificate itself, an in-toto statement in DSSE, if it is valid.
    CertificateRequest:
      type: object
      description: A CertificateRequest suspends, reinstates or revokes a certificate.
      required:
        - status
      properties:
        status:
          type: string
          enum:
            - valid
            - suspended
            - revoked
            - none
        note:
          type: string
    Change:
      type: object
      description: A Change is one field of a record as Deed read it before and after the call. Of a new record the value before is null. Of a deleted one there is no field, and the value before is the record.
      required:
        - source
        - field
        - before
        - after
      properties:
        source:
          type: string
        record:
          type: string
          description: its id, if it has one
        field:
          type: string
        before: {}
        after: {}
    Claim:
      type: object
      description: A Claim reports a call after the fact. Its status defaults to ok.
      required:
        - tool
        - arguments
      properties:
        tool:
          type: string
        arguments: {}
        run:
          type: string
        plan:
          description: a string, or an object with steps
        rationale:
          type: string
        narration:
          type: string
          description: Narration is what the agent said in its conversation just before the call. Where there is no plan it is compared with the call, which it can flag for review and never holds.
        context:
          description: Context is free for rules to read. Its cwd is the folder that commands start in. It is part of the call that an approval is bound to.
        parents:
          type: array
          items:
            type: string
          description: earlier actions of the run that led to this one
        call_id:
          type: string
          description: CallID is the id that the model gave the call. By it, a call that Deed also sees through the model proxy or in a trace is one action.
        subject:
          type: string
          description: Subject names the person that the call is about, so that their data can be erased.
        schema:
          description: Schema and Description describe a tool that the agent executes itself.
        description:
          type: string
        can_ask:
          type: boolean
          description: CanAsk says that the client can put a held call to its user. It counts only for an agent with ask.
        time:
          type: string
          format: date-time
          description: when the call ran, if that was a while ago
        status:
          type: string
          enum:
            - none
            - running
            - ok
            - error
            - unknown
        output: {}
        claim: {}
    CloseRequest:
      type: object
      description: A CloseRequest closes a run. Its holds stay open, unless its task was given up.
      properties:
        aborted:
          type: boolean
    Consistency:
      type: object
      description: Consistency is the RFC 6962 proof that the log at one size begins with the log at an earlier one.
      required:
        - from
        - to
        - proof
        - checkpoint
      properties:
        from:
          type: integer
        to:
          type: integer
        proof:
          type: array
          items:
            type: string
            pattern: ^[0-9a-f]{64}$
        checkpoint:
          type: string
          description: signed, of size to
    Contract:
      type: object
      description: A Contract is what one agent may do in a run. Its id is the [HashDocument] of its canonical JSON.
      required:
        - v
        - agent
        - mode
        - tools
        - policy
        - not_before
        - not_after
      properties:
        v:
          type: integer
        agent:
          type: string
        mode:
          type: string
          enum:
            - enforce
            - observe
        tools:
          type: array
          items:
            type: string
          description: Tools holds the patterns that the policy grants, and Only, unless nil, those that the agent narrowed itself to. A tool must match both.
        only:
          type: array
          items:
            type: string
        policy:
          type: string
          pattern: ^[0-9a-f]{64}$
        not_before:
          type: string
          format: date-time
        not_after:
          type: string
          format: date-time
    Conversation:
      type: object
      description: A Conversation is a run's messages, in the order in which they were written.
      required:
        - run
        - agent
        - messages
        - review
        - version
      properties:
        run:
          type: string
        agent:
          type: string
        messages:
          type: array
          items:
            $ref: "#/components/schemas/Message"
        review:
          type: string
          enum:
            - none
            - open
            - resolved
        answers:
          type: array
          items:
            $ref: "#/components/schemas/Answer"
        version:
          type: integer
          description: Version counts its events. A review that names it is refused if a finding has come since.
    ConversationList:
      type: object
      description: A ConversationList is one page of conversations, newest first. Next is the cursor of the following page.
      required:
        - conversations
      properties:
        conversations:
          type: array
          items:
            $ref: "#/components/schemas/Conversation"
        next:
          type: string
    Difference:
      type: object
      description: A Difference is one field of a record that is not as expected.
      required:
        - source
        - field
        - expected
        - observed
      properties:
        source:
          type: string
        field:
          type: string
        expected: {}
        observed: {}
    Erasure:
      type: object
      description: An Erasure says what was erased.
      required:
        - matched
        - erased
        - payloads
      properties:
        matched:
          type: integer
          description: runs, actions and records
        erased:
          type: integer
          description: those of them that still had payloads
        payloads:
          type: integer
          description: that were destroyed
        unfinished:
          type: array
          items:
            type: string
          description: Unfinished lists the actions that may yet get a result, of which only the status is stored.
    ErasureRequest:
      type: object
      description: An ErasureRequest names whose payloads to erase.
      properties:
        ids:
          type: array
          items:
            type: string
          description: IDs are of actions, of runs with all their actions, or of unaccounted records.
        subject:
          type: string
          description: Subject selects every run and action that was sent with this subject.
    Finding:
      type: object
      description: A Finding is one disagreement, with the words and the piece of the call that disagree.
      required:
        - kind
        - message
      properties:
        kind:
          type: string
        message:
          type: string
        between:
          type: string
        words:
          type: string
        call:
          type: string
    Identity:
      type: object
      description: An Identity says whom a key stands for.
      required:
        - name
        - role
      properties:
        name:
          type: string
        role:
          type: string
          enum:
            - agent
            - reviewer
            - auditor
            - admin
        teams:
          type: array
          items:
            type: string
          description: none for a key that sees every agent
        mode:
          type: string
          enum:
            - enforce
            - observe
          description: of the calls it makes
        revoked:
          type: boolean
          description: Revoked is set while an agent is stopped.
    Intent:
      type: object
      description: Intent says whether plan, call and rationale agree.
      required:
        - verdict
        - findings
      properties:
        verdict:
          type: string
          enum:
            - consistent
            - inconsistent
            - undetermined
            - not_stated
        findings:
          type: array
          items:
            $ref: "#/components/schemas/Finding"
    Key:
      type: object
      description: A Key is an API key. Its secret is shown once, when it is made.
      required:
        - id
        - name
        - role
        - created
      properties:
        id:
          type: string
        name:
          type: string
        role:
          type: string
          enum:
            - agent
            - reviewer
            - auditor
            - admin
        team:
          type: string
        created:
          type: string
          format: date-time
        revoked:
          type: string
          format: date-time
        refused:
          type: string
          format: date-time
          description: Refused is when the key was last tried after that, to the minute.
        secret:
          type: string
    KeyList:
      type: object
      description: A KeyList holds every key, oldest first.
      required:
        - keys
      properties:
        keys:
          type: array
          items:
            $ref: "#/components/schemas/Key"
    KeyRequest:
      type: object
      description: A KeyRequest makes an API key. An agent key's name is the agent's.
      required:
        - name
        - role
      properties:
        name:
          type: string
        role:
          type: string
          enum:
            - agent
            - reviewer
            - auditor
            - admin
        team:
          type: string
          description: Team limits a reviewer or an auditor to that team's agents.
    Message:
      type: object
      description: A Message is one message of a conversation.
      required:
        - role
        - text
        - time
      properties:
        role:
          type: string
          enum:
            - user
            - assistant
            - system
        text:
          type: string
        time:
          type: string
          format: date-time
          description: when it was written
        check:
          oneOf:
            - $ref: "#/components/schemas/ReplyCheck"
            - type: "null"
          description: Check is the latest of an assistant's message, with the findings of a model's opinion added.
        erased:
          type: boolean
    MessageRequest:
      type: object
      description: A MessageRequest adds a message to a run's conversation.
      required:
        - role
        - text
      properties:
        role:
          type: string
          enum:
            - user
            - assistant
            - system
          description: user or assistant
        text:
          type: string
        time:
          type: string
          format: date-time
          description: Time is when it was written, for a message that is sent late. It places it among the run's calls.
        calls:
          type: integer
          description: Calls is how many tool calls the conversation has had, if known. Where the run holds fewer, as when it began midway, no finding rests on the lack of a call.
    Money:
      type: object
      description: Money is an exact amount in minor units, written in decimal, of an upper-case ISO 4217 currency.
      required:
        - amount
        - currency
      properties:
        amount:
          type: string
        currency:
          type: string
    Note:
      type: object
      description: A Note says why something is revoked or restored.
      properties:
        note:
          type: string
    Outcome:
      type: object
      description: An Outcome is the latest ruling on what the systems of record show.
      required:
        - status
        - money
      properties:
        status:
          type: string
          enum:
            - none
            - pending
            - verified
            - mismatch
            - failed
        reason:
          type: string
        message:
          type: string
        severity:
          type: string
        money:
          oneOf:
            - $ref: "#/components/schemas/Money"
            - type: "null"
          description: verified or at stake; null when unknown
        differences:
          type: array
          items:
            $ref: "#/components/schemas/Difference"
        changes:
          type: array
          items:
            $ref: "#/components/schemas/Change"
        as_of:
          type: string
          format: date-time
        basis:
          type: string
          enum:
            - configured
            - derived
        independent:
          type: boolean
          description: Independent is false if the reads went through the tool's own connection.
        unchecked:
          type: array
          items:
            type: string
          description: the fields asked for that could not be compared
        why:
          type: string
          description: the status is none
        rows:
          type: integer
          description: that a statement changed, by the tool's word
        withheld:
          type: boolean
          description: Withheld says that the values which Deed read are left out, since this agent may not read them.
    PlanRequest:
      type: object
      description: A PlanRequest revises a run's plan.
      required:
        - plan
      properties:
        plan: {}
    Policy:
      type: object
      description: A Policy names the policy in force.
      required:
        - hash
      properties:
        hash:
          type: string
          pattern: ^[0-9a-f]{64}$
    Problem:
      type: object
      description: A Problem is an RFC 9457 error response.
      required:
        - title
        - status
        - detail
      properties:
        title:
          type: string
        status:
          type: integer
        detail:
          type: string
        field:
          type: string
          description: a JSON pointer into the request body
    Reason:
      type: object
      description: A Reason names a rule that matched and tells the agent what to do about it.
      required:
        - rule
        - message
      properties:
        rule:
          type: string
        message:
          type: string
    ReconcileRequest:
      type: object
      description: A ReconcileRequest asks which records of a period no authorised action accounts for.
      properties:
        outcome:
          type: string
          description: "left out: every outcome that can be reconciled"
        from:
          type: string
          format: date-time
          description: "left out: a day before To"
        to:
          type: string
          format: date-time
          description: "excluded; left out: now"
    Reconciliation:
      type: object
      description: A Reconciliation holds the records that one source made in a period against the ledger.
      required:
        - outcome
        - source
        - from
        - to
        - records
        - accounted
        - ignored
        - waiting
        - unaccounted
      properties:
        outcome:
          type: string
        source:
          type: string
        from:
          type: string
          format: date-time
        to:
          type: string
          format: date-time
        error:
          type: string
          description: Error says why the source could not be listed. Nothing is then known of the period.
        records:
          type: integer
        accounted:
          type: integer
        ignored:
          type: integer
        waiting:
          type: integer
          description: for the ruling on an action that may have made them
        unaccounted:
          type: array
          items:
            $ref: "#/components/schemas/Unaccounted"
    ReconciliationList:
      type: object
      description: A ReconciliationList has a reconciliation for each check that could be listed.
      required:
        - reconciliations
      properties:
        reconciliations:
          type: array
          items:
            $ref: "#/components/schemas/Reconciliation"
    ReplyCheck:
      type: object
      description: A ReplyCheck says whether a run's actions bear out what some words say was done.
      required:
        - verdict
        - assertions
        - findings
      properties:
        verdict:
          type: string
          enum:
            - supported
            - unsupported
            - no_assertion
        assertions:
          type: array
          items:
            $ref: "#/components/schemas/Assertion"
        findings:
          type: array
          items:
            $ref: "#/components/schemas/ReplyFinding"
    ReplyFinding:
      type: object
      description: A ReplyFinding quotes words, and shows the record that they contradict or says that there is none.
      required:
        - kind
        - words
        - message
      properties:
        kind:
          type: string
          enum:
            - no_call
            - call_failed
            - wrong_value
            - outcome_mismatch
        words:
          type: string
          description: exactly as they stand in the reply
        message:
          type: string
        action:
          type: string
    Result:
      type: object
      description: A Result is an agent's report of a call that it executed.
      required:
        - status
      properties:
        status:
          type: string
          enum:
            - none
            - running
            - ok
            - error
            - unknown
        output: {}
        claim:
          description: what the agent says it achieved
    ReviewRequest:
      type: object
      description: A ReviewRequest closes an action's open review.
      required:
        - resolution
        - note
      properties:
        resolution:
          type: string
        note:
          type: string
        version:
          type: integer
          description: Version is that of the action as the person saw it. If it is given and the action has moved on, the answer is refused.
    Run:
      type: object
      description: A Run is one task under one contract.
      required:
        - id
        - agent
        - time
        - status
        - contract
      properties:
        id:
          type: string
        agent:
          type: string
        time:
          type: string
          format: date-time
        status:
          type: string
          enum:
            - open
            - closed
            - expired
            - revoked
        task:
          type: string
        plan: {}
        contract:
          $ref: "#/components/schemas/Contract"
        tokens:
          $ref: "#/components/schemas/Tokens"
          description: spent through the model proxy
        steps_not_taken:
          type: array
          items:
            type: integer
          description: Closing a run with a structured plan reports the steps never taken, counted from 1, and the actions never planned.
        actions_not_planned:
          type: array
          items:
            type: string
    RunList:
      type: object
      description: A RunList is one page of runs, newest first. Next is the cursor of the following page.
      required:
        - runs
      properties:
        runs:
          type: array
          items:
            $ref: "#/components/schemas/Run"
        next:
          type: string
    RunRequest:
      type: object
      description: A RunRequest opens a run. Tools can only narrow what the agent's policy grants.
      properties:
        task:
          type: string
        plan:
          description: a string, or an object with steps
        tools:
          type: array
          items:
            type: string
        subject:
          type: string
    SignInLink:
      type: object
      description: A SignInLink lets whoever opens it into the console, once, as the holder of the key that made it.
      required:
        - url
        - expires
      properties:
        url:
          type: string
        expires:
          type: string
          format: date-time
    Source:
      type: object
      description: A Source is a system of record, and how it has answered this node since it started.
      required:
        - name
        - type
        - reads
        - failures
      properties:
        name:
          type: string
        type:
          type: string
        reads:
          type: integer
        failures:
          type: integer
        last_read:
          type: string
          format: date-time
        last_ok:
          type: string
          format: date-time
        error:
          type: string
          description: of the last read
    SourceList:
      type: object
      description: A SourceList has the configuration's sources, by name.
      required:
        - sources
      properties:
        sources:
          type: array
          items:
            $ref: "#/components/schemas/Source"
    Tokens:
      type: object
      description: Tokens counts what a model read and wrote.
      required:
        - input_tokens
        - output_tokens
      properties:
        input_tokens:
          type: integer
        output_tokens:
          type: integer
        estimated:
          type: boolean
          description: Estimated says that a provider gave no count, so Deed took one from the size of the text.
    Tool:
      type: object
      description: A Tool is one that Deed offers or that an agent has called.
      required:
        - name
        - offered
        - operation
        - calls
        - rules
        - limits
        - unverified
      properties:
        name:
          type: string
        description:
          type: string
        offered:
          type: boolean
          description: Deed can execute it
        operation:
          type: string
        calls:
          type: integer
          description: that were allowed
        rules:
          type: array
          items:
            type: string
        limits:
          type: array
          items:
            type: string
        outcome:
          type: string
        check:
          oneOf:
            - $ref: "#/components/schemas/ToolCheck"
            - type: "null"
          description: Check is set for a tool that may write and has no outcome.
        unverified:
          type: boolean
          description: Unverified marks a tool that may write, with neither an outcome nor a derived check.
        change:
          oneOf:
            - $ref: "#/components/schemas/ToolChange"
            - type: "null"
          description: Change is set while a new definition waits to be accepted.
    ToolChange:
      type: object
      description: A ToolChange is a tool's accepted definition beside the one its server offers now.
      required:
        - accepted
        - offered
        - hash
      properties:
        accepted: {}
        offered: {}
        hash:
          type: string
          pattern: ^[0-9a-f]{64}$
          description: of Offered
    ToolCheck:
      type: object
      description: A ToolCheck says how Deed checks a tool's writes without an outcome, or why it cannot. A tool with several methods may have both.
      required:
        - independent
      properties:
        how:
          type: string
        why:
          type: string
        source:
          type: string
        independent:
          type: boolean
          description: the source is not the tool's own connection
    ToolList:
      type: object
      description: A ToolList is the inventory, by name.
      required:
        - tools
      properties:
        tools:
          type: array
          items:
            $ref: "#/components/schemas/Tool"
    Unaccounted:
      type: object
      description: Unaccounted is a record that no authorised action accounts for. Each is reported once, and waits for review.
      required:
        - id
        - time
        - outcome
        - source
        - cause
        - money
        - review
      properties:
        id:
          type: string
        time:
          type: string
          format: date-time
          description: when it was found
        outcome:
          type: string
        source:
          type: string
        cause:
          type: string
          description: Cause is no_action, or unauthorised or duplicate when Action made the record.
        action:
          type: string
        record_id:
          type: string
        created:
          type: string
          format: date-time
        record: {}
        money:
          oneOf:
            - $ref: "#/components/schemas/Money"
            - type: "null"
          description: null when unknown
        review:
          type: string
          enum:
            - none
            - open
            - resolved
        answers:
          type: array
          items:
            $ref: "#/components/schemas/Answer"
    UnaccountedList:
      type: object
      description: An UnaccountedList is one page of records, newest first. Next is the cursor of the following page.
      required:
        - records
      properties:
        records:
          type: array
          items:
            $ref: "#/components/schemas/Unaccounted"
        next:
          type: string

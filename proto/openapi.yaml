openapi: 3.1.0
info:
  title: artifact-bloom
  version: "1"
  description: >-
    Answers "is this digest in the catalog?" exactly, for the version named in the reply.
    404 means absent and nothing else. No reply may be cached. Requests from web pages are refused.
    A body may have 16 MiB. One beyond that or another limit on its size gets 413.
servers:
  - url: http://127.0.0.1:8080/v1
security:
  - {}
  - token: []

paths:
  /catalogs/{catalog}/digests/{digest}:
    parameters:
      - $ref: "#/components/parameters/catalog"
      - {name: digest, in: path, required: true, schema: {$ref: "#/components/schemas/Digest"}}
      - $ref: "#/components/parameters/latest"
      - $ref: "#/components/parameters/cached"
      - $ref: "#/components/parameters/at"
      - $ref: "#/components/parameters/at_least"
      - $ref: "#/components/parameters/commit_id"
      - $ref: "#/components/parameters/leased"
      - $ref: "#/components/parameters/catalog_identity"
      - $ref: "#/components/parameters/confirm_store"
    get:
      operationId: getDigest
      summary: Check one digest
      responses:
        "200":
          description: Present
          content: {application/json: {schema: {$ref: "#/components/schemas/Answer"}}}
        "404":
          description: Absent
          content: {application/json: {schema: {$ref: "#/components/schemas/Answer"}}}
        default: {$ref: "#/components/responses/Error"}
    head:
      operationId: headDigest
      summary: Check one digest, by the status alone
      responses:
        "200": {description: Present}
        "404": {description: Absent}
        default: {description: An error, which says nothing about the digest}

  /catalogs/{catalog}/check:
    parameters:
      - $ref: "#/components/parameters/catalog"
      - $ref: "#/components/parameters/latest"
      - $ref: "#/components/parameters/cached"
      - $ref: "#/components/parameters/at"
      - $ref: "#/components/parameters/at_least"
      - $ref: "#/components/parameters/commit_id"
      - $ref: "#/components/parameters/leased"
      - $ref: "#/components/parameters/catalog_identity"
      - $ref: "#/components/parameters/confirm_store"
    post:
      operationId: check
      summary: Check up to 100,000 digests or text keys at one version
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              minProperties: 1
              maxProperties: 1
              additionalProperties: false
              properties:
                digests: {$ref: "#/components/schemas/Digests"}
                keys:
                  type: array
                  maxItems: 100000
                  items: {type: array, minItems: 1, items: {type: string}}
            examples:
              digests:
                value: {digests: ["sha256:e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"]}
              keys:
                value: {keys: [[user, "1"]]}
      responses:
        "200":
          description: An answer for each, in the order asked
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Revision"
                required: [exists]
                properties:
                  exists: {type: array, items: {type: boolean}}
        default: {$ref: "#/components/responses/Error"}

  /catalogs/{catalog}/update:
    parameters:
      - $ref: "#/components/parameters/catalog"
      - $ref: "#/components/parameters/idempotency_key"
    post:
      operationId: update
      summary: Add and remove up to 100,000 digests as one version
      description: >-
        The limit is for add and remove together, and no digest may be in both.
        Needs the role write. After a 503, or without a reply, it may have committed. Repeating it is
        safe only with the same Idempotency-Key.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                add: {$ref: "#/components/schemas/Digests"}
                remove: {$ref: "#/components/schemas/Digests"}
            examples:
              add:
                value: {add: ["sha256:e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"]}
      responses:
        "200": {$ref: "#/components/responses/Written"}
        default: {$ref: "#/components/responses/Error"}

  /catalogs/{catalog}/events/s3:
    parameters:
      - $ref: "#/components/parameters/catalog"
    post:
      operationId: receiveS3Events
      summary: Take S3 notifications, as MinIO, Ceph, EventBridge, SQS or SNS pass them on
      description: >-
        Needs the role write, and a server that has --sync for the catalog. It takes up to 100,000
        events. A body with a record that is not understood gets 400.
      security: [{}, {token: []}, {password: []}]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              anyOf:
                - {type: object, required: [Records], properties: {Records: {type: array, maxItems: 100000, items: {type: object}}}}
                - {type: object, required: [Messages]}
                - {type: object, required: [Message]}
                - {type: object, required: [detail]}
                - {type: object, required: [Event], properties: {Event: {const: "s3:TestEvent"}}}
                - {type: array, maxItems: 100000, items: {type: object}}
            examples:
              notification:
                value: {Records: [{eventName: "s3:ObjectCreated:Put", s3: {bucket: {name: store}, object: {key: notes.txt}}}]}
              eventbridge:
                value: {detail-type: Object Deleted, detail: {bucket: {name: store}, object: {key: notes.txt}}}
      responses:
        "200": {$ref: "#/components/responses/Received"}
        default: {$ref: "#/components/responses/Error"}

  /catalogs/{catalog}/events/registry:
    parameters:
      - $ref: "#/components/parameters/catalog"
    post:
      operationId: receiveRegistryEvents
      summary: Take a Docker registry's notifications, also under its own content type
      description: Needs the role write, and a server that has --sync for the catalog.
      security: [{}, {token: []}, {password: []}]
      requestBody:
        required: true
        content:
          application/json:
            schema: {type: object, required: [events], properties: {events: {type: array, items: {type: object}}}}
            examples:
              push:
                value: {events: [{action: push, target: {digest: "sha256:2cf24dba5fb0a30e26e83b2ac5b9e29e1b161e5c1fa7425e73043362938b9824"}}]}
      responses:
        "200": {$ref: "#/components/responses/Received"}
        default: {$ref: "#/components/responses/Error"}

  # These routes need the role write. Their fields are those of the calls of the same names in
  # lease.proto and collection.proto, which describe each, and the order of the calls.
  /catalogs/{catalog}/leases/open:
    parameters:
      - $ref: "#/components/parameters/catalog"
    post:
      operationId: openLease
      summary: Open a lease
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                lease_id: {$ref: "#/components/schemas/Id"}
                ttl_seconds: {type: number, minimum: 0, maximum: 31622400}
                holder: {type: string, description: Up to 200 bytes.}
            examples:
              usual:
                value: {lease_id: 1ea5e00000000000000000000000000a, ttl_seconds: 60, holder: nightly backup}
      responses:
        "200": {$ref: "#/components/responses/LeaseOpened"}
        default: {$ref: "#/components/responses/Error"}

  /catalogs/{catalog}/leases/renew:
    parameters:
      - $ref: "#/components/parameters/catalog"
    post:
      operationId: renewLease
      summary: Renew a lease
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [lease_id]
              properties:
                lease_id: {$ref: "#/components/schemas/Id"}
            examples:
              usual:
                value: {lease_id: 1ea5e00000000000000000000000000a}
      responses:
        "200": {$ref: "#/components/responses/LeaseRenewed"}
        default: {$ref: "#/components/responses/Error"}

  /catalogs/{catalog}/leases/reserve:
    parameters:
      - $ref: "#/components/parameters/catalog"
    post:
      operationId: reserveUnderLease
      summary: Keep collectors away from blobs that can be put only once
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [lease_id]
              properties:
                lease_id: {$ref: "#/components/schemas/Id"}
                digests: {$ref: "#/components/schemas/Digests"}
            examples:
              usual:
                value: {lease_id: 1ea5e00000000000000000000000000a, digests: ["sha256:2cf24dba5fb0a30e26e83b2ac5b9e29e1b161e5c1fa7425e73043362938b9824"]}
      responses:
        "200": {$ref: "#/components/responses/ReservedUnderLease"}
        default: {$ref: "#/components/responses/Error"}

  /catalogs/{catalog}/leases/add:
    parameters:
      - $ref: "#/components/parameters/catalog"
      - $ref: "#/components/parameters/idempotency_key"
    post:
      operationId: addUnderLease
      summary: Add digests whose blobs were just put
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [lease_id]
              properties:
                lease_id: {$ref: "#/components/schemas/Id"}
                seen_version: {type: integer, minimum: 0}
                seen_commit_id: {$ref: "#/components/schemas/Id"}
                digests: {$ref: "#/components/schemas/Digests"}
                put_again:
                  $ref: "#/components/schemas/Digests"
                  description: Further digests to add, which a reply had in put_again and which were put since.
                stamp: {type: integer, minimum: 0}
            examples:
              usual:
                value: {lease_id: 1ea5e00000000000000000000000000a, digests: ["sha256:2cf24dba5fb0a30e26e83b2ac5b9e29e1b161e5c1fa7425e73043362938b9824"]}
      responses:
        "200": {$ref: "#/components/responses/AddedUnderLease"}
        default: {$ref: "#/components/responses/Error"}

  /catalogs/{catalog}/leases/close:
    parameters:
      - $ref: "#/components/parameters/catalog"
    post:
      operationId: closeLease
      summary: End a lease. Only a 200 says that it held all along, and that no digest was left out
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [lease_id]
              properties:
                lease_id: {$ref: "#/components/schemas/Id"}
                seen_version: {type: integer, minimum: 0}
                seen_commit_id: {$ref: "#/components/schemas/Id"}
            examples:
              usual:
                value: {lease_id: 1ea5e00000000000000000000000000a}
      responses:
        "200": {$ref: "#/components/responses/LeaseClosed"}
        default: {$ref: "#/components/responses/Error"}

  /catalogs/{catalog}/leases/revoke:
    parameters:
      - $ref: "#/components/parameters/catalog"
    post:
      operationId: revokeLeases
      summary: Revoke one lease, or all of them and the collector's run
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                lease_id: {$ref: "#/components/schemas/Id"}
                all: {type: boolean}
            examples:
              usual:
                value: {lease_id: 1ea5e00000000000000000000000000a}
      responses:
        "200": {$ref: "#/components/responses/LeasesRevoked"}
        default: {$ref: "#/components/responses/Error"}

  /catalogs/{catalog}/leases:
    parameters:
      - $ref: "#/components/parameters/catalog"
    get:
      operationId: listLeases
      summary: The oldest 10,000 open leases
      responses:
        "200": {$ref: "#/components/responses/OpenLeases"}
        default: {$ref: "#/components/responses/Error"}

  /catalogs/{catalog}/collection/begin:
    parameters:
      - $ref: "#/components/parameters/catalog"
    post:
      operationId: beginCollection
      summary: Begin a collector's run
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [run_id, fence]
              properties:
                run_id: {$ref: "#/components/schemas/Id"}
                fence: {enum: [none, folder, bucket]}
                ttl_seconds: {type: number, minimum: 0, maximum: 300}
                holder: {type: string, description: Up to 200 bytes.}
                batch_size: {type: integer, minimum: 0, maximum: 10000}
                other_renewals: {type: integer, minimum: 0}
                watched_seconds: {type: number, minimum: 0}
                lists_store: {type: boolean}
                grace_seconds: {type: number, minimum: 0}
                max_wait_seconds: {type: number, minimum: 0}
                max_life_seconds: {type: number, minimum: 0, maximum: 604800}
                max_removal_percent: {type: integer, minimum: 0, maximum: 100}
                force: {type: boolean}
                dry_run: {type: boolean}
                take_over: {type: boolean}
                adopt: {type: boolean}
            examples:
              usual:
                value: {run_id: c011ec7000000000000000000000000a, fence: none, force: true}
      responses:
        "200": {$ref: "#/components/responses/CollectionState"}
        default: {$ref: "#/components/responses/Error"}

  /catalogs/{catalog}/collection/renew:
    parameters:
      - $ref: "#/components/parameters/catalog"
    post:
      operationId: renewCollection
      summary: Renew a run
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [run_id]
              properties:
                run_id: {$ref: "#/components/schemas/Id"}
            examples:
              usual:
                value: {run_id: c011ec7000000000000000000000000a}
      responses:
        "200": {$ref: "#/components/responses/CollectionState"}
        default: {$ref: "#/components/responses/Error"}

  /catalogs/{catalog}/collection/send-listing:
    parameters:
      - $ref: "#/components/parameters/catalog"
    post:
      operationId: sendListing
      summary: Send a part of a listing
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [run_id, step, listing]
              properties:
                run_id: {$ref: "#/components/schemas/Id"}
                step: {type: integer, minimum: 0}
                listing: {enum: [referenced, stored, protected]}
                counts_known: {type: boolean}
                part: {type: integer, minimum: 0}
                digests: {$ref: "#/components/schemas/Digests"}
            examples:
              usual:
                value: {run_id: c011ec7000000000000000000000000a, step: 1, listing: referenced, part: 0, digests: []}
      responses:
        "200": {$ref: "#/components/responses/CollectionState"}
        default: {$ref: "#/components/responses/Error"}

  /catalogs/{catalog}/collection/continue:
    parameters:
      - $ref: "#/components/parameters/catalog"
    post:
      operationId: continueCollection
      summary: Say that a task is done, and get the next
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [run_id, step, seen_commit_id]
              properties:
                run_id: {$ref: "#/components/schemas/Id"}
                step: {type: integer, minimum: 0}
                seen_version: {type: integer, minimum: 0}
                seen_commit_id: {$ref: "#/components/schemas/Id"}
                listed_count: {type: integer, minimum: 0}
                deleted: {$ref: "#/components/schemas/Digests"}
                marker: {type: string, description: In hex.}
                stop: {type: boolean}
            examples:
              usual:
                value: {run_id: c011ec7000000000000000000000000a, step: 1, seen_version: 0, seen_commit_id: c0331700000000000000000000000000, listed_count: 0}
      responses:
        "200": {$ref: "#/components/responses/CollectionState"}
        default: {$ref: "#/components/responses/Error"}

  /catalogs/{catalog}/collection/end:
    parameters:
      - $ref: "#/components/parameters/catalog"
    post:
      operationId: endCollection
      summary: End a run
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [run_id]
              properties:
                run_id: {$ref: "#/components/schemas/Id"}
                deletes_have_ended: {type: boolean}
            examples:
              usual:
                value: {run_id: c011ec7000000000000000000000000a}
      responses:
        "200": {$ref: "#/components/responses/CollectionState"}
        default: {$ref: "#/components/responses/Error"}

  /status:
    get:
      operationId: getStatus
      summary: The catalogs that the caller may read
      parameters:
        - {name: catalog, in: query, schema: {$ref: "#/components/schemas/CatalogName"}}
      responses:
        "200":
          description: As `status --json`. GetStatusResponse in catalog.proto describes every field.
          content:
            application/json:
              schema:
                type: object
                required: [server_version, database_up, catalogs]
                properties:
                  server_version: {type: string}
                  database_up: {type: boolean}
                  database_size_bytes: {type: integer}
                  catalogs:
                    type: array
                    items:
                      $ref: "#/components/schemas/Revision"
                      required: [name, digest_count, state, problem]
                      properties:
                        name: {$ref: "#/components/schemas/CatalogName"}
                        digest_count: {type: integer}
                        state: {type: string}
                        problem: {type: string}
        default: {$ref: "#/components/responses/Error"}

components:
  securitySchemes:
    token: {type: http, scheme: bearer, description: Needed if the server has --tokens-file.}
    password: {type: http, scheme: basic, description: "Any user, with the token as the password."}

  parameters:
    catalog:
      {name: catalog, in: path, required: true, schema: {$ref: "#/components/schemas/CatalogName"}}
    latest:
      name: latest
      in: query
      description: Read a version that has every write committed before this request. This is the default.
      schema: {type: boolean}
    cached:
      name: cached
      in: query
      description: Read the newest version that this server knows. Give only one of latest, cached, at and at_least.
      schema: {type: boolean}
    at:
      {name: at, in: query, description: Read exactly this version., schema: {type: integer, minimum: 0, maximum: 18446744073709551615}}
    at_least:
      name: at_least
      in: query
      description: Read this version or a later one.
      schema: {type: integer, minimum: 0, maximum: 18446744073709551615}
    commit_id:
      name: commit_id
      in: query
      description: The commit id that the version of at or at_least must have.
      schema: {$ref: "#/components/schemas/Id"}
    leased:
      name: leased
      in: query
      description: For a read under a lease. at_least and commit_id must name the newest version seen under it.
      schema: {type: boolean}
    catalog_identity:
      name: catalog_identity
      in: query
      description: The identity that the catalog must have, as the status or a lease gave it.
      schema: {$ref: "#/components/schemas/Id"}
    idempotency_key:
      name: Idempotency-Key
      in: header
      description: >-
        Up to 255 bytes that no other write has. For an hour, a request with the same key changes
        nothing, and gets the first one's reply.
      schema: {type: string, minLength: 1, maxLength: 255}
    confirm_store:
      name: confirm_store
      in: query
      description: Apply the catalog's --confirm-url to a read with at too.
      schema: {type: boolean}

  responses:
    Written:
      description: Committed. The counts are of the digests that changed.
      content:
        application/json:
          schema:
            $ref: "#/components/schemas/Revision"
            required: [added, removed]
            properties:
              added: {type: integer}
              removed: {type: integer}
              write_id: {type: string, description: "The Idempotency-Key, if there was one."}
    LeaseOpened:
      description: The lease is open at this version.
      content:
        application/json:
          schema:
            $ref: "#/components/schemas/Revision"
            required: [lease_id, catalog_identity, stamp, expires_in_seconds]
            properties:
              lease_id: {$ref: "#/components/schemas/Id"}
              catalog_identity: {$ref: "#/components/schemas/Id"}
              stamp: {type: integer}
              expires_in_seconds: {type: number}
    LeaseRenewed:
      description: The lease is still open.
      content:
        application/json:
          schema:
            type: object
            required: [stamp, expires_in_seconds]
            properties:
              stamp: {type: integer}
              expires_in_seconds: {type: number}
    ReservedUnderLease:
      description: The digests are reserved, apart from those in claimed.
      content:
        application/json:
          schema:
            type: object
            required: [claimed, stamp]
            properties:
              claimed: {$ref: "#/components/schemas/Digests"}
              stamp: {type: integer}
    AddedUnderLease:
      description: The digests are added, apart from those in put_again and claimed.
      content:
        application/json:
          schema:
            $ref: "#/components/schemas/Revision"
            required: [added, put_again, claimed, stamp, write_id]
            properties:
              added: {type: integer}
              put_again: {$ref: "#/components/schemas/Digests"}
              claimed: {$ref: "#/components/schemas/Digests"}
              stamp: {type: integer}
              write_id: {type: string}
    LeaseClosed:
      description: The lease held until now.
      content:
        application/json:
          schema:
            type: object
    LeasesRevoked:
      description: So many leases were open until this call.
      content:
        application/json:
          schema:
            type: object
            required: [revoked]
            properties:
              revoked: {type: integer}
              stopped_collector: {type: boolean}
    OpenLeases:
      description: The oldest comes first.
      content:
        application/json:
          schema:
            type: object
            required: [open_count, leases]
            properties:
              open_count: {type: integer}
              leases:
                type: array
                items: {type: object, required: [lease_id, holder, age_seconds, expires_in_seconds]}
    CollectionState:
      description: The run after this call. CollectionState in collection.proto describes every field.
      content:
        application/json:
          schema:
            $ref: "#/components/schemas/Revision"
            required: [task, step, digests, wait_seconds, retired, revived, deleted, lost]
            properties:
              task: {enum: [unspecified, watch, proceed, list, delete, show_lost, show_to_retire, show_to_delete, done, read_marker, fence, write_marker]}
              step: {type: integer}
              digests: {$ref: "#/components/schemas/Digests"}
              wait_seconds: {type: number}
              other_renewals: {type: integer}
              retired: {type: integer}
              revived: {type: integer}
              deleted: {type: integer}
              lost: {type: integer}
              warning: {type: string}
    Received:
      description: What the store holds now is committed. Events about no blob of the source are ignored.
      content:
        application/json:
          schema:
            $ref: "#/components/schemas/Revision"
            required: [added, removed, ignored]
            properties:
              added: {type: integer}
              removed: {type: integer}
              ignored: {type: integer}
    Error:
      description: >-
        400 for a bad request or an unknown catalog, route, field or parameter; 401 and 403 for the
        token or a web page; 409 for a version beyond the head or lost, for a lost lease or run
        (ABORTED), and for a write that is refused; 410 for a pruned version; 413 and 429 for limits; 415 for the content type; 500
        for a fault; 503 for an outage.
      content:
        application/json:
          schema:
            type: object
            required: [error, code]
            properties:
              error: {type: string}
              code: {type: string, description: The name of the gRPC status.}

  schemas:
    CatalogName: {type: string, pattern: "^[a-z0-9][a-z0-9._-]{0,62}$"}
    Id: {type: string, pattern: "^[0-9a-fA-F]{32}$"}
    Digest:
      type: string
      description: Hex digits of the catalog's algorithm, with or without its label, such as "sha256:".
      pattern: "^([a-zA-Z0-9-]+:)?([0-9a-fA-F]{64}|[0-9a-fA-F]{40}|[0-9a-fA-F]{32})$"
    Digests: {type: array, maxItems: 100000, items: {$ref: "#/components/schemas/Digest"}}
    Revision:
      type: object
      required: [catalog_version, commit_id]
      properties:
        catalog_version: {type: integer, minimum: 0}
        commit_id: {$ref: "#/components/schemas/Id"}
    Answer:
      $ref: "#/components/schemas/Revision"
      required: [exists]
      properties:
        exists: {type: boolean}

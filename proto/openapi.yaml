openapi: 3.1.0
info:
  title: artifact-bloom
  version: "1"
  description: >-
    Answers "is this SHA-256 digest in the catalog?" exactly, for the version named in the reply.
    404 means absent and nothing else. No reply may be cached. Requests from web pages are refused.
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
      - $ref: "#/components/parameters/cached"
      - $ref: "#/components/parameters/at"
      - $ref: "#/components/parameters/at_least"
      - $ref: "#/components/parameters/commit_id"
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
      - $ref: "#/components/parameters/cached"
      - $ref: "#/components/parameters/at"
      - $ref: "#/components/parameters/at_least"
      - $ref: "#/components/parameters/commit_id"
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
    post:
      operationId: update
      summary: Add and remove up to 100,000 digests as one version
      description: Needs the role write. After a 503 it may have committed; repeating it is safe.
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
      summary: Take S3 notifications, as MinIO, Ceph or EventBridge post them
      description: Needs the role write, and a server that has --sync for the catalog.
      security: [{}, {token: []}, {password: []}]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              anyOf:
                - {type: object, required: [Records], properties: {Records: {type: array, items: {type: object}}}}
                - {type: object, required: [detail]}
                - {type: object, required: [Event], properties: {Event: {const: "s3:TestEvent"}}}
                - {type: array, items: {type: object}}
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
    cached:
      name: cached
      in: query
      description: Read the newest version that this server knows. Without cached, at or at_least, a read is latest.
      schema: {type: boolean}
    at:
      {name: at, in: query, description: Read exactly this version., schema: {type: integer, minimum: 0}}
    at_least:
      name: at_least
      in: query
      description: Read this version or a later one.
      schema: {type: integer, minimum: 0}
    commit_id:
      name: commit_id
      in: query
      description: The commit id that the version of at or at_least must have.
      schema: {$ref: "#/components/schemas/CommitId"}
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
        token or a web page; 409 for a version beyond the head or lost, and for a catalog that cannot
        be written; 410 for a pruned version; 413 and 429 for limits; 415 for the content type; 500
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
    CommitId: {type: string, pattern: "^[0-9a-fA-F]{32}$"}
    Digest: {type: string, pattern: "^(sha256:)?[0-9a-fA-F]{64}$"}
    Digests: {type: array, maxItems: 100000, items: {$ref: "#/components/schemas/Digest"}}
    Revision:
      type: object
      required: [catalog_version, commit_id]
      properties:
        catalog_version: {type: integer, minimum: 0}
        commit_id: {$ref: "#/components/schemas/CommitId"}
    Answer:
      $ref: "#/components/schemas/Revision"
      required: [exists]
      properties:
        exists: {type: boolean}

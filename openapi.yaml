# Made by `make openapi`, from the routes and their schemas.
openapi: 3.1.0
info:
  description: |
    Exact answers from Bayesian networks, joint tables and classifiers, kept as immutable versions.

    A body is read whatever its `Content-Type`, gzipped or not. A refusal is `application/problem+json` with a
    stable `code`, and changes nothing.

    The examples work in order on an empty service, after the uploads under *start here* on `/docs`
    (`x-first-uploads` in this file). `beliefd serve --examples` has those models already.
  title: beliefd
  version: '1'
security:
- key: []
- {}
tags:
- name: models
  description: Models and their numbered versions, which never change.
- name: aliases
  description: Names that point at a version, and can be moved.
- name: diff
  description: What changed between versions.
- name: queries
  description: Exact answers, under any mix of conditions.
- name: graph
  description: Boxes with belief bars, as SVG.
- name: series
  description: A temporal network, followed through time.
- name: inference
  description: The Open Inference Protocol, for the clients of Triton, KServe and the like.
- name: training
  description: The rows that a model has learned from.
- name: evaluation
  description: How well a model predicts.
- name: fitting
  description: Tables learned from data.
- name: columns
  description: How a table is read.
- name: operations
  description: Health, metrics and this specification.
paths:
  /v1/models/{ref}:
    put:
      summary: Store a document or a file as the next version
      description: |-
        Here `ref` is a plain name. The body is raw or one multipart file, gzipped or not. The answer is 201,
        or 200 with no new version when the latest already has this content. A table trains a classifier for its
        `target`, or with `kind=network` becomes a network over its columns.
      tags:
      - models
      operationId: put_model
      requestBody:
        required: true
        content:
          application/json:
            schema:
              oneOf:
              - $ref: '#/components/schemas/NetworkDocument'
              - $ref: '#/components/schemas/JointDocument'
              - $ref: '#/components/schemas/ClassifierDocument'
              - $ref: '#/components/schemas/LearnedNetworkDocument'
            example:
              kind: network
              description: Pearl's burglar alarm.
              variables:
              - name: Burglary
                table:
                - 0.001
                - 0.999
              - name: Earthquake
                table:
                - 0.002
                - 0.998
              - name: Alarm
                parents:
                - Burglary
                - Earthquake
                table:
                - - 0.95
                  - 0.05
                - - 0.94
                  - 0.06
                - - 0.29
                  - 0.71
                - - 0.001
                  - 0.999
              - name: JohnCalls
                parents:
                - Alarm
                table:
                - - 0.9
                  - 0.1
                - - 0.05
                  - 0.95
              - name: MaryCalls
                parents:
                - Alarm
                table:
                - - 0.7
                  - 0.3
                - - 0.01
                  - 0.99
          application/octet-stream:
            schema:
              type: string
              format: binary
      parameters:
      - in: path
        name: ref
        required: true
        schema:
          type: string
          pattern: ^[A-Za-z0-9._-]{1,128}(@([0-9]{1,18}|[A-Za-z][A-Za-z0-9._-]{0,127}))?$
        description: '`name` for the latest version, `name@3`, or `name@production` for an alias.'
        example: burglary
      - in: query
        name: encoding
        description: Needed for any but UTF-8 and UTF-16. Windows-1252 is otherwise assumed, with a warning.
        schema:
          type: string
        required: false
      - in: query
        name: columns
        description: The columns' names, for a CSV or a sheet that has no header. With commas, or repeated.
        schema:
          type: array
          items:
            type: string
        required: false
        explode: true
        style: form
      - in: query
        name: header
        description: Whether a CSV or a sheet has a header, which `columns` then replaces.
        schema:
          type: boolean
        required: false
      - in: query
        name: sheet
        description: The sheet to read, if a workbook has several.
        schema:
          type: string
        required: false
      - in: query
        name: decimal
        description: The decimal mark of numbers written as text, if in doubt.
        schema:
          type: string
          enum:
          - point
          - comma
        required: false
      - in: query
        name: score
        description: What the search for a network's arcs raises. `bic` by default.
        schema:
          type: string
          enum:
          - bic
          - bdeu
        required: false
      - in: query
        name: max_parents
        description: The most parents that a learned network's variable may have.
        schema:
          type: integer
          minimum: 0
          maximum: 2147483648
        required: false
      - in: query
        name: seed
        description: For the search's random moves. 0 by default.
        schema:
          type: integer
          minimum: 0
          maximum: 9223372036854775807
        required: false
      - in: query
        name: require
        description: Arcs that a learned network must have, each as `[from, to]`. As JSON.
        schema:
          type: string
        required: false
      - in: query
        name: forbid
        description: Arcs that it must not have. As JSON.
        schema:
          type: string
        required: false
      - in: query
        name: tiers
        description: Lists of columns, earliest first. No arc goes from a later tier to an earlier one. As JSON.
        schema:
          type: string
        required: false
      - in: query
        name: bins
        description: By column, how many bins its numbers get, or their bounds. Or one count for all columns. As
          JSON.
        schema:
          type: string
        required: false
      - in: query
        name: title
        description: Replaces the one in the body.
        schema:
          type: string
        required: false
      - in: query
        name: description
        description: Replaces the one in the body.
        schema:
          type: string
        required: false
      - in: query
        name: target
        description: The column to predict.
        schema:
          type: string
        required: false
      - in: query
        name: structure
        description: '`naive` by default. `tan` links the attributes in a tree. `auto` also tunes the tables to
          predict the target.'
        schema:
          type: string
          enum:
          - naive
          - tan
          - auto
        required: false
      - in: query
        name: m
        description: The weight of the prior, in rows. By default the number of states.
        schema:
          type: number
        required: false
      - in: query
        name: case
        description: Whether values that differ only in letter case are one state.
        schema:
          type: string
          enum:
          - fold
          - keep
        required: false
      - in: query
        name: numeric
        description: Columns to learn as Gaussian. With commas, or repeated.
        schema:
          type: array
          items:
            type: string
        required: false
        explode: true
        style: form
      - in: query
        name: categorical
        description: Columns to learn as states. With commas, or repeated.
        schema:
          type: array
          items:
            type: string
        required: false
        explode: true
        style: form
      - in: query
        name: text
        description: Columns to learn as bags of words. With commas, or repeated.
        schema:
          type: array
          items:
            type: string
        required: false
        explode: true
        style: form
      - in: query
        name: ignore
        description: Columns to store without learning from them. With commas, or repeated.
        schema:
          type: array
          items:
            type: string
        required: false
        explode: true
        style: form
      - in: query
        name: weight
        description: A column that says how many rows each one stands for, whole or not.
        schema:
          type: string
        required: false
      - in: query
        name: class_prior
        description: 'In place of the classes'' frequencies: `uniform`, or probabilities by class. As a parameter,
          JSON or `yes:0.1,no:0.9`.'
        schema:
          type: string
        required: false
      - in: query
        name: totals
        description: What to do with a row that looks like totals.
        schema:
          type: string
          enum:
          - drop
          - keep
        required: false
      - in: query
        name: format
        description: By default, what the file's opening says it is.
        schema:
          type: string
          enum:
          - json
          - bif
          - xmlbif
          - xdsl
          - net
          - dne
          - uai
          - csv
          - xlsx
          - parquet
          - jsonl
          - arff
        required: false
      - in: query
        name: kind
        description: 'What a table becomes: `network` learns one, and `joint` is a joint table.'
        schema:
          type: string
          enum:
          - network
          - joint
          - naive_bayes
        required: false
      - in: query
        name: normalize
        description: The numbers are weights, to be rescaled.
        schema:
          type: boolean
        required: false
      - in: query
        name: structure_only
        description: The network has no tables yet.
        schema:
          type: boolean
        required: false
      - in: query
        name: parent_order
        description: The order of a network file's unlabelled rows.
        schema:
          type: string
          enum:
          - last_fastest
          - first_fastest
        required: false
      - in: header
        name: Idempotency-Key
        description: A repeat of this request with this key gets the first answer, and changes nothing.
        schema:
          type: string
      - in: header
        name: If-Match
        description: Go ahead only if the base, or what would be replaced, has this ETag, digest or number.
        schema:
          type: string
      - in: header
        name: If-None-Match
        description: '`*`: go ahead only if there is nothing to replace.'
        schema:
          type: string
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/FitAnswer'
        '201':
          description: Created
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/FitAnswer'
        default:
          $ref: '#/components/responses/Refused'
    patch:
      summary: Change part of a network, as a new version
      description: |-
        Here `ref` is a plain name. Labelled `rows` replace just those rows, other fields replace their like, and
        null removes. All else stays. The answer is 201, or 200 when the latest already has the resulting content.
      tags:
      - models
      operationId: edit_model
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/NetworkEdit'
            example:
              variables:
                MaryCalls:
                  rows:
                  - given:
                      Alarm: false
                    probabilities:
                      'true': 0.02
      parameters:
      - in: path
        name: ref
        required: true
        schema:
          type: string
          pattern: ^[A-Za-z0-9._-]{1,128}(@([0-9]{1,18}|[A-Za-z][A-Za-z0-9._-]{0,127}))?$
        description: '`name` for the latest version, `name@3`, or `name@production` for an alias.'
        example: burglary
      - in: query
        name: encoding
        description: Needed for any but UTF-8 and UTF-16. Windows-1252 is otherwise assumed, with a warning.
        schema:
          type: string
        required: false
      - in: query
        name: base
        description: The version number or alias to build on. By default the latest.
        schema:
          type: string
        required: false
      - in: header
        name: Idempotency-Key
        description: A repeat of this request with this key gets the first answer, and changes nothing.
        schema:
          type: string
      - in: header
        name: If-Match
        description: Go ahead only if the base, or what would be replaced, has this ETag, digest or number.
        schema:
          type: string
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/EditedModel'
        '201':
          description: Created
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/EditedModel'
        default:
          $ref: '#/components/responses/Refused'
    get:
      summary: Describe a version
      tags:
      - models
      operationId: get_model
      parameters:
      - in: path
        name: ref
        required: true
        schema:
          type: string
          pattern: ^[A-Za-z0-9._-]{1,128}(@([0-9]{1,18}|[A-Za-z][A-Za-z0-9._-]{0,127}))?$
        description: '`name` for the latest version, `name@3`, or `name@production` for an alias.'
        example: burglary
      - in: query
        name: slices
        description: Gives a temporal network as an ordinary one, unrolled to this many slices.
        schema:
          type: integer
          minimum: 1
          maximum: 9007199254740992
        required: false
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ModelSummary'
        default:
          $ref: '#/components/responses/Refused'
    delete:
      summary: Delete one version, or all of them
      description: |-
        `name@3` deletes that version, and `name?all=true` every version. Refused while an alias points at what
        would go. Training rows that no version still uses are erased.
      tags:
      - models
      operationId: delete_model
      parameters:
      - in: path
        name: ref
        required: true
        schema:
          type: string
          pattern: ^[A-Za-z0-9._-]{1,128}(@([0-9]{1,18}|[A-Za-z][A-Za-z0-9._-]{0,127}))?$
        description: '`name` for the latest version, `name@3`, or `name@production` for an alias.'
        example: burglary@2
      - in: query
        name: all
        description: Delete every version of the name.
        schema:
          type: boolean
          default: false
        required: false
      - in: header
        name: Idempotency-Key
        description: A repeat of this request with this key gets the first answer, and changes nothing.
        schema:
          type: string
      - in: header
        name: If-Match
        description: Go ahead only if the base, or what would be replaced, has this ETag, digest or number.
        schema:
          type: string
      responses:
        '204':
          description: No Content
        default:
          $ref: '#/components/responses/Refused'
  /v1/models:
    get:
      summary: List the latest version of each model, by name
      tags:
      - models
      operationId: list_models
      parameters:
      - in: query
        name: limit
        schema:
          type: integer
          default: 100
          minimum: 1
          maximum: 1000
        required: false
      - in: query
        name: after
        description: List the names that sort after this one.
        schema:
          type: string
          pattern: ^(?!\.\.?(?:@|$))[A-Za-z0-9._-]{1,128}$
        required: false
      - in: query
        name: search
        description: List the names that have each of these words in them, in any letter case.
        schema:
          type: string
          pattern: ^[^\x00]{0,128}$
        required: false
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ModelPage'
        default:
          $ref: '#/components/responses/Refused'
  /v1/models/{ref}/export:
    get:
      summary: Download a version as a file
      description: 'JSON loses nothing: uploaded again, it has the same digest.'
      tags:
      - models
      operationId: export_model
      parameters:
      - in: path
        name: ref
        required: true
        schema:
          type: string
          pattern: ^[A-Za-z0-9._-]{1,128}(@([0-9]{1,18}|[A-Za-z][A-Za-z0-9._-]{0,127}))?$
        description: '`name` for the latest version, `name@3`, or `name@production` for an alias.'
        example: burglary
      - in: query
        name: slices
        description: Gives a temporal network as an ordinary one, unrolled to this many slices.
        schema:
          type: integer
          minimum: 1
          maximum: 9007199254740992
        required: false
      - in: query
        name: format
        schema:
          type: string
          default: json
          enum:
          - json
          - bif
          - xmlbif
          - xdsl
          - net
          - uai
          - csv
        required: false
      - in: query
        name: tables
        description: '`rows` labels each row of a network''s JSON with its parents'' states.'
        schema:
          type: string
          enum:
          - arrays
          - rows
        required: false
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                oneOf:
                - $ref: '#/components/schemas/NetworkDocument'
                - $ref: '#/components/schemas/JointDocument'
                - $ref: '#/components/schemas/ClassifierDocument'
                - $ref: '#/components/schemas/LearnedNetworkDocument'
            text/plain:
              schema:
                type: string
                allOf:
                - required:
                  - text
                  properties:
                    text:
                      const: true
                - required:
                  - text
                  properties:
                    text:
                      const: false
              example: …
            text/csv:
              schema:
                type: string
                allOf:
                - required:
                  - text
                  properties:
                    text:
                      const: true
                - required:
                  - text
                  properties:
                    text:
                      const: false
              example: …
            application/xml:
              schema:
                type: string
                allOf:
                - required:
                  - text
                  properties:
                    text:
                      const: true
                - required:
                  - text
                  properties:
                    text:
                      const: false
              example: …
        default:
          $ref: '#/components/responses/Refused'
  /v1/models/{name}/versions:
    get:
      summary: List a model's versions, newest first
      tags:
      - models
      operationId: list_versions
      parameters:
      - in: path
        name: name
        required: true
        schema:
          type: string
          pattern: ^[A-Za-z0-9._-]{1,128}$
        description: A model's name.
        example: burglary
      - in: query
        name: limit
        schema:
          type: integer
          default: 100
          minimum: 1
          maximum: 1000
        required: false
      - in: query
        name: before
        description: List the versions below this.
        schema:
          type: integer
          minimum: 1
          maximum: 9007199254740992
        required: false
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/VersionPage'
        default:
          $ref: '#/components/responses/Refused'
  /v1/models/{name}/aliases/{alias}:
    put:
      summary: Create or move an alias
      tags:
      - aliases
      operationId: put_alias
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/AliasTarget'
            example:
              version: 1
      parameters:
      - in: path
        name: name
        required: true
        schema:
          type: string
          pattern: ^[A-Za-z0-9._-]{1,128}$
        description: A model's name.
        example: burglary
      - in: path
        name: alias
        required: true
        schema:
          type: string
          pattern: ^[A-Za-z][A-Za-z0-9._-]{0,127}$
        description: A name for one of a model's versions.
        example: production
      - in: header
        name: Idempotency-Key
        description: A repeat of this request with this key gets the first answer, and changes nothing.
        schema:
          type: string
      - in: header
        name: If-Match
        description: Go ahead only if the base, or what would be replaced, has this ETag, digest or number.
        schema:
          type: string
      - in: header
        name: If-None-Match
        description: '`*`: go ahead only if there is nothing to replace.'
        schema:
          type: string
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Alias'
        default:
          $ref: '#/components/responses/Refused'
    get:
      summary: Show where an alias points, and where it pointed before
      tags:
      - aliases
      operationId: get_alias
      parameters:
      - in: path
        name: name
        required: true
        schema:
          type: string
          pattern: ^[A-Za-z0-9._-]{1,128}$
        description: A model's name.
        example: burglary
      - in: path
        name: alias
        required: true
        schema:
          type: string
          pattern: ^[A-Za-z][A-Za-z0-9._-]{0,127}$
        description: A name for one of a model's versions.
        example: production
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Alias'
        default:
          $ref: '#/components/responses/Refused'
    delete:
      summary: Delete an alias and its history
      tags:
      - aliases
      operationId: delete_alias
      parameters:
      - in: path
        name: name
        required: true
        schema:
          type: string
          pattern: ^[A-Za-z0-9._-]{1,128}$
        description: A model's name.
        example: burglary
      - in: path
        name: alias
        required: true
        schema:
          type: string
          pattern: ^[A-Za-z][A-Za-z0-9._-]{0,127}$
        description: A name for one of a model's versions.
        example: production
      - in: header
        name: Idempotency-Key
        description: A repeat of this request with this key gets the first answer, and changes nothing.
        schema:
          type: string
      - in: header
        name: If-Match
        description: Go ahead only if the base, or what would be replaced, has this ETag, digest or number.
        schema:
          type: string
      responses:
        '204':
          description: No Content
        default:
          $ref: '#/components/responses/Refused'
  /v1/models/{name}/aliases:
    get:
      summary: List a model's aliases, with the version that each points at
      tags:
      - aliases
      operationId: list_aliases
      parameters:
      - in: path
        name: name
        required: true
        schema:
          type: string
          pattern: ^[A-Za-z0-9._-]{1,128}$
        description: A model's name.
        example: burglary
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/AliasList'
        default:
          $ref: '#/components/responses/Refused'
  /v1/models/{ref}/diff:
    get:
      summary: Compare a version with another
      description: Lists the variables, arcs and table entries that differ, and the marginals that moved most.
      tags:
      - diff
      operationId: diff_versions
      parameters:
      - in: path
        name: ref
        required: true
        schema:
          type: string
          pattern: ^[A-Za-z0-9._-]{1,128}(@([0-9]{1,18}|[A-Za-z][A-Za-z0-9._-]{0,127}))?$
        description: '`name` for the latest version, `name@3`, or `name@production` for an alias.'
        example: burglary
      - in: query
        name: against
        description: 'The earlier version: a number, an alias, or `name@…` of another model. By default the one
          before.'
        schema:
          type: string
        required: false
        example: '1'
      - in: query
        name: top
        description: How many entries, and how many marginals.
        schema:
          type: integer
          default: 20
          minimum: 1
          maximum: 100000
        required: false
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/DiffAnswer'
        default:
          $ref: '#/components/responses/Refused'
  /v1/models/{ref}/posterior:
    post:
      summary: The distribution of each target
      description: |-
        Send `cases` for a list of `results`, or a table with a case in each row for a CSV. A table is CSV, a
        workbook, Parquet or JSON Lines.
      tags:
      - queries
      operationId: query_posterior
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/PosteriorRequest'
            example:
              targets:
              - Burglary
              evidence:
                JohnCalls: true
                MaryCalls: true
          text/csv:
            schema:
              type: string
            example: |
              JohnCalls,MaryCalls
              true,true
              true,
              false,false
            x-query:
              targets: Burglary
          application/octet-stream:
            schema:
              type: string
              format: binary
        description: The CSV example goes with the query parameter `targets=Burglary`, which `/docs` adds.
      parameters:
      - in: path
        name: ref
        required: true
        schema:
          type: string
          pattern: ^[A-Za-z0-9._-]{1,128}(@([0-9]{1,18}|[A-Za-z][A-Za-z0-9._-]{0,127}))?$
        description: '`name` for the latest version, `name@3`, or `name@production` for an alias.'
        example: burglary
      - in: query
        name: encoding
        description: Needed for any but UTF-8 and UTF-16. Windows-1252 is otherwise assumed, with a warning.
        schema:
          type: string
        required: false
      - in: query
        name: columns
        description: The columns' names, for a CSV or a sheet that has no header. With commas, or repeated.
        schema:
          type: array
          items:
            type: string
        required: false
        explode: true
        style: form
      - in: query
        name: header
        description: Whether a CSV or a sheet has a header, which `columns` then replaces.
        schema:
          type: boolean
        required: false
      - in: query
        name: sheet
        description: The sheet to read, if a workbook has several.
        schema:
          type: string
        required: false
      - in: query
        name: decimal
        description: The decimal mark of numbers written as text, if in doubt.
        schema:
          type: string
          enum:
          - point
          - comma
        required: false
      - in: query
        name: keep
        description: With a table as the body only. Columns to pass through. With commas, or repeated.
        schema:
          type: array
          items:
            type: string
        required: false
        explode: true
        style: form
      - in: query
        name: slices
        description: How many slices of a temporal network to unroll. By default, the model's `slices`.
        schema:
          type: integer
          minimum: 1
          maximum: 9007199254740992
        required: false
      - in: query
        name: given
        description: With a table as the body only. A proposition that holds in every row.
        schema:
          type: string
        required: false
      - in: query
        name: evidence
        description: With a table as the body only. Evidence for every row, as JSON.
        schema:
          type: string
        required: false
      - in: query
        name: likelihood
        description: With a table as the body only. Weights for every row, as JSON.
        schema:
          type: string
        required: false
      - in: query
        name: do
        description: With a table as the body only. Interventions for every row, as JSON.
        schema:
          type: string
        required: false
      - in: query
        name: format
        description: A table's format, in place of its opening.
        schema:
          type: string
          enum:
          - csv
          - xlsx
          - parquet
          - jsonl
        required: false
      - in: query
        name: method
        description: 'With a table as the body only. Only `exact`: a CSV has no place for standard errors.'
        schema:
          type: string
        required: false
      - in: query
        name: steps
        description: 'With a table as the body only. Only false: a CSV has no place for them.'
        schema:
          type: boolean
        required: false
      - in: query
        name: targets
        description: With a table as the body only. Variables, all by default. With commas, or repeated.
        schema:
          type: array
          items:
            type: string
        required: false
        explode: true
        style: form
      - in: query
        name: moments
        description: With a table as the body only. Add columns for the mean and sd of each target that has numbers.
        schema:
          type: boolean
        required: false
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PosteriorAnswer'
            text/csv:
              schema:
                type: string
                allOf:
                - required:
                  - text
                  properties:
                    text:
                      const: true
                - required:
                  - text
                  properties:
                    text:
                      const: false
              example: …
        default:
          $ref: '#/components/responses/Refused'
  /v1/models/{ref}/probability:
    post:
      summary: The probability of an event
      description: Takes `cases` or a CSV, as `posterior` does.
      tags:
      - queries
      operationId: query_probability
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/ProbabilityRequest'
            example:
              event: Burglary or Earthquake
              given: JohnCalls and not MaryCalls
          text/csv:
            schema:
              type: string
            example: |
              JohnCalls,MaryCalls
              true,true
              true,
              false,false
            x-query:
              event: Burglary or Earthquake
          application/octet-stream:
            schema:
              type: string
              format: binary
        description: The CSV example goes with the query parameter `event=Burglary or Earthquake`, which `/docs`
          adds.
      parameters:
      - in: path
        name: ref
        required: true
        schema:
          type: string
          pattern: ^[A-Za-z0-9._-]{1,128}(@([0-9]{1,18}|[A-Za-z][A-Za-z0-9._-]{0,127}))?$
        description: '`name` for the latest version, `name@3`, or `name@production` for an alias.'
        example: burglary
      - in: query
        name: encoding
        description: Needed for any but UTF-8 and UTF-16. Windows-1252 is otherwise assumed, with a warning.
        schema:
          type: string
        required: false
      - in: query
        name: columns
        description: The columns' names, for a CSV or a sheet that has no header. With commas, or repeated.
        schema:
          type: array
          items:
            type: string
        required: false
        explode: true
        style: form
      - in: query
        name: header
        description: Whether a CSV or a sheet has a header, which `columns` then replaces.
        schema:
          type: boolean
        required: false
      - in: query
        name: sheet
        description: The sheet to read, if a workbook has several.
        schema:
          type: string
        required: false
      - in: query
        name: decimal
        description: The decimal mark of numbers written as text, if in doubt.
        schema:
          type: string
          enum:
          - point
          - comma
        required: false
      - in: query
        name: keep
        description: With a table as the body only. Columns to pass through. With commas, or repeated.
        schema:
          type: array
          items:
            type: string
        required: false
        explode: true
        style: form
      - in: query
        name: slices
        description: How many slices of a temporal network to unroll. By default, the model's `slices`.
        schema:
          type: integer
          minimum: 1
          maximum: 9007199254740992
        required: false
      - in: query
        name: given
        description: With a table as the body only. A proposition that holds in every row.
        schema:
          type: string
        required: false
      - in: query
        name: evidence
        description: With a table as the body only. Evidence for every row, as JSON.
        schema:
          type: string
        required: false
      - in: query
        name: likelihood
        description: With a table as the body only. Weights for every row, as JSON.
        schema:
          type: string
        required: false
      - in: query
        name: do
        description: With a table as the body only. Interventions for every row, as JSON.
        schema:
          type: string
        required: false
      - in: query
        name: format
        description: A table's format, in place of its opening.
        schema:
          type: string
          enum:
          - csv
          - xlsx
          - parquet
          - jsonl
        required: false
      - in: query
        name: method
        description: 'With a table as the body only. Only `exact`: a CSV has no place for standard errors.'
        schema:
          type: string
        required: false
      - in: query
        name: steps
        description: 'With a table as the body only. Only false: a CSV has no place for them.'
        schema:
          type: boolean
        required: false
      - in: query
        name: event
        description: With a table as the body only. A proposition, such as `Alarm and not (Burglary or Season in
          {winter, spring})`.
        schema:
          type: string
        required: false
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ProbabilityAnswer'
            text/csv:
              schema:
                type: string
                allOf:
                - required:
                  - text
                  properties:
                    text:
                      const: true
                - required:
                  - text
                  properties:
                    text:
                      const: false
              example: …
        default:
          $ref: '#/components/responses/Refused'
  /v1/models/{ref}/classify:
    post:
      summary: The most probable state of one variable
      description: |-
        The target's own value is never taken as evidence, so a labelled record can be sent as it is. A tie goes
        to the first state. Takes `cases` or a CSV, as `posterior` does.
      tags:
      - queries
      operationId: query_classify
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/ClassifyRequest'
            example:
              target: Burglary
              evidence:
                JohnCalls: true
                MaryCalls: true
          text/csv:
            schema:
              type: string
            example: |
              JohnCalls,MaryCalls
              true,true
              true,
              false,false
            x-query:
              target: Burglary
          application/octet-stream:
            schema:
              type: string
              format: binary
        description: The CSV example goes with the query parameter `target=Burglary`, which `/docs` adds.
      parameters:
      - in: path
        name: ref
        required: true
        schema:
          type: string
          pattern: ^[A-Za-z0-9._-]{1,128}(@([0-9]{1,18}|[A-Za-z][A-Za-z0-9._-]{0,127}))?$
        description: '`name` for the latest version, `name@3`, or `name@production` for an alias.'
        example: burglary
      - in: query
        name: encoding
        description: Needed for any but UTF-8 and UTF-16. Windows-1252 is otherwise assumed, with a warning.
        schema:
          type: string
        required: false
      - in: query
        name: columns
        description: The columns' names, for a CSV or a sheet that has no header. With commas, or repeated.
        schema:
          type: array
          items:
            type: string
        required: false
        explode: true
        style: form
      - in: query
        name: header
        description: Whether a CSV or a sheet has a header, which `columns` then replaces.
        schema:
          type: boolean
        required: false
      - in: query
        name: sheet
        description: The sheet to read, if a workbook has several.
        schema:
          type: string
        required: false
      - in: query
        name: decimal
        description: The decimal mark of numbers written as text, if in doubt.
        schema:
          type: string
          enum:
          - point
          - comma
        required: false
      - in: query
        name: keep
        description: With a table as the body only. Columns to pass through. With commas, or repeated.
        schema:
          type: array
          items:
            type: string
        required: false
        explode: true
        style: form
      - in: query
        name: slices
        description: How many slices of a temporal network to unroll. By default, the model's `slices`.
        schema:
          type: integer
          minimum: 1
          maximum: 9007199254740992
        required: false
      - in: query
        name: given
        description: With a table as the body only. A proposition that holds in every row.
        schema:
          type: string
        required: false
      - in: query
        name: evidence
        description: With a table as the body only. Evidence for every row, as JSON.
        schema:
          type: string
        required: false
      - in: query
        name: likelihood
        description: With a table as the body only. Weights for every row, as JSON.
        schema:
          type: string
        required: false
      - in: query
        name: do
        description: With a table as the body only. Interventions for every row, as JSON.
        schema:
          type: string
        required: false
      - in: query
        name: format
        description: A table's format, in place of its opening.
        schema:
          type: string
          enum:
          - csv
          - xlsx
          - parquet
          - jsonl
        required: false
      - in: query
        name: method
        description: 'With a table as the body only. Only `exact`: a CSV has no place for standard errors.'
        schema:
          type: string
        required: false
      - in: query
        name: steps
        description: 'With a table as the body only. Only false: a CSV has no place for them.'
        schema:
          type: boolean
        required: false
      - in: query
        name: target
        description: With a table as the body only. A classifier's own target by default.
        schema:
          type: string
        required: false
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ClassifyAnswer'
            text/csv:
              schema:
                type: string
                allOf:
                - required:
                  - text
                  properties:
                    text:
                      const: true
                - required:
                  - text
                  properties:
                    text:
                      const: false
              example: …
        default:
          $ref: '#/components/responses/Refused'
  /v1/models/{ref}/joint:
    post:
      summary: The joint distribution of some variables, or a whole conditional table
      tags:
      - queries
      operationId: query_joint
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/JointRequest'
            example:
              variables:
              - Burglary
              - Earthquake
              conditioned_on:
              - Alarm
      parameters:
      - in: path
        name: ref
        required: true
        schema:
          type: string
          pattern: ^[A-Za-z0-9._-]{1,128}(@([0-9]{1,18}|[A-Za-z][A-Za-z0-9._-]{0,127}))?$
        description: '`name` for the latest version, `name@3`, or `name@production` for an alias.'
        example: burglary
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/JointAnswer'
        default:
          $ref: '#/components/responses/Refused'
  /v1/models/{ref}/most-probable:
    post:
      summary: The most probable assignments, best first
      tags:
      - queries
      operationId: query_most_probable
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/MostProbableRequest'
            example:
              evidence:
                JohnCalls: true
                MaryCalls: true
              top: 3
      parameters:
      - in: path
        name: ref
        required: true
        schema:
          type: string
          pattern: ^[A-Za-z0-9._-]{1,128}(@([0-9]{1,18}|[A-Za-z][A-Za-z0-9._-]{0,127}))?$
        description: '`name` for the latest version, `name@3`, or `name@production` for an alias.'
        example: burglary
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/MostProbableAnswer'
        default:
          $ref: '#/components/responses/Refused'
  /v1/models/{ref}/independence:
    post:
      summary: Whether two sets of variables are independent
      description: A network answers by d-separation, where false means not guaranteed. A joint table answers by
        its numbers.
      tags:
      - queries
      operationId: query_independence
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/IndependenceRequest'
            example:
              x:
              - Burglary
              y:
              - Earthquake
              conditioned_on:
              - JohnCalls
      parameters:
      - in: path
        name: ref
        required: true
        schema:
          type: string
          pattern: ^[A-Za-z0-9._-]{1,128}(@([0-9]{1,18}|[A-Za-z][A-Za-z0-9._-]{0,127}))?$
        description: '`name` for the latest version, `name@3`, or `name@production` for an alias.'
        example: burglary
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/IndependenceAnswer'
        default:
          $ref: '#/components/responses/Refused'
  /v1/models/{ref}/sample:
    post:
      summary: Exact draws from the posterior, as JSON or CSV
      description: With CSV, the headers `Sample-Seed` and `Warnings` hold what a JSON answer has beside its samples.
      tags:
      - queries
      operationId: query_sample
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/SampleRequest'
            example:
              count: 5
              seed: 1
              evidence:
                JohnCalls: true
                MaryCalls: true
      parameters:
      - in: path
        name: ref
        required: true
        schema:
          type: string
          pattern: ^[A-Za-z0-9._-]{1,128}(@([0-9]{1,18}|[A-Za-z][A-Za-z0-9._-]{0,127}))?$
        description: '`name` for the latest version, `name@3`, or `name@production` for an alias.'
        example: burglary
      - in: query
        name: format
        description: 'Or send `Accept: text/csv`.'
        schema:
          type: string
          enum:
          - json
          - csv
        required: false
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/SampleAnswer'
            text/csv:
              schema:
                type: string
                allOf:
                - required:
                  - text
                  properties:
                    text:
                      const: true
                - required:
                  - text
                  properties:
                    text:
                      const: false
              example: …
        default:
          $ref: '#/components/responses/Refused'
  /v1/models/{ref}/next-observation:
    post:
      summary: What to observe next, by what it would tell about the targets together
      description: The model's roles and costs are the defaults. A target is never ranked.
      tags:
      - queries
      operationId: query_next_observation
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/NextObservationRequest'
            example:
              target: Burglary
              evidence:
                JohnCalls: true
      parameters:
      - in: path
        name: ref
        required: true
        schema:
          type: string
          pattern: ^[A-Za-z0-9._-]{1,128}(@([0-9]{1,18}|[A-Za-z][A-Za-z0-9._-]{0,127}))?$
        description: '`name` for the latest version, `name@3`, or `name@production` for an alias.'
        example: burglary
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/NextObservationAnswer'
        default:
          $ref: '#/components/responses/Refused'
  /v1/models/{ref}/decide:
    post:
      summary: The best choice now, and the expected utility of each option
      description: A model with no decisions of its own takes `actions`. Takes `cases` or a CSV, as `posterior`
        does.
      tags:
      - queries
      operationId: query_decide
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/DecideRequest'
            example:
              evidence:
                JohnCalls: true
                MaryCalls: true
              actions:
                go home:
                  'true': -50
                stay:
                  Burglary: -2000
          text/csv:
            schema:
              type: string
            example: |
              JohnCalls,MaryCalls
              true,true
              true,
              false,false
            x-query:
              actions: '{"go home": {"true": -50}, "stay": {"Burglary": -2000}}'
          application/octet-stream:
            schema:
              type: string
              format: binary
        description: 'The CSV example goes with the query parameter `actions={"go home": {"true": -50}, "stay":
          {"Burglary": -2000}}`, which `/docs` adds.'
      parameters:
      - in: path
        name: ref
        required: true
        schema:
          type: string
          pattern: ^[A-Za-z0-9._-]{1,128}(@([0-9]{1,18}|[A-Za-z][A-Za-z0-9._-]{0,127}))?$
        description: '`name` for the latest version, `name@3`, or `name@production` for an alias.'
        example: burglary
      - in: query
        name: encoding
        description: Needed for any but UTF-8 and UTF-16. Windows-1252 is otherwise assumed, with a warning.
        schema:
          type: string
        required: false
      - in: query
        name: columns
        description: The columns' names, for a CSV or a sheet that has no header. With commas, or repeated.
        schema:
          type: array
          items:
            type: string
        required: false
        explode: true
        style: form
      - in: query
        name: header
        description: Whether a CSV or a sheet has a header, which `columns` then replaces.
        schema:
          type: boolean
        required: false
      - in: query
        name: sheet
        description: The sheet to read, if a workbook has several.
        schema:
          type: string
        required: false
      - in: query
        name: decimal
        description: The decimal mark of numbers written as text, if in doubt.
        schema:
          type: string
          enum:
          - point
          - comma
        required: false
      - in: query
        name: keep
        description: With a table as the body only. Columns to pass through. With commas, or repeated.
        schema:
          type: array
          items:
            type: string
        required: false
        explode: true
        style: form
      - in: query
        name: slices
        description: How many slices of a temporal network to unroll. By default, the model's `slices`.
        schema:
          type: integer
          minimum: 1
          maximum: 9007199254740992
        required: false
      - in: query
        name: given
        description: With a table as the body only. A proposition that holds in every row.
        schema:
          type: string
        required: false
      - in: query
        name: evidence
        description: With a table as the body only. Evidence for every row, as JSON.
        schema:
          type: string
        required: false
      - in: query
        name: likelihood
        description: With a table as the body only. Weights for every row, as JSON.
        schema:
          type: string
        required: false
      - in: query
        name: do
        description: With a table as the body only. Interventions for every row, as JSON.
        schema:
          type: string
        required: false
      - in: query
        name: format
        description: A table's format, in place of its opening.
        schema:
          type: string
          enum:
          - csv
          - xlsx
          - parquet
          - jsonl
        required: false
      - in: query
        name: method
        description: 'With a table as the body only. Only `exact`: a CSV has no place for standard errors.'
        schema:
          type: string
        required: false
      - in: query
        name: steps
        description: 'With a table as the body only. Only false: a CSV has no place for them.'
        schema:
          type: boolean
        required: false
      - in: query
        name: actions
        description: With a table as the body only. The actions and their payoffs, as JSON.
        schema:
          type: string
        required: false
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/DecideAnswer'
            text/csv:
              schema:
                type: string
                allOf:
                - required:
                  - text
                  properties:
                    text:
                      const: true
                - required:
                  - text
                  properties:
                    text:
                      const: false
              example: …
        default:
          $ref: '#/components/responses/Refused'
  /v1/models/{ref}/value-of-information:
    post:
      summary: What it is worth to see each variable before deciding
      tags:
      - queries
      operationId: query_value_of_information
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/ValueOfInformationRequest'
            example:
              evidence:
                JohnCalls: true
              actions:
                go home:
                  'true': -50
                stay:
                  Burglary: -2000
              candidates:
              - MaryCalls
      parameters:
      - in: path
        name: ref
        required: true
        schema:
          type: string
          pattern: ^[A-Za-z0-9._-]{1,128}(@([0-9]{1,18}|[A-Za-z][A-Za-z0-9._-]{0,127}))?$
        description: '`name` for the latest version, `name@3`, or `name@production` for an alias.'
        example: burglary
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ValueOfInformationAnswer'
        default:
          $ref: '#/components/responses/Refused'
  /v1/models/{ref}/explain:
    post:
      summary: An event's probability without each finding, largest effect first, and its prior
      tags:
      - queries
      operationId: query_explain
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/ExplainRequest'
            example:
              event: Burglary
              evidence:
                JohnCalls: true
                MaryCalls: true
      parameters:
      - in: path
        name: ref
        required: true
        schema:
          type: string
          pattern: ^[A-Za-z0-9._-]{1,128}(@([0-9]{1,18}|[A-Za-z][A-Za-z0-9._-]{0,127}))?$
        description: '`name` for the latest version, `name@3`, or `name@production` for an alias.'
        example: burglary
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ExplainAnswer'
        default:
          $ref: '#/components/responses/Refused'
  /v1/models/{ref}/sensitivity:
    post:
      summary: The derivative of an event's probability by each parameter, largest first
      tags:
      - queries
      operationId: query_sensitivity
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/SensitivityRequest'
            example:
              event: Burglary
              evidence:
                JohnCalls: true
                MaryCalls: true
              top: 5
      parameters:
      - in: path
        name: ref
        required: true
        schema:
          type: string
          pattern: ^[A-Za-z0-9._-]{1,128}(@([0-9]{1,18}|[A-Za-z][A-Za-z0-9._-]{0,127}))?$
        description: '`name` for the latest version, `name@3`, or `name@production` for an alias.'
        example: burglary
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/SensitivityAnswer'
        default:
          $ref: '#/components/responses/Refused'
  /v1/bayes-rule:
    post:
      summary: Bayes' rule on one hypothesis or several, with no model
      description: Numbers that no distribution could have are refused.
      tags:
      - queries
      operationId: apply_bayes_rule
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/BayesRuleRequest'
            example:
              prior: 0.01
              likelihood: 0.9
              likelihood_otherwise: 0.05
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/BayesRuleAnswer'
        default:
          $ref: '#/components/responses/Refused'
  /v1/models/{ref}/graph.svg:
    get:
      summary: Draw the graph, with each variable's prior
      description: For a large network, `focus` and `depth` draw a neighbourhood.
      tags:
      - graph
      operationId: get_graph
      parameters:
      - in: path
        name: ref
        required: true
        schema:
          type: string
          pattern: ^[A-Za-z0-9._-]{1,128}(@([0-9]{1,18}|[A-Za-z][A-Za-z0-9._-]{0,127}))?$
        description: '`name` for the latest version, `name@3`, or `name@production` for an alias.'
        example: burglary
      - in: query
        name: slices
        description: How many slices of a temporal network to unroll. By default, the model's `slices`.
        schema:
          type: integer
          minimum: 1
          maximum: 9007199254740992
        required: false
      - in: query
        name: focus
        description: Draw only these variables and their neighbours.
        schema:
          type: array
          items:
            type: string
        required: false
        explode: true
        style: form
      - in: query
        name: depth
        description: How many arcs from `focus` to go, either way. 1 by default.
        schema:
          type: integer
          minimum: 0
          maximum: 1000000
        required: false
      responses:
        '200':
          description: OK
          content:
            image/svg+xml:
              schema:
                type: string
        default:
          $ref: '#/components/responses/Refused'
    post:
      summary: Draw the graph, with each variable's posterior
      description: Conditions count wherever they are, in the drawing or outside it.
      tags:
      - graph
      operationId: query_graph
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/GraphRequest'
            example:
              evidence:
                JohnCalls: true
                MaryCalls: true
      parameters:
      - in: path
        name: ref
        required: true
        schema:
          type: string
          pattern: ^[A-Za-z0-9._-]{1,128}(@([0-9]{1,18}|[A-Za-z][A-Za-z0-9._-]{0,127}))?$
        description: '`name` for the latest version, `name@3`, or `name@production` for an alias.'
        example: burglary
      - in: query
        name: slices
        description: How many slices of a temporal network to unroll. By default, the model's `slices`.
        schema:
          type: integer
          minimum: 1
          maximum: 9007199254740992
        required: false
      - in: query
        name: focus
        description: Draw only these variables and their neighbours.
        schema:
          type: array
          items:
            type: string
        required: false
        explode: true
        style: form
      - in: query
        name: depth
        description: How many arcs from `focus` to go, either way. 1 by default.
        schema:
          type: integer
          minimum: 0
          maximum: 1000000
        required: false
      responses:
        '200':
          description: OK
          content:
            image/svg+xml:
              schema:
                type: string
        default:
          $ref: '#/components/responses/Refused'
  /v1/models/{ref}/filter:
    post:
      summary: Each slice given those up to it, and then some predictions
      description: Send `state` back to carry on, on any replica. A table with a slice in each row is answered as
        CSV.
      tags:
      - series
      operationId: query_filter
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/FilterRequest'
            example:
              observations:
              - Umbrella: true
              - Umbrella: true
              - {}
              - Umbrella: false
              targets:
              - Rain
              ahead: 1
          text/csv:
            schema:
              type: string
            example: |
              Umbrella
              true
              true
              ?
              false
          application/octet-stream:
            schema:
              type: string
              format: binary
      parameters:
      - in: path
        name: ref
        required: true
        schema:
          type: string
          pattern: ^[A-Za-z0-9._-]{1,128}(@([0-9]{1,18}|[A-Za-z][A-Za-z0-9._-]{0,127}))?$
        description: '`name` for the latest version, `name@3`, or `name@production` for an alias.'
        example: weather
      - in: query
        name: encoding
        description: Needed for any but UTF-8 and UTF-16. Windows-1252 is otherwise assumed, with a warning.
        schema:
          type: string
        required: false
      - in: query
        name: columns
        description: The columns' names, for a CSV or a sheet that has no header. With commas, or repeated.
        schema:
          type: array
          items:
            type: string
        required: false
        explode: true
        style: form
      - in: query
        name: header
        description: Whether a CSV or a sheet has a header, which `columns` then replaces.
        schema:
          type: boolean
        required: false
      - in: query
        name: sheet
        description: The sheet to read, if a workbook has several.
        schema:
          type: string
        required: false
      - in: query
        name: decimal
        description: The decimal mark of numbers written as text, if in doubt.
        schema:
          type: string
          enum:
          - point
          - comma
        required: false
      - in: query
        name: totals
        description: What to do with a row that looks like totals.
        schema:
          type: string
          enum:
          - drop
          - keep
        required: false
      - in: query
        name: format
        description: A table's format, in place of its opening.
        schema:
          type: string
          enum:
          - csv
          - xlsx
          - parquet
          - jsonl
        required: false
      - in: query
        name: sequence
        description: With a table as the body only. The column that tells series apart. Without it, the rows are
          one series.
        schema:
          type: string
        required: false
      - in: query
        name: case
        description: With a table as the body only. Whether series' names that differ only in letter case are one.
        schema:
          type: string
          enum:
          - fold
          - keep
        required: false
      - in: query
        name: keep
        description: With a table as the body only. Columns to pass through. With commas, or repeated.
        schema:
          type: array
          items:
            type: string
        required: false
        explode: true
        style: form
      - in: query
        name: ignore
        description: With a table as the body only. Columns to pass over. With commas, or repeated.
        schema:
          type: array
          items:
            type: string
        required: false
        explode: true
        style: form
      - in: query
        name: targets
        description: With a table as the body only. All variables by default, except that filter leaves out the
          `last` ones. With commas, or repeated.
        schema:
          type: array
          items:
            type: string
        required: false
        explode: true
        style: form
      - in: query
        name: ahead
        description: With a table as the body only. How many slices to predict after the last one.
        schema:
          type: integer
          minimum: 0
          maximum: 9007199254740992
        required: false
      - in: query
        name: state
        description: 'With a table as the body only. From an earlier answer of this version: carry on after its
          last observed slice.'
        schema:
          type: string
        required: false
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/FilterAnswer'
            text/csv:
              schema:
                type: string
                allOf:
                - required:
                  - text
                  properties:
                    text:
                      const: true
                - required:
                  - text
                  properties:
                    text:
                      const: false
              example: …
        default:
          $ref: '#/components/responses/Refused'
  /v1/models/{ref}/smooth:
    post:
      summary: Each slice given all of them
      description: Takes a table, as `filter` does.
      tags:
      - series
      operationId: query_smooth
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/SmoothRequest'
            example:
              observations:
              - Umbrella: true
              - Umbrella: true
              - {}
              - Umbrella: false
              targets:
              - Rain
          text/csv:
            schema:
              type: string
            example: |
              Umbrella
              true
              true
              ?
              false
          application/octet-stream:
            schema:
              type: string
              format: binary
      parameters:
      - in: path
        name: ref
        required: true
        schema:
          type: string
          pattern: ^[A-Za-z0-9._-]{1,128}(@([0-9]{1,18}|[A-Za-z][A-Za-z0-9._-]{0,127}))?$
        description: '`name` for the latest version, `name@3`, or `name@production` for an alias.'
        example: weather
      - in: query
        name: encoding
        description: Needed for any but UTF-8 and UTF-16. Windows-1252 is otherwise assumed, with a warning.
        schema:
          type: string
        required: false
      - in: query
        name: columns
        description: The columns' names, for a CSV or a sheet that has no header. With commas, or repeated.
        schema:
          type: array
          items:
            type: string
        required: false
        explode: true
        style: form
      - in: query
        name: header
        description: Whether a CSV or a sheet has a header, which `columns` then replaces.
        schema:
          type: boolean
        required: false
      - in: query
        name: sheet
        description: The sheet to read, if a workbook has several.
        schema:
          type: string
        required: false
      - in: query
        name: decimal
        description: The decimal mark of numbers written as text, if in doubt.
        schema:
          type: string
          enum:
          - point
          - comma
        required: false
      - in: query
        name: totals
        description: What to do with a row that looks like totals.
        schema:
          type: string
          enum:
          - drop
          - keep
        required: false
      - in: query
        name: format
        description: A table's format, in place of its opening.
        schema:
          type: string
          enum:
          - csv
          - xlsx
          - parquet
          - jsonl
        required: false
      - in: query
        name: sequence
        description: With a table as the body only. The column that tells series apart. Without it, the rows are
          one series.
        schema:
          type: string
        required: false
      - in: query
        name: case
        description: With a table as the body only. Whether series' names that differ only in letter case are one.
        schema:
          type: string
          enum:
          - fold
          - keep
        required: false
      - in: query
        name: keep
        description: With a table as the body only. Columns to pass through. With commas, or repeated.
        schema:
          type: array
          items:
            type: string
        required: false
        explode: true
        style: form
      - in: query
        name: ignore
        description: With a table as the body only. Columns to pass over. With commas, or repeated.
        schema:
          type: array
          items:
            type: string
        required: false
        explode: true
        style: form
      - in: query
        name: targets
        description: With a table as the body only. All variables by default, except that filter leaves out the
          `last` ones. With commas, or repeated.
        schema:
          type: array
          items:
            type: string
        required: false
        explode: true
        style: form
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/SmoothAnswer'
            text/csv:
              schema:
                type: string
                allOf:
                - required:
                  - text
                  properties:
                    text:
                      const: true
                - required:
                  - text
                  properties:
                    text:
                      const: false
              example: …
        default:
          $ref: '#/components/responses/Refused'
  /v1/models/{ref}/most-probable-sequence:
    post:
      summary: The most probable states of all that was not observed, in all slices together
      description: Takes a table, as `filter` does.
      tags:
      - series
      operationId: query_most_probable_sequence
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/SequenceRequest'
            example:
              observations:
              - Umbrella: true
              - Umbrella: true
              - {}
              - Umbrella: false
          text/csv:
            schema:
              type: string
            example: |
              Umbrella
              true
              true
              ?
              false
          application/octet-stream:
            schema:
              type: string
              format: binary
      parameters:
      - in: path
        name: ref
        required: true
        schema:
          type: string
          pattern: ^[A-Za-z0-9._-]{1,128}(@([0-9]{1,18}|[A-Za-z][A-Za-z0-9._-]{0,127}))?$
        description: '`name` for the latest version, `name@3`, or `name@production` for an alias.'
        example: weather
      - in: query
        name: encoding
        description: Needed for any but UTF-8 and UTF-16. Windows-1252 is otherwise assumed, with a warning.
        schema:
          type: string
        required: false
      - in: query
        name: columns
        description: The columns' names, for a CSV or a sheet that has no header. With commas, or repeated.
        schema:
          type: array
          items:
            type: string
        required: false
        explode: true
        style: form
      - in: query
        name: header
        description: Whether a CSV or a sheet has a header, which `columns` then replaces.
        schema:
          type: boolean
        required: false
      - in: query
        name: sheet
        description: The sheet to read, if a workbook has several.
        schema:
          type: string
        required: false
      - in: query
        name: decimal
        description: The decimal mark of numbers written as text, if in doubt.
        schema:
          type: string
          enum:
          - point
          - comma
        required: false
      - in: query
        name: totals
        description: What to do with a row that looks like totals.
        schema:
          type: string
          enum:
          - drop
          - keep
        required: false
      - in: query
        name: format
        description: A table's format, in place of its opening.
        schema:
          type: string
          enum:
          - csv
          - xlsx
          - parquet
          - jsonl
        required: false
      - in: query
        name: sequence
        description: With a table as the body only. The column that tells series apart. Without it, the rows are
          one series.
        schema:
          type: string
        required: false
      - in: query
        name: case
        description: With a table as the body only. Whether series' names that differ only in letter case are one.
        schema:
          type: string
          enum:
          - fold
          - keep
        required: false
      - in: query
        name: keep
        description: With a table as the body only. Columns to pass through. With commas, or repeated.
        schema:
          type: array
          items:
            type: string
        required: false
        explode: true
        style: form
      - in: query
        name: ignore
        description: With a table as the body only. Columns to pass over. With commas, or repeated.
        schema:
          type: array
          items:
            type: string
        required: false
        explode: true
        style: form
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/SequenceAnswer'
            text/csv:
              schema:
                type: string
                allOf:
                - required:
                  - text
                  properties:
                    text:
                      const: true
                - required:
                  - text
                  properties:
                    text:
                      const: false
              example: …
        default:
          $ref: '#/components/responses/Refused'
  /v2:
    get:
      summary: Name this server and its extensions
      tags:
      - inference
      operationId: get_server_metadata
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/InferenceServer'
        default:
          description: Refused
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/InferenceError'
  /v2/health/live:
    get:
      summary: Say that the server is live
      tags:
      - inference
      operationId: check_server_live
      security: []
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ServerHealth'
        default:
          description: Refused
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/InferenceError'
  /v2/health/ready:
    get:
      summary: Say whether the server is ready
      tags:
      - inference
      operationId: check_server_ready
      security: []
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ServerHealth'
        default:
          description: Refused
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/InferenceError'
  /v2/models/{name}:
    get:
      summary: List the latest version's input and output tensors
      tags:
      - inference
      operationId: get_model_metadata
      parameters:
      - in: path
        name: name
        required: true
        schema:
          type: string
          pattern: ^[A-Za-z0-9._-]{1,128}$
        description: A model's name.
        example: burglary
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/InferenceModel'
        default:
          description: Refused
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/InferenceError'
  /v2/models/{name}/versions/{version}:
    get:
      summary: List a version's input and output tensors
      description: '`version` is a number or an alias.'
      tags:
      - inference
      operationId: get_version_metadata
      parameters:
      - in: path
        name: name
        required: true
        schema:
          type: string
          pattern: ^[A-Za-z0-9._-]{1,128}$
        description: A model's name.
        example: burglary
      - in: path
        name: version
        required: true
        schema:
          type: string
          minLength: 1
        example: '1'
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/InferenceModel'
        default:
          description: Refused
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/InferenceError'
  /v2/models/{name}/ready:
    get:
      summary: Say whether the latest version can answer
      description: A network with no tables yet cannot, and is an error.
      tags:
      - inference
      operationId: check_model_ready
      parameters:
      - in: path
        name: name
        required: true
        schema:
          type: string
          pattern: ^[A-Za-z0-9._-]{1,128}$
        description: A model's name.
        example: burglary
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ModelReady'
        default:
          description: Refused
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/InferenceError'
  /v2/models/{name}/versions/{version}/ready:
    get:
      summary: Say whether a version can answer
      tags:
      - inference
      operationId: check_version_ready
      parameters:
      - in: path
        name: name
        required: true
        schema:
          type: string
          pattern: ^[A-Za-z0-9._-]{1,128}$
        description: A model's name.
        example: burglary
      - in: path
        name: version
        required: true
        schema:
          type: string
          minLength: 1
        example: '1'
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ModelReady'
        default:
          description: Refused
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/InferenceError'
  /v2/models/{name}/infer:
    post:
      summary: Ask the latest version for posteriors
      description: |-
        Send an input for each observed variable, with an empty string in the cases that do not observe it. Each
        output is a variable's posterior, shaped cases × states.
      tags:
      - inference
      operationId: infer_with_model
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/InferenceRequest'
            example:
              inputs:
              - name: JohnCalls
                shape:
                - 2
                datatype: BYTES
                data:
                - 'true'
                - 'true'
              - name: MaryCalls
                shape:
                - 2
                datatype: BYTES
                data:
                - 'true'
                - ''
              outputs:
              - name: Burglary
      parameters:
      - in: path
        name: name
        required: true
        schema:
          type: string
          pattern: ^[A-Za-z0-9._-]{1,128}$
        description: A model's name.
        example: burglary
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/InferenceResponse'
        default:
          description: Refused
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/InferenceError'
  /v2/models/{name}/versions/{version}/infer:
    post:
      summary: Ask a version for posteriors
      tags:
      - inference
      operationId: infer_with_version
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/InferenceRequest'
            example:
              inputs:
              - name: JohnCalls
                shape:
                - 2
                datatype: BYTES
                data:
                - 'true'
                - 'true'
              - name: MaryCalls
                shape:
                - 2
                datatype: BYTES
                data:
                - 'true'
                - ''
              outputs:
              - name: Burglary
      parameters:
      - in: path
        name: name
        required: true
        schema:
          type: string
          pattern: ^[A-Za-z0-9._-]{1,128}$
        description: A model's name.
        example: burglary
      - in: path
        name: version
        required: true
        schema:
          type: string
          minLength: 1
        example: '1'
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/InferenceResponse'
        default:
          description: Refused
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/InferenceError'
  /v1/models/{ref}/rows:
    post:
      summary: Append training rows, as a new version
      description: |-
        Here `ref` is a plain name. The body is JSON, ARFF or a table: CSV, a workbook, Parquet or JSON Lines.
        Rows may bring new states and classes, but never change a column's type. A fitted network gets the tables
        of one fit to all of its rows.
      tags:
      - training
      operationId: append_rows
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Append'
            example:
              rows:
              - x: 1
                y: 3
                z: 2
                class: A
          text/csv:
            schema:
              type: string
            example: |
              x,y,z,class
              1,3,2,A
              4,2,4,B
              3,3,3,C
          application/octet-stream:
            schema:
              type: string
              format: binary
      parameters:
      - in: path
        name: ref
        required: true
        schema:
          type: string
          pattern: ^[A-Za-z0-9._-]{1,128}(@([0-9]{1,18}|[A-Za-z][A-Za-z0-9._-]{0,127}))?$
        description: '`name` for the latest version, `name@3`, or `name@production` for an alias.'
        example: xyz
      - in: query
        name: encoding
        description: Needed for any but UTF-8 and UTF-16. Windows-1252 is otherwise assumed, with a warning.
        schema:
          type: string
        required: false
      - in: query
        name: columns
        description: The columns' names, for a CSV or a sheet that has no header. With commas, or repeated.
        schema:
          type: array
          items:
            type: string
        required: false
        explode: true
        style: form
      - in: query
        name: header
        description: Whether a CSV or a sheet has a header, which `columns` then replaces.
        schema:
          type: boolean
        required: false
      - in: query
        name: sheet
        description: The sheet to read, if a workbook has several.
        schema:
          type: string
        required: false
      - in: query
        name: decimal
        description: The decimal mark of numbers written as text, if in doubt.
        schema:
          type: string
          enum:
          - point
          - comma
        required: false
      - in: query
        name: format
        description: By default, what the body opens like.
        schema:
          type: string
          enum:
          - json
          - csv
          - xlsx
          - parquet
          - jsonl
          - arff
        required: false
      - in: query
        name: ignore
        description: Columns to pass over. With commas, or repeated.
        schema:
          type: array
          items:
            type: string
        required: false
        explode: true
        style: form
      - in: query
        name: base
        description: The version number or alias to build on. By default the latest.
        schema:
          type: string
        required: false
      - in: query
        name: totals
        description: What to do with a row that looks like totals.
        schema:
          type: string
          enum:
          - drop
          - keep
        required: false
      - in: query
        name: weight
        description: A column that says how many rows each one stands for, whole or not. By default, the one that
          the model was trained with.
        schema:
          type: string
        required: false
      - in: query
        name: swapped
        description: Take rows whose columns look swapped as they are.
        schema:
          type: string
          enum:
          - keep
        required: false
      - in: query
        name: case
        description: Whether values that differ only in letter case are one state.
        schema:
          type: string
          enum:
          - fold
          - keep
        required: false
      - in: header
        name: Idempotency-Key
        description: A repeat of this request with this key gets the first answer, and changes nothing.
        schema:
          type: string
      - in: header
        name: If-Match
        description: Go ahead only if the base, or what would be replaced, has this ETag, digest or number.
        schema:
          type: string
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/FitAnswer'
        '201':
          description: Created
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/FitAnswer'
        default:
          $ref: '#/components/responses/Refused'
    get:
      summary: Read a version's training rows, in the order that they were added
      tags:
      - training
      operationId: get_rows
      parameters:
      - in: path
        name: ref
        required: true
        schema:
          type: string
          pattern: ^[A-Za-z0-9._-]{1,128}(@([0-9]{1,18}|[A-Za-z][A-Za-z0-9._-]{0,127}))?$
        description: '`name` for the latest version, `name@3`, or `name@production` for an alias.'
        example: xyz
      - in: query
        name: format
        description: By default JSON, or CSV if Accept prefers it.
        schema:
          type: string
          enum:
          - json
          - csv
        required: false
      - in: query
        name: offset
        schema:
          type: integer
          default: 0
          minimum: 0
          maximum: 9007199254740992
        required: false
      - in: query
        name: limit
        description: By default 1,000 in JSON, and all in CSV.
        schema:
          type: integer
          minimum: 1
          maximum: 100000
        required: false
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/RowPage'
            text/csv:
              schema:
                type: string
                allOf:
                - required:
                  - text
                  properties:
                    text:
                      const: true
                - required:
                  - text
                  properties:
                    text:
                      const: false
              example: …
        default:
          $ref: '#/components/responses/Refused'
  /v1/models/{ref}/counts:
    get:
      summary: Show a classifier's counts by class, attribute and value
      tags:
      - training
      operationId: get_counts
      parameters:
      - in: path
        name: ref
        required: true
        schema:
          type: string
          pattern: ^[A-Za-z0-9._-]{1,128}(@([0-9]{1,18}|[A-Za-z][A-Za-z0-9._-]{0,127}))?$
        description: '`name` for the latest version, `name@3`, or `name@production` for an alias.'
        example: xyz
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Counts'
        default:
          $ref: '#/components/responses/Refused'
  /v1/models/{name}/retrain:
    post:
      summary: Train on the stored rows again, as a new version
      description: |-
        A setting that is not given stays as it was. Rows that match `drop` are left out of the new version.
        A fitted network takes the settings of `fit`, and keeps its arcs. One that was learned from a table is
        learned again.
      tags:
      - training
      operationId: retrain
      requestBody:
        required: true
        content:
          application/json:
            schema:
              anyOf:
              - $ref: '#/components/schemas/Retrain'
              - $ref: '#/components/schemas/Refit'
              - $ref: '#/components/schemas/Relearn'
            example:
              m: 2
      parameters:
      - in: path
        name: name
        required: true
        schema:
          type: string
          pattern: ^[A-Za-z0-9._-]{1,128}$
        description: A model's name.
        example: xyz
      - in: query
        name: encoding
        description: Needed for any but UTF-8 and UTF-16. Windows-1252 is otherwise assumed, with a warning.
        schema:
          type: string
        required: false
      - in: query
        name: score
        description: What the search for a network's arcs raises. `bic` by default.
        schema:
          type: string
          enum:
          - bic
          - bdeu
        required: false
      - in: query
        name: max_parents
        description: The most parents that a learned network's variable may have.
        schema:
          type: integer
          minimum: 0
          maximum: 2147483648
        required: false
      - in: query
        name: seed
        description: For the search's random moves. 0 by default.
        schema:
          type: integer
          minimum: 0
          maximum: 9223372036854775807
        required: false
      - in: query
        name: require
        description: Arcs that a learned network must have, each as `[from, to]`. As JSON.
        schema:
          type: string
        required: false
      - in: query
        name: forbid
        description: Arcs that it must not have. As JSON.
        schema:
          type: string
        required: false
      - in: query
        name: tiers
        description: Lists of columns, earliest first. No arc goes from a later tier to an earlier one. As JSON.
        schema:
          type: string
        required: false
      - in: query
        name: bins
        description: By column, how many bins its numbers get, or their bounds. Or one count for all columns. As
          JSON.
        schema:
          type: string
        required: false
      - in: query
        name: title
        description: Replaces the one in the body.
        schema:
          type: string
        required: false
      - in: query
        name: description
        description: Replaces the one in the body.
        schema:
          type: string
        required: false
      - in: query
        name: target
        description: The column to predict.
        schema:
          type: string
        required: false
      - in: query
        name: structure
        description: '`naive` by default. `tan` links the attributes in a tree. `auto` also tunes the tables to
          predict the target.'
        schema:
          type: string
          enum:
          - naive
          - tan
          - auto
        required: false
      - in: query
        name: m
        description: The weight of the prior, in rows. By default the number of states.
        schema:
          type: number
        required: false
      - in: query
        name: case
        description: Whether values that differ only in letter case are one state.
        schema:
          type: string
          enum:
          - fold
          - keep
        required: false
      - in: query
        name: numeric
        description: Columns to learn as Gaussian. With commas, or repeated.
        schema:
          type: array
          items:
            type: string
        required: false
        explode: true
        style: form
      - in: query
        name: categorical
        description: Columns to learn as states. With commas, or repeated.
        schema:
          type: array
          items:
            type: string
        required: false
        explode: true
        style: form
      - in: query
        name: text
        description: Columns to learn as bags of words. With commas, or repeated.
        schema:
          type: array
          items:
            type: string
        required: false
        explode: true
        style: form
      - in: query
        name: ignore
        description: Columns to store without learning from them. With commas, or repeated.
        schema:
          type: array
          items:
            type: string
        required: false
        explode: true
        style: form
      - in: query
        name: weight
        description: A column that says how many rows each one stands for, whole or not.
        schema:
          type: string
        required: false
      - in: query
        name: class_prior
        description: 'In place of the classes'' frequencies: `uniform`, or probabilities by class. As a parameter,
          JSON or `yes:0.1,no:0.9`.'
        schema:
          type: string
        required: false
      - in: query
        name: base
        description: The version number or alias to build on. By default the latest.
        schema:
          type: string
        required: false
      - in: header
        name: Idempotency-Key
        description: A repeat of this request with this key gets the first answer, and changes nothing.
        schema:
          type: string
      - in: header
        name: If-Match
        description: Go ahead only if the base, or what would be replaced, has this ETag, digest or number.
        schema:
          type: string
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/FitAnswer'
        '201':
          description: Created
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/FitAnswer'
        default:
          $ref: '#/components/responses/Refused'
  /v1/models/{ref}/evaluate:
    post:
      summary: Score a model's predictions
      description: |-
        On labelled rows, as JSON, ARFF or a table, for any kind of model. Or, with `folds`, by stratified
        cross-validation on the stored rows. With no target, a network or joint table gives the
        log likelihood of the rows. `against` scores another version on the same rows too.
      tags:
      - evaluation
      operationId: evaluate
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Evaluate'
            example:
              folds: 3
          text/csv:
            schema:
              type: string
            example: |
              x,y,z,class
              1,3,2,A
              4,2,4,B
              3,3,3,C
          application/octet-stream:
            schema:
              type: string
              format: binary
      parameters:
      - in: path
        name: ref
        required: true
        schema:
          type: string
          pattern: ^[A-Za-z0-9._-]{1,128}(@([0-9]{1,18}|[A-Za-z][A-Za-z0-9._-]{0,127}))?$
        description: '`name` for the latest version, `name@3`, or `name@production` for an alias.'
        example: xyz
      - in: query
        name: encoding
        description: Needed for any but UTF-8 and UTF-16. Windows-1252 is otherwise assumed, with a warning.
        schema:
          type: string
        required: false
      - in: query
        name: columns
        description: The columns' names, for a CSV or a sheet that has no header. With commas, or repeated.
        schema:
          type: array
          items:
            type: string
        required: false
        explode: true
        style: form
      - in: query
        name: header
        description: Whether a CSV or a sheet has a header, which `columns` then replaces.
        schema:
          type: boolean
        required: false
      - in: query
        name: sheet
        description: The sheet to read, if a workbook has several.
        schema:
          type: string
        required: false
      - in: query
        name: decimal
        description: The decimal mark of numbers written as text, if in doubt.
        schema:
          type: string
          enum:
          - point
          - comma
        required: false
      - in: query
        name: format
        description: By default, what the body opens like.
        schema:
          type: string
          enum:
          - json
          - csv
          - xlsx
          - parquet
          - jsonl
          - arff
        required: false
      - in: query
        name: ignore
        description: Columns to pass over. With commas, or repeated.
        schema:
          type: array
          items:
            type: string
        required: false
        explode: true
        style: form
      - in: query
        name: totals
        description: What to do with a row that looks like totals.
        schema:
          type: string
          enum:
          - drop
          - keep
        required: false
      - in: query
        name: weight
        description: A column that says how many rows each one stands for, whole or not. By default, the one that
          the model was trained with.
        schema:
          type: string
        required: false
      - in: query
        name: target
        description: By default, a classifier's own. With none, other models give the rows' log likelihood.
        schema:
          type: string
        required: false
      - in: query
        name: against
        description: 'A version to score on the same rows: a number, an alias, or `name@…` of another model.'
        schema:
          type: string
        required: false
      - in: query
        name: keep
        description: The same as `ignore`, for a table that is also sent as a batch. With commas, or repeated.
        schema:
          type: array
          items:
            type: string
        required: false
        explode: true
        style: form
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Evaluation'
        default:
          $ref: '#/components/responses/Refused'
  /v1/models/{name}/fit:
    post:
      summary: Learn a network's tables from rows, as a new version
      description: |-
        The body is a table, ARFF or JSON. Complete rows are counted. Empty cells, and variables with no column,
        are filled in by EM. What the rows say nothing about keeps its numbers. The version keeps these rows, in
        place of any before them; `rows` adds more. For a temporal network each row is a slice, and none is kept.
      tags:
      - fitting
      operationId: fit_model
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/FitRequest'
            example:
              rows:
              - Alarm: true
                JohnCalls: true
              - Earthquake: false
                MaryCalls: true
              prior: current
              strength: 100
          text/csv:
            schema:
              type: string
            example: |
              Burglary,Earthquake
              false,false
              false,true
              true,false
            x-query:
              prior: current
          application/octet-stream:
            schema:
              type: string
              format: binary
        description: The CSV example goes with the query parameter `prior=current`, which `/docs` adds.
      parameters:
      - in: path
        name: name
        required: true
        schema:
          type: string
          pattern: ^[A-Za-z0-9._-]{1,128}$
        description: A model's name.
        example: burglary
      - in: query
        name: encoding
        description: Needed for any but UTF-8 and UTF-16. Windows-1252 is otherwise assumed, with a warning.
        schema:
          type: string
        required: false
      - in: query
        name: columns
        description: The columns' names, for a CSV or a sheet that has no header. With commas, or repeated.
        schema:
          type: array
          items:
            type: string
        required: false
        explode: true
        style: form
      - in: query
        name: header
        description: Whether a CSV or a sheet has a header, which `columns` then replaces.
        schema:
          type: boolean
        required: false
      - in: query
        name: sheet
        description: The sheet to read, if a workbook has several.
        schema:
          type: string
        required: false
      - in: query
        name: decimal
        description: The decimal mark of numbers written as text, if in doubt.
        schema:
          type: string
          enum:
          - point
          - comma
        required: false
      - in: query
        name: format
        description: By default, what the body opens like.
        schema:
          type: string
          enum:
          - json
          - csv
          - xlsx
          - parquet
          - jsonl
          - arff
        required: false
      - in: query
        name: ignore
        description: Columns to pass over. With commas, or repeated.
        schema:
          type: array
          items:
            type: string
        required: false
        explode: true
        style: form
      - in: query
        name: base
        description: The version number or alias to build on. By default the latest.
        schema:
          type: string
        required: false
      - in: query
        name: totals
        description: What to do with a row that looks like totals.
        schema:
          type: string
          enum:
          - drop
          - keep
        required: false
      - in: query
        name: prior
        description: 'The prior''s centre in rows that the data shows: `uniform` (default) or `current`.'
        schema:
          type: string
          enum:
          - uniform
          - current
        required: false
      - in: query
        name: strength
        description: 'The prior''s equivalent sample size: 1 by default, 0 for none.'
        schema:
          type: number
          minimum: 0.0
          maximum: 1000000000000000.0
        required: false
      - in: query
        name: seed
        description: For EM's random starts. 0 by default.
        schema:
          type: integer
          minimum: 0
          maximum: 9223372036854775807
        required: false
      - in: query
        name: starts
        description: Runs of EM, where it starts at random. 5 by default.
        schema:
          type: integer
          minimum: 1
          maximum: 1000
        required: false
      - in: query
        name: max_iterations
        description: For each run of EM. 500 by default.
        schema:
          type: integer
          minimum: 1
          maximum: 100000
        required: false
      - in: query
        name: tolerance
        description: EM stops below this gain for each row. 1e-6 by default.
        schema:
          type: number
          minimum: 0.0
          maximum: 1000000.0
        required: false
      - in: query
        name: weight
        description: A column that says how many rows each one stands for, whole or not.
        schema:
          type: string
        required: false
      - in: query
        name: sequence
        description: For a temporal network. The column that tells series apart. Without it, the rows are one series.
        schema:
          type: string
        required: false
      - in: query
        name: case
        description: Whether values that differ only in letter case are one state. For variables that take their
          states from the rows.
        schema:
          type: string
          enum:
          - fold
          - keep
        required: false
      - in: query
        name: keep_rows
        description: Whether the version stores the rows, so that more can join them. True by default.
        schema:
          type: boolean
        required: false
      - in: header
        name: Idempotency-Key
        description: A repeat of this request with this key gets the first answer, and changes nothing.
        schema:
          type: string
      - in: header
        name: If-Match
        description: Go ahead only if the base, or what would be replaced, has this ETag, digest or number.
        schema:
          type: string
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/FitAnswer'
        '201':
          description: Created
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/FitAnswer'
        default:
          $ref: '#/components/responses/Refused'
  /v1/columns:
    post:
      summary: Describe a table's columns, as an upload would read them
      description: The body is a table, ARFF or JSON. Nothing is stored.
      tags:
      - columns
      operationId: describe_columns
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/ColumnsRequest'
            example:
              rows:
              - outlook: sun
                wind: 3.5
              - outlook: rain
                wind: 12
          text/csv:
            schema:
              type: string
            example: |
              outlook,wind
              sun,3.5
              rain,12
          application/octet-stream:
            schema:
              type: string
              format: binary
      parameters:
      - in: query
        name: encoding
        description: Needed for any but UTF-8 and UTF-16. Windows-1252 is otherwise assumed, with a warning.
        schema:
          type: string
        required: false
      - in: query
        name: columns
        description: The columns' names, for a CSV or a sheet that has no header. With commas, or repeated.
        schema:
          type: array
          items:
            type: string
        required: false
        explode: true
        style: form
      - in: query
        name: header
        description: Whether a CSV or a sheet has a header, which `columns` then replaces.
        schema:
          type: boolean
        required: false
      - in: query
        name: sheet
        description: The sheet to read, if a workbook has several.
        schema:
          type: string
        required: false
      - in: query
        name: decimal
        description: The decimal mark of numbers written as text, if in doubt.
        schema:
          type: string
          enum:
          - point
          - comma
        required: false
      - in: query
        name: format
        description: By default, what the body opens like.
        schema:
          type: string
          enum:
          - json
          - csv
          - xlsx
          - parquet
          - jsonl
          - arff
        required: false
      - in: query
        name: ignore
        description: Columns to pass over. With commas, or repeated.
        schema:
          type: array
          items:
            type: string
        required: false
        explode: true
        style: form
      - in: query
        name: target
        description: The name of any one column, which helps to find the header.
        schema:
          type: string
        required: false
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ColumnsAnswer'
        default:
          $ref: '#/components/responses/Refused'
  /healthz:
    get:
      summary: Say that the process is alive
      tags:
      - operations
      operationId: check_alive
      security: []
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Health'
        default:
          $ref: '#/components/responses/Refused'
  /readyz:
    get:
      summary: Say whether queries can be answered
      description: 503 while the database cannot be reached.
      tags:
      - operations
      operationId: check_ready
      security: []
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Health'
        default:
          $ref: '#/components/responses/Refused'
  /metrics:
    get:
      summary: Report Prometheus metrics, summed over this replica's workers
      tags:
      - operations
      operationId: get_metrics
      responses:
        '200':
          description: OK
          content:
            text/plain:
              schema:
                type: string
        default:
          $ref: '#/components/responses/Refused'
  /openapi.yaml:
    get:
      summary: Download this specification
      tags:
      - operations
      operationId: get_specification
      security: []
      responses:
        '200':
          description: OK
          content:
            application/yaml:
              schema: {}
        default:
          $ref: '#/components/responses/Refused'
components:
  schemas:
    Problem:
      type: object
      properties:
        title:
          type: string
        status:
          type: integer
        code:
          type: string
          enum:
          - ambiguous_input
          - conflict
          - forbidden
          - impossible_evidence
          - internal_error
          - invalid_model
          - invalid_request
          - malformed_body
          - method_not_allowed
          - not_found
          - not_installed
          - precondition_failed
          - too_complex
          - too_large
          - unauthorized
          - unavailable
          - unknown_state
          - unknown_variable
          - unsupported_model
        detail:
          type: string
          description: The cause, the place and the way out.
        variable:
          type: string
          description: The variable or column at fault.
        near_matches:
          type: array
          description: '`unknown_variable`, `unknown_state`: what may have been meant.'
          items:
            type: string
        conflict:
          type: array
          description: '`impossible_evidence`: the variables whose findings clash.'
          items:
            type: string
        estimate:
          type: object
          description: '`too_complex`: what the work would take, such as `memory_bytes`.'
          additionalProperties: {}
        budget:
          type: object
          description: '`too_complex`: what it may take.'
          additionalProperties: {}
        remedies:
          type: array
          description: Sets of options, any one of which settles the doubt.
          items:
            type: object
            additionalProperties: {}
        problems:
          type: array
          description: Everything that a training set needs settled, each with its `remedies`.
          items:
            type: object
            additionalProperties: {}
        readings:
          type: array
          description: '`ambiguous_input`: the requests that an `event` could stand for.'
          items:
            type: object
            additionalProperties: {}
        sheets:
          type: array
          description: The sheets of a workbook.
          items:
            type: string
        line:
          type: integer
          description: The place in a file.
        column:
          type: integer
          description: The place in a proposition.
        dependents:
          type: array
          description: '`invalid_model`: the variables that an edit would break.'
          items:
            type: string
        aliases:
          type: array
          description: '`conflict`: those in the way of a delete.'
          items:
            type: string
        version:
          type:
          - integer
          - 'null'
          description: '`precondition_failed`: the version that is there.'
        allowed:
          type: array
          description: '`method_not_allowed`: the methods of this path.'
          items:
            type: string
      required:
      - code
      - detail
      - status
      - title
      additionalProperties: true
    AliasList:
      type: object
      properties:
        aliases:
          type: object
          additionalProperties:
            type: integer
      required:
      - aliases
      additionalProperties: false
    AliasTarget:
      type: object
      properties:
        version:
          type: integer
          minimum: 1
          maximum: 9007199254740992
      required:
      - version
      additionalProperties: false
    AliasMove:
      type: object
      properties:
        version:
          type: integer
        moved_at:
          type: string
          format: date-time
      required:
      - moved_at
      - version
      additionalProperties: false
    Alias:
      type: object
      properties:
        name:
          type: string
        version:
          type: integer
        digest:
          type: string
          description: SHA-256 of what the version means.
        alias:
          type: string
        history:
          type: array
          description: Where the alias has pointed, newest first, starting with now.
          items:
            $ref: '#/components/schemas/AliasMove'
      required:
      - alias
      - digest
      - history
      - name
      - version
      additionalProperties: false
    ColumnsRequest:
      type: object
      properties:
        rows:
          type: array
          items:
            type: object
            additionalProperties:
              type:
              - string
              - number
              - boolean
              - 'null'
      required:
      - rows
      additionalProperties: false
    ColumnSummary:
      type: object
      properties:
        name:
          type: string
        type:
          type: string
          enum:
          - categorical
          - numeric
          - text
          description: The type that the file declares, or else that its values suggest.
        distinct:
          type: integer
          description: How many different texts its cells hold.
        missing:
          type: integer
          description: How many cells have no value.
        examples:
          type: array
          description: Its first values, cut if long.
          items:
            type: string
        range:
          type: array
          description: Its least and greatest number, unless the decimal mark is in doubt.
          items:
            type: number
      required:
      - distinct
      - examples
      - missing
      - name
      - type
      additionalProperties: false
    ColumnsAnswer:
      type: object
      properties:
        format:
          type: string
          enum:
          - json
          - csv
          - xlsx
          - parquet
          - jsonl
          - arff
        rows:
          type: integer
        columns:
          type: array
          items:
            $ref: '#/components/schemas/ColumnSummary'
        warnings:
          type: array
          items:
            type: string
      required:
      - columns
      - format
      - rows
      - warnings
      additionalProperties: false
    ModelStamp:
      type: object
      properties:
        name:
          type: string
        version:
          type: integer
        digest:
          type: string
          description: SHA-256 of what the version means.
      required:
      - digest
      - name
      - version
      additionalProperties: false
    ChangedTrait:
      type: object
      properties:
        before: {}
        after: {}
      required:
      - after
      - before
      additionalProperties: false
    ChangedStates:
      type: object
      properties:
        variable:
          type: string
        before:
          type: array
          description: Its states then.
          items:
            type: string
        after:
          type: array
          description: Its states now.
          items:
            type: string
        intervals:
          $ref: '#/components/schemas/ChangedTrait'
        values:
          $ref: '#/components/schemas/ChangedTrait'
        role:
          $ref: '#/components/schemas/ChangedTrait'
        cost:
          $ref: '#/components/schemas/ChangedTrait'
        time:
          $ref: '#/components/schemas/ChangedTrait'
      required:
      - after
      - before
      - variable
      additionalProperties: false
    VariableChanges:
      type: object
      properties:
        added:
          type: array
          description: Only in this version.
          items:
            type: string
        removed:
          type: array
          description: Only in the other.
          items:
            type: string
        changed:
          type: array
          items:
            $ref: '#/components/schemas/ChangedStates'
      required:
      - added
      - changed
      - removed
      additionalProperties: false
    Arc:
      type: object
      properties:
        from:
          type: string
        to:
          type: string
      required:
      - from
      - to
      additionalProperties: false
    ArcChanges:
      type: object
      properties:
        added:
          type: array
          items:
            $ref: '#/components/schemas/Arc'
        removed:
          type: array
          items:
            $ref: '#/components/schemas/Arc'
      required:
      - added
      - removed
      additionalProperties: false
    ChangedEntry:
      type: object
      properties:
        variable:
          type: string
        given:
          type: object
          additionalProperties:
            type: string
        state:
          type: string
        assignment:
          type: object
          additionalProperties:
            type: string
        before:
          type: number
        after:
          type: number
      required:
      - after
      - before
      additionalProperties: false
    MovedMarginal:
      type: object
      properties:
        variable:
          type: string
        distance:
          type: number
          description: Total variation distance.
        before:
          type: object
          additionalProperties:
            type: number
        after:
          type: object
          additionalProperties:
            type: number
      required:
      - after
      - before
      - distance
      - variable
      additionalProperties: false
    DiffAnswer:
      type: object
      properties:
        warnings:
          type: array
          description: What was left out or adjusted.
          items:
            type: string
        model:
          $ref: '#/components/schemas/ModelStamp'
        against:
          $ref: '#/components/schemas/ModelStamp'
        variables:
          $ref: '#/components/schemas/VariableChanges'
        arcs:
          $ref: '#/components/schemas/ArcChanges'
        tables:
          type: array
          description: The variables whose distributions differ, even where their entries cannot be matched up.
          items:
            type: string
        entries:
          type: array
          items:
            $ref: '#/components/schemas/ChangedEntry'
        slices:
          $ref: '#/components/schemas/ChangedTrait'
        entries_changed:
          type: integer
        marginals:
          type: array
          items:
            $ref: '#/components/schemas/MovedMarginal'
      required:
      - against
      - arcs
      - entries
      - entries_changed
      - marginals
      - model
      - tables
      - variables
      additionalProperties: false
    Evaluate:
      type: object
      properties:
        weight:
          type: string
          description: A column that says how many rows each one stands for, whole or not. By default, the one that
            the model was trained with.
        target:
          type: string
          description: By default, a classifier's own. With none, other models give the rows' log likelihood.
        against:
          type:
          - string
          - integer
          description: 'A version to score on the same rows: a number, an alias, or `name@…` of another model.'
        rows:
          type: array
          description: Labelled rows.
          items:
            type: object
            additionalProperties:
              type:
              - string
              - number
              - boolean
              - 'null'
        ignore:
          type: array
          description: Columns of the rows to pass over.
          items:
            type: string
        folds:
          type: integer
          minimum: 2
          maximum: 1000
          description: Cross-validate on the stored rows.
        seed:
          type: integer
          minimum: 0
          maximum: 9223372036854775807
          description: By default 0.
      additionalProperties: false
    CalibrationBin:
      type: object
      properties:
        bounds:
          type: array
          description: It holds the upper one.
          items:
            type: number
        rows:
          type: number
        predicted:
          type: number
          description: The mean probability of the predicted class.
        observed:
          type: number
          description: The share of those predictions that were right.
      required:
      - bounds
      - observed
      - predicted
      - rows
      additionalProperties: false
    Scores:
      type: object
      properties:
        accuracy:
          type: number
        log_loss:
          type: number
          description: The mean of -ln P(the actual class).
        brier:
          type: number
          description: The mean sum of squared errors, halved for two classes.
        auc:
          type:
          - number
          - 'null'
          description: Each class against the rest, averaged. Null if the rows have only one class.
        calibration:
          type: array
          items:
            $ref: '#/components/schemas/CalibrationBin'
        calibration_error:
          type:
          - number
          - 'null'
          description: The mean gap between `predicted` and `observed`, over the rows.
        precision:
          type: object
          description: Null for a class that was never predicted.
          additionalProperties:
            type:
            - number
            - 'null'
        recall:
          type: object
          description: Null for a class that no row has.
          additionalProperties:
            type:
            - number
            - 'null'
      additionalProperties: false
    ScoredVersion:
      type: object
      properties:
        accuracy:
          type: number
        log_loss:
          type: number
          description: The mean of -ln P(the actual class).
        brier:
          type: number
          description: The mean sum of squared errors, halved for two classes.
        auc:
          type:
          - number
          - 'null'
          description: Each class against the rest, averaged. Null if the rows have only one class.
        calibration:
          type: array
          items:
            $ref: '#/components/schemas/CalibrationBin'
        calibration_error:
          type:
          - number
          - 'null'
          description: The mean gap between `predicted` and `observed`, over the rows.
        precision:
          type: object
          description: Null for a class that was never predicted.
          additionalProperties:
            type:
            - number
            - 'null'
        recall:
          type: object
          description: Null for a class that no row has.
          additionalProperties:
            type:
            - number
            - 'null'
        model:
          $ref: '#/components/schemas/ModelStamp'
        folds:
          type: integer
        seed:
          type: integer
        target:
          type: string
        rows:
          type: number
          description: How many rows were scored, by weight.
        confusion:
          type: object
          description: By actual class, then by predicted.
          additionalProperties:
            type: object
            additionalProperties:
              type: number
        support:
          type: object
          description: How many rows each class has.
          additionalProperties:
            type: number
        baseline:
          description: What the class frequencies alone score.
          anyOf:
          - $ref: '#/components/schemas/Scores'
          - type: 'null'
        log_likelihood:
          type:
          - number
          - 'null'
          description: The sum of ln P(row). Null if any row is impossible.
        mean_log_likelihood:
          type:
          - number
          - 'null'
          description: The same for each row.
        impossible_rows:
          type: number
        log_likelihood_of_possible_rows:
          type: number
        warnings:
          type: array
          items:
            type: string
      required:
      - model
      - rows
      - warnings
      additionalProperties: false
    Difference:
      type: object
      properties:
        accuracy:
          type: number
        log_loss:
          type: number
        brier:
          type:
          - number
          - 'null'
          description: Null if only one of them has two classes.
        auc:
          type:
          - number
          - 'null'
        calibration_error:
          type:
          - number
          - 'null'
        log_likelihood:
          type:
          - number
          - 'null'
        mean_log_likelihood:
          type:
          - number
          - 'null'
        impossible_rows:
          type: number
        standard_errors:
          type: object
          description: Of the differences that are means over the rows.
          additionalProperties:
            type:
            - number
            - 'null'
        rows_gained:
          type: number
          description: Rows that only this version predicts rightly.
        rows_lost:
          type: number
          description: Rows that only the other predicts rightly.
      required:
      - standard_errors
      additionalProperties: false
    Evaluation:
      type: object
      properties:
        accuracy:
          type: number
        log_loss:
          type: number
          description: The mean of -ln P(the actual class).
        brier:
          type: number
          description: The mean sum of squared errors, halved for two classes.
        auc:
          type:
          - number
          - 'null'
          description: Each class against the rest, averaged. Null if the rows have only one class.
        calibration:
          type: array
          items:
            $ref: '#/components/schemas/CalibrationBin'
        calibration_error:
          type:
          - number
          - 'null'
          description: The mean gap between `predicted` and `observed`, over the rows.
        precision:
          type: object
          description: Null for a class that was never predicted.
          additionalProperties:
            type:
            - number
            - 'null'
        recall:
          type: object
          description: Null for a class that no row has.
          additionalProperties:
            type:
            - number
            - 'null'
        model:
          $ref: '#/components/schemas/ModelStamp'
        folds:
          type: integer
        seed:
          type: integer
        target:
          type: string
        rows:
          type: number
          description: How many rows were scored, by weight.
        confusion:
          type: object
          description: By actual class, then by predicted.
          additionalProperties:
            type: object
            additionalProperties:
              type: number
        support:
          type: object
          description: How many rows each class has.
          additionalProperties:
            type: number
        baseline:
          description: What the class frequencies alone score.
          anyOf:
          - $ref: '#/components/schemas/Scores'
          - type: 'null'
        log_likelihood:
          type:
          - number
          - 'null'
          description: The sum of ln P(row). Null if any row is impossible.
        mean_log_likelihood:
          type:
          - number
          - 'null'
          description: The same for each row.
        impossible_rows:
          type: number
        log_likelihood_of_possible_rows:
          type: number
        warnings:
          type: array
          items:
            type: string
        against:
          $ref: '#/components/schemas/ScoredVersion'
        difference:
          $ref: '#/components/schemas/Difference'
      required:
      - model
      - rows
      - warnings
      additionalProperties: false
    FitRequest:
      type: object
      properties:
        prior:
          type: string
          enum:
          - uniform
          - current
          description: 'The prior''s centre in rows that the data shows: `uniform` (default) or `current`.'
        strength:
          type: number
          minimum: 0.0
          maximum: 1000000000000000.0
          description: 'The prior''s equivalent sample size: 1 by default, 0 for none.'
        seed:
          type: integer
          minimum: 0
          maximum: 9223372036854775807
          description: For EM's random starts. 0 by default.
        starts:
          type: integer
          minimum: 1
          maximum: 1000
          description: Runs of EM, where it starts at random. 5 by default.
        max_iterations:
          type: integer
          minimum: 1
          maximum: 100000
          description: For each run of EM. 500 by default.
        tolerance:
          type: number
          minimum: 0.0
          maximum: 1000000.0
          description: EM stops below this gain for each row. 1e-6 by default.
        weight:
          type: string
          description: A column that says how many rows each one stands for, whole or not.
        sequence:
          type: string
          description: For a temporal network. The column that tells series apart. Without it, the rows are one
            series.
        case:
          type: string
          enum:
          - fold
          - keep
          description: Whether values that differ only in letter case are one state. For variables that take their
            states from the rows.
        rows:
          type: array
          items:
            type: object
            additionalProperties:
              type:
              - string
              - number
              - boolean
              - 'null'
        keep_rows:
          type: boolean
          description: Whether the version stores the rows, so that more can join them. True by default.
      required:
      - rows
      additionalProperties: false
    FitSummary:
      type: object
      properties:
        rows:
          type: integer
          description: How many are stored.
        columns:
          type: array
          items:
            type: string
        settings:
          type: object
          description: Those that were given.
          additionalProperties: {}
        weight:
          type: string
        case:
          type: string
        structure:
          type: object
          description: The options of the search that found its arcs.
          additionalProperties: {}
        edited:
          type: object
          description: By variable, how many rows of its table were edited, and are not learned.
          additionalProperties:
            type: integer
      required:
      - columns
      - edited
      - rows
      - settings
      additionalProperties: false
    TransitionSummary:
      type: object
      properties:
        parents:
          type: array
          items:
            type: string
        previous:
          type: array
          items:
            type: string
      required:
      - parents
      - previous
      additionalProperties: false
    Range:
      type: object
      properties:
        low:
          type:
          - number
          - 'null'
        high:
          type:
          - number
          - 'null'
        closed:
          type: string
          description: 'The ends that it holds: low, high, both or neither.'
      required:
      - closed
      - high
      - low
      additionalProperties: false
    VariableSummary:
      type: object
      properties:
        time:
          type: string
          enum:
          - static
          - first
          - last
        transition:
          $ref: '#/components/schemas/TransitionSummary'
        name:
          type: string
        states:
          type: array
          items:
            type: string
        parents:
          type: array
          items:
            type: string
        type:
          type: string
          description: The type of a classifier's column.
        bins:
          type: array
          description: Where a numeric column is cut, if it is not Gaussian.
          items:
            type: number
        title:
          type: string
        description:
          type: string
        position:
          type: array
          items:
            type: number
        intervals:
          type: array
          items:
            type:
            - number
            - 'null'
        values:
          type: array
          items:
            type: number
        ranges:
          type: array
          description: Each state's numbers, where its name says more than `intervals` can.
          items:
            $ref: '#/components/schemas/Range'
        role:
          type: string
        cost:
          type: number
        decision:
          type: boolean
        states_from_data:
          type: boolean
          description: Whether a fit may replace its states.
      required:
      - name
      - parents
      - states
      additionalProperties: false
    UtilitySummary:
      type: object
      properties:
        time:
          type: string
          enum:
          - static
          - first
          - last
        transition:
          $ref: '#/components/schemas/TransitionSummary'
        name:
          type: string
        parents:
          type: array
          items:
            type: string
        weight:
          type: number
        title:
          type: string
        description:
          type: string
        position:
          type: array
          items:
            type: number
      required:
      - name
      - parents
      - weight
      additionalProperties: false
    Untouched:
      type: object
      properties:
        tables:
          type: array
          description: Whole tables, by variable.
          items:
            type: string
        rows:
          type: object
          description: For other variables, how many rows.
          additionalProperties:
            type: integer
      required:
      - rows
      - tables
      additionalProperties: false
    LearnedArc:
      type: object
      properties:
        from:
          type: string
        to:
          type: string
        strength:
          type: number
          description: What the score would lose without it.
        direction_settled:
          type: boolean
          description: Whether it points this way in every graph with the same independences.
      required:
      - direction_settled
      - from
      - strength
      - to
      additionalProperties: false
    StructureScore:
      type: object
      properties:
        name:
          type: string
          enum:
          - bic
          - bdeu
        value:
          type: number
          description: A natural log. Higher is better.
      required:
      - name
      - value
      additionalProperties: false
    FitAnswer:
      type: object
      properties:
        name:
          type: string
        version:
          type: integer
        digest:
          type: string
          description: SHA-256 of what the version means.
        kind:
          type: string
          enum:
          - network
          - joint
          - naive_bayes
        created_at:
          type: string
          format: date-time
        aliases:
          type: array
          items:
            type: string
        title:
          type: string
        description:
          type: string
        structure_only:
          type: boolean
          description: Whether a network is yet to be fitted.
        slices:
          type: integer
          description: Only a temporal network has these.
        target:
          type: string
          description: What a classifier predicts.
        structure:
          type: string
          description: 'A classifier''s: naive, tan or auto.'
        weight:
          type: string
          description: The column of the stored rows' weights.
        fit:
          description: For a network that keeps its rows.
          $ref: '#/components/schemas/FitSummary'
        class_prior:
          description: If one was set.
          type:
          - object
          - string
        parameters:
          type: integer
          description: How many numbers are free.
        log10_joint_size:
          type: number
        variables:
          type: array
          items:
            $ref: '#/components/schemas/VariableSummary'
        utilities:
          type: array
          items:
            $ref: '#/components/schemas/UtilitySummary'
        warnings:
          type: array
          items:
            type: string
        rows:
          type: number
          description: All that the tables were fitted to, by weight.
        sequences:
          type: integer
          description: For a temporal network, how many series there were.
        method:
          type: string
          enum:
          - counting
          - em
        log_likelihood:
          type: number
          description: Of the rows under the new tables; a natural log.
        kept:
          description: What the data does not settle.
          $ref: '#/components/schemas/Untouched'
        left_uniform:
          description: The same, where there was no table.
          $ref: '#/components/schemas/Untouched'
        converged:
          type: boolean
        iterations:
          type: integer
        starts:
          type: integer
        objective:
          type: array
          description: The log-likelihood plus the prior's term, after each iteration.
          items:
            type: number
        arcs:
          type: array
          description: Of a search, the strongest first.
          items:
            $ref: '#/components/schemas/LearnedArc'
        score:
          $ref: '#/components/schemas/StructureScore'
        arcs_thinned:
          type: integer
          description: How many were left out to keep queries within the limits.
        stopped_at_time_limit:
          type: boolean
          description: If so, the same rows may give another network.
      required:
      - aliases
      - created_at
      - digest
      - kind
      - log10_joint_size
      - name
      - parameters
      - variables
      - version
      - warnings
      additionalProperties: false
    GraphRequest:
      type: object
      properties:
        slices:
          type: integer
          minimum: 1
          maximum: 9223372036854775807
          description: How many slices of a temporal network to unroll. By default, the model's `slices`.
        focus:
          type: array
          description: Draw only these variables and their neighbours.
          items:
            type: string
        depth:
          type: integer
          minimum: 0
          maximum: 1000000
          description: How many arcs from `focus` to go, either way. 1 by default.
        evidence:
          type:
          - object
          - 'null'
          description: 'What was observed: a state or a number, a list for one of several, or null.'
          additionalProperties:
            anyOf:
            - type:
              - string
              - number
              - boolean
            - type: array
              items:
                type:
                - string
                - number
                - boolean
              minItems: 1
            - type: 'null'
        likelihood:
          type:
          - object
          - 'null'
          description: Weights that multiply the belief in a variable, one for each of its states.
          additionalProperties:
            type: object
            additionalProperties:
              type: number
              minimum: 0
        given:
          description: What is known to hold. A proposition, such as `Alarm and not (Burglary or Season in {winter,
            spring})`. Or an object like `evidence`.
          anyOf:
          - type: string
          - type: object
            additionalProperties:
              anyOf:
              - type:
                - string
                - number
                - boolean
              - type: array
                items:
                  type:
                  - string
                  - number
                  - boolean
                minItems: 1
              - type: 'null'
          - type: 'null'
        do:
          type:
          - object
          - 'null'
          description: 'Interventions: each variable is cut from its parents and set.'
          additionalProperties:
            anyOf:
            - type:
              - string
              - number
              - boolean
            - type: 'null'
      additionalProperties: false
    Health:
      type: object
      properties:
        status:
          type: string
      required:
      - status
      additionalProperties: false
    InferenceServer:
      type: object
      properties:
        name:
          type: string
        version:
          type: string
        extensions:
          type: array
          items:
            type: string
      required:
      - extensions
      - name
      - version
      additionalProperties: false
    InferenceError:
      type: object
      properties:
        error:
          type: string
          description: The problem's code, a colon, its detail.
      required:
      - error
      additionalProperties: false
    ServerHealth:
      type: object
      properties:
        live:
          type: boolean
        ready:
          type: boolean
      required:
      - live
      additionalProperties: false
    TensorMetadata:
      type: object
      properties:
        name:
          type: string
        datatype:
          type: string
        shape:
          type: array
          items:
            type: integer
        parameters:
          type: object
          description: '`states`: the states'' names in order, as a JSON list in a string.'
          additionalProperties:
            type:
            - string
            - number
            - boolean
      required:
      - datatype
      - name
      - shape
      additionalProperties: false
    InferenceModel:
      type: object
      properties:
        name:
          type: string
        versions:
          type: array
          items:
            type: string
        platform:
          type: string
        inputs:
          type: array
          items:
            $ref: '#/components/schemas/TensorMetadata'
        outputs:
          type: array
          items:
            $ref: '#/components/schemas/TensorMetadata'
      required:
      - inputs
      - name
      - outputs
      - platform
      - versions
      additionalProperties: false
    ModelReady:
      type: object
      properties:
        name:
          type: string
        ready:
          type: boolean
      required:
      - name
      - ready
      additionalProperties: false
    InputTensor:
      type: object
      properties:
        name:
          type: string
          description: A variable.
        shape:
          type: array
          maxItems: 8
          description: '`[cases]` or `[cases, 1]`.'
          items:
            type: integer
            minimum: 0
        datatype:
          type: string
          enum:
          - BYTES
          - BOOL
          - UINT8
          - UINT16
          - UINT32
          - UINT64
          - INT8
          - INT16
          - INT32
          - INT64
          - FP16
          - FP32
          - FP64
        parameters:
          type: object
          description: '`binary_data_size`, in place of `data`.'
          additionalProperties:
            type:
            - string
            - number
            - boolean
        data:
          type: array
          items: {}
          description: A value for each case. An empty string is unobserved.
      required:
      - datatype
      - name
      - shape
      additionalProperties: false
    RequestedOutput:
      type: object
      properties:
        name:
          type: string
          description: A variable.
        parameters:
          type: object
          description: '`binary_data`.'
          additionalProperties:
            type:
            - string
            - number
            - boolean
      required:
      - name
      additionalProperties: false
    InferenceRequest:
      type: object
      properties:
        id:
          type: string
        model_name:
          type: string
        model_version:
          type: string
        parameters:
          type: object
          description: '`given`, a proposition that holds in every case; `binary_data_output`.'
          additionalProperties:
            type:
            - string
            - number
            - boolean
        inputs:
          type: array
          items:
            $ref: '#/components/schemas/InputTensor'
        outputs:
          type: array
          description: By default every variable, or a classifier's target.
          items:
            $ref: '#/components/schemas/RequestedOutput'
      required:
      - inputs
      additionalProperties: false
    OutputTensor:
      type: object
      properties:
        name:
          type: string
        datatype:
          type: string
        shape:
          type: array
          items:
            type: integer
        parameters:
          type: object
          description: '`states`: the states'' names in order, as a JSON list in a string.'
          additionalProperties:
            type:
            - string
            - number
            - boolean
        data:
          type: array
          description: Cases × states, a case at a time.
          items:
            type: number
      required:
      - datatype
      - name
      - shape
      additionalProperties: false
    InferenceResponse:
      type: object
      properties:
        model_name:
          type: string
        model_version:
          type: string
        id:
          type: string
        parameters:
          type: object
          description: '`digest`, and `warnings` if there are any.'
          additionalProperties:
            type:
            - string
            - number
            - boolean
        outputs:
          type: array
          items:
            $ref: '#/components/schemas/OutputTensor'
      required:
      - id
      - model_name
      - model_version
      - outputs
      additionalProperties: false
    Version:
      type: object
      properties:
        name:
          type: string
        version:
          type: integer
        digest:
          type: string
          description: SHA-256 of what the version means.
        kind:
          type: string
          enum:
          - network
          - joint
          - naive_bayes
        created_at:
          type: string
          format: date-time
        aliases:
          type: array
          items:
            type: string
      required:
      - aliases
      - created_at
      - digest
      - kind
      - name
      - version
      additionalProperties: false
    ModelPage:
      type: object
      properties:
        next:
          type:
          - string
          - 'null'
          description: The URL of the next page, if there is one.
        models:
          type: array
          items:
            $ref: '#/components/schemas/Version'
      required:
      - models
      - next
      additionalProperties: false
    TableRow:
      type: object
      properties:
        given:
          type: object
          description: A state for each parent.
          additionalProperties:
            type:
            - string
            - number
            - boolean
        probabilities:
          type: object
          description: One state left out takes the remainder.
          additionalProperties:
            type: number
      additionalProperties: false
    NoisyOrGate:
      type: object
      properties:
        leak:
          type: number
          description: The chance of being on when no cause is. By default 0.
        causes:
          type: object
          description: For each parent, the chance that it alone turns the variable on.
          additionalProperties:
            type: number
      additionalProperties: false
    NoisyMaxGate:
      type: object
      properties:
        absent:
          description: The weakest state, first or last. It takes each remainder.
          type:
          - string
          - number
          - boolean
        leak:
          type: object
          description: The chance of each state when no cause acts.
          additionalProperties:
            type: number
        causes:
          type: object
          description: By parent, then by its state. A parent state left out has no effect.
          additionalProperties:
            type: object
            additionalProperties:
              type: object
              description: The chance of drawing each state.
              additionalProperties:
                type: number
      required:
      - absent
      additionalProperties: false
    TransitionDocument:
      type: object
      properties:
        parents:
          type:
          - array
          - 'null'
          description: In its own slice. By default those of slice 0, less any that are `first`.
          items:
            type: string
        table:
          type:
          - array
          - 'null'
          description: A row for each combination of parent states, last fastest.
          items:
            type:
            - number
            - array
            items: {}
        rows:
          type:
          - array
          - 'null'
          items:
            $ref: '#/components/schemas/TableRow'
        outcomes:
          type:
          - array
          - 'null'
          description: The certain state for each row of the table, or null for one that cannot occur.
          items:
            type:
            - string
            - number
            - boolean
            - 'null'
        formula:
          type:
          - string
          - 'null'
          description: A proposition; the variable is true just when it holds.
        noisy_or:
          anyOf:
          - $ref: '#/components/schemas/NoisyOrGate'
          - type: 'null'
        noisy_max:
          anyOf:
          - $ref: '#/components/schemas/NoisyMaxGate'
          - type: 'null'
        decision:
          type:
          - boolean
          - 'null'
          description: It is chosen, knowing its parents and all that earlier decisions knew.
        previous:
          type:
          - array
          - 'null'
          description: Its parents in the slice before, which come after the others.
          items:
            type: string
      additionalProperties: false
    NodeDocument:
      type: object
      properties:
        name:
          type: string
        states:
          type:
          - array
          - 'null'
          description: By default, true and false.
          items:
            type:
            - string
            - number
            - boolean
        title:
          type:
          - string
          - 'null'
        description:
          type:
          - string
          - 'null'
        position:
          type:
          - array
          - 'null'
          minItems: 2
          maxItems: 2
          description: x and y in a drawing, y downwards.
          items:
            type: number
        intervals:
          type:
          - array
          - 'null'
          description: 'The states'' bounds: one more than the states, null for an open end.'
          items:
            type:
            - number
            - 'null'
        values:
          type:
          - array
          - 'null'
          description: A number for each state.
          items:
            type: number
        role:
          type:
          - string
          - 'null'
          enum:
          - target
          - observation
          - null
          description: What `next-observation` asks about, or may ask for.
        cost:
          type:
          - number
          - 'null'
          description: Of observing it.
        case_matters:
          type:
          - boolean
          - 'null'
          description: A value must match a state's letter case, as after `case=keep`.
        parents:
          type:
          - array
          - 'null'
          items:
            type: string
        table:
          type:
          - array
          - 'null'
          description: A row for each combination of parent states, last fastest.
          items:
            type:
            - number
            - array
            items: {}
        rows:
          type:
          - array
          - 'null'
          items:
            $ref: '#/components/schemas/TableRow'
        outcomes:
          type:
          - array
          - 'null'
          description: The certain state for each row of the table, or null for one that cannot occur.
          items:
            type:
            - string
            - number
            - boolean
            - 'null'
        formula:
          type:
          - string
          - 'null'
          description: A proposition; the variable is true just when it holds.
        noisy_or:
          anyOf:
          - $ref: '#/components/schemas/NoisyOrGate'
          - type: 'null'
        noisy_max:
          anyOf:
          - $ref: '#/components/schemas/NoisyMaxGate'
          - type: 'null'
        decision:
          type:
          - boolean
          - 'null'
          description: It is chosen, knowing its parents and all that earlier decisions knew.
        time:
          type:
          - string
          - 'null'
          enum:
          - static
          - first
          - last
          - null
          description: '`static` is one for all slices, `first` feeds slice 0, and `last` reads the last slice.
            By default it repeats in each.'
        transition:
          description: What holds from slice 1 on. It makes the network temporal.
          anyOf:
          - $ref: '#/components/schemas/TransitionDocument'
          - type: 'null'
      required:
      - name
      additionalProperties: false
    UtilityRow:
      type: object
      properties:
        given:
          type: object
          description: A state for each parent.
          additionalProperties:
            type:
            - string
            - number
            - boolean
        value:
          type: number
          description: The payoff.
      required:
      - value
      additionalProperties: false
    UtilityTransitionDocument:
      type: object
      properties:
        parents:
          type:
          - array
          - 'null'
          description: In its own slice. By default those of slice 0, less any that are `first`.
          items:
            type: string
        table:
          type:
          - array
          - 'null'
          description: A payoff for each combination of parent states, last fastest.
          items:
            type:
            - number
            - array
            items: {}
        rows:
          type:
          - array
          - 'null'
          items:
            $ref: '#/components/schemas/UtilityRow'
        previous:
          type:
          - array
          - 'null'
          description: Its parents in the slice before, which come after the others.
          items:
            type: string
      additionalProperties: false
    UtilityDocument:
      type: object
      properties:
        title:
          type:
          - string
          - 'null'
        description:
          type:
          - string
          - 'null'
        parents:
          type:
          - array
          - 'null'
          items:
            type: string
        table:
          type:
          - array
          - 'null'
          description: A payoff for each combination of parent states, last fastest.
          items:
            type:
            - number
            - array
            items: {}
        rows:
          type:
          - array
          - 'null'
          items:
            $ref: '#/components/schemas/UtilityRow'
        name:
          type: string
        time:
          type:
          - string
          - 'null'
          enum:
          - static
          - first
          - last
          - null
          description: '`static` is one for all slices, `first` feeds slice 0, and `last` reads the last slice.
            By default it repeats in each.'
        transition:
          description: What holds from slice 1 on. It makes the network temporal.
          anyOf:
          - $ref: '#/components/schemas/UtilityTransitionDocument'
          - type: 'null'
        weight:
          type:
          - number
          - 'null'
          description: What it is multiplied by in the sum. By default 1.
        position:
          type:
          - array
          - 'null'
          minItems: 2
          maxItems: 2
          items:
            type: number
      required:
      - name
      additionalProperties: false
    NetworkDocument:
      type: object
      properties:
        title:
          type:
          - string
          - 'null'
        description:
          type:
          - string
          - 'null'
        normalize:
          type:
          - boolean
          - 'null'
          description: The numbers are weights, to be rescaled.
        kind:
          type: string
          enum:
          - network
        slices:
          type:
          - integer
          - 'null'
          minimum: 1
          maximum: 9007199254740992
          description: How many slices of a temporal network the other queries see. By default 2.
        variables:
          type: array
          items:
            $ref: '#/components/schemas/NodeDocument'
        utilities:
          type:
          - array
          - 'null'
          items:
            $ref: '#/components/schemas/UtilityDocument'
        structure_only:
          type:
          - boolean
          - 'null'
          description: Tables may be left out, to be fitted later.
      required:
      - kind
      - variables
      additionalProperties: false
    VariableDocument:
      type: object
      properties:
        name:
          type: string
        states:
          type:
          - array
          - 'null'
          description: By default, true and false.
          items:
            type:
            - string
            - number
            - boolean
        title:
          type:
          - string
          - 'null'
        description:
          type:
          - string
          - 'null'
        position:
          type:
          - array
          - 'null'
          minItems: 2
          maxItems: 2
          description: x and y in a drawing, y downwards.
          items:
            type: number
        intervals:
          type:
          - array
          - 'null'
          description: 'The states'' bounds: one more than the states, null for an open end.'
          items:
            type:
            - number
            - 'null'
        values:
          type:
          - array
          - 'null'
          description: A number for each state.
          items:
            type: number
        role:
          type:
          - string
          - 'null'
          enum:
          - target
          - observation
          - null
          description: What `next-observation` asks about, or may ask for.
        cost:
          type:
          - number
          - 'null'
          description: Of observing it.
        case_matters:
          type:
          - boolean
          - 'null'
          description: A value must match a state's letter case, as after `case=keep`.
      required:
      - name
      additionalProperties: false
    JointRow:
      type: object
      properties:
        assignment:
          type: object
          additionalProperties:
            type:
            - string
            - number
            - boolean
        probability:
          type: number
      required:
      - assignment
      - probability
      additionalProperties: false
    JointDocument:
      type: object
      properties:
        title:
          type:
          - string
          - 'null'
        description:
          type:
          - string
          - 'null'
        normalize:
          type:
          - boolean
          - 'null'
          description: The numbers are weights, to be rescaled.
        kind:
          type: string
          enum:
          - joint
        variables:
          type: array
          items:
            $ref: '#/components/schemas/VariableDocument'
        table:
          type:
          - array
          - 'null'
          description: Every cell, last variable fastest.
          items:
            type:
            - number
            - array
            items: {}
        rows:
          type:
          - array
          - 'null'
          description: A row left out is 0.
          items:
            $ref: '#/components/schemas/JointRow'
      required:
      - kind
      - variables
      additionalProperties: false
    LinkDocument:
      type: object
      properties:
        parent:
          type:
          - string
          - 'null'
          description: The attribute that it depends on, beside the class.
        weights:
          type:
          - array
          - 'null'
          minItems: 2
          maxItems: 2
          description: 'For `auto`: the powers of the attribute''s counts alone, and of those with its parent.'
          items:
            type: number
            minimum: 0.0
            maximum: 1000000.0
        shifts:
          description: 'For `auto`: added to the logs, by class and state.'
          type:
          - object
          - 'null'
      additionalProperties: false
    AttributeDocument:
      type: object
      properties:
        type:
          type:
          - string
          - 'null'
          enum:
          - categorical
          - numeric
          - text
          - ignored
          - ignore
          - null
          description: Inferred from the values if it is left out.
        states:
          type:
          - array
          - 'null'
          items:
            type:
            - string
            - number
            - boolean
        prior:
          description: The m-estimate's p, by state or in the order of `states`. By default uniform.
          type:
          - object
          - array
          - 'null'
          items: {}
        bins:
          type:
          - array
          - 'null'
          description: Where to cut a numeric column, in place of a Gaussian.
          items:
            type: number
        words:
          type:
          - string
          - 'null'
          enum:
          - unicode
          - simple
          - null
          description: How a text is split. `simple` is for the exports of versions that use it.
        inferred:
          type:
          - boolean
          - 'null'
          description: Appends check that the type still fits, and `retrain` chooses bins afresh.
      additionalProperties: false
    ClassifierDocument:
      type: object
      properties:
        title:
          type:
          - string
          - 'null'
        description:
          type:
          - string
          - 'null'
        target:
          type:
          - string
          - 'null'
          description: The column to predict.
        structure:
          type:
          - string
          - 'null'
          enum:
          - naive
          - tan
          - auto
          - null
          description: '`naive` by default. `tan` links the attributes in a tree. `auto` also tunes the tables to
            predict the target.'
        tree:
          type:
          - object
          - 'null'
          description: By attribute, what `tan` or `auto` would otherwise choose. Exports have it.
          additionalProperties:
            $ref: '#/components/schemas/LinkDocument'
        m:
          type:
          - number
          - 'null'
          description: The weight of the prior, in rows. By default the number of states.
        case:
          type:
          - string
          - 'null'
          enum:
          - fold
          - keep
          - null
          description: Whether values that differ only in letter case are one state.
        numeric:
          type:
          - array
          - 'null'
          description: Columns to learn as Gaussian.
          items:
            type: string
        categorical:
          type:
          - array
          - 'null'
          description: Columns to learn as states.
          items:
            type: string
        text:
          type:
          - array
          - 'null'
          description: Columns to learn as bags of words.
          items:
            type: string
        ignore:
          type:
          - array
          - 'null'
          description: Columns to store without learning from them.
          items:
            type: string
        weight:
          type:
          - string
          - 'null'
          description: A column that says how many rows each one stands for, whole or not.
        class_prior:
          description: 'In place of the classes'' frequencies: `uniform`, or probabilities by class. As a parameter,
            JSON or `yes:0.1,no:0.9`.'
          type:
          - object
          - string
          - 'null'
        attributes:
          type:
          - object
          - 'null'
          additionalProperties:
            $ref: '#/components/schemas/AttributeDocument'
        kind:
          type: string
          enum:
          - naive_bayes
        columns:
          type:
          - array
          - 'null'
          description: Every column, in order. By default, the order of the rows' keys.
          items:
            type: string
        question_marks_are_values:
          type:
          - boolean
          - 'null'
          description: No `?` in the rows is missing, even where no state `?` is declared.
        rows:
          type: array
          items:
            type: object
            additionalProperties:
              type:
              - string
              - number
              - boolean
              - 'null'
      required:
      - kind
      - rows
      additionalProperties: false
    LearnedNetworkDocument:
      type: object
      properties:
        title:
          type:
          - string
          - 'null'
        description:
          type:
          - string
          - 'null'
        score:
          type:
          - string
          - 'null'
          enum:
          - bic
          - bdeu
          - null
          description: What the search for a network's arcs raises. `bic` by default.
        max_parents:
          type:
          - integer
          - 'null'
          minimum: 0
          maximum: 2147483648
          description: The most parents that a learned network's variable may have.
        seed:
          type:
          - integer
          - 'null'
          minimum: 0
          maximum: 9223372036854775807
          description: For the search's random moves. 0 by default.
        require:
          type:
          - array
          - 'null'
          description: Arcs that a learned network must have, each as `[from, to]`.
          items:
            type: array
            items:
              type: string
        forbid:
          type:
          - array
          - 'null'
          description: Arcs that it must not have.
          items:
            type: array
            items:
              type: string
        tiers:
          type:
          - array
          - 'null'
          description: Lists of columns, earliest first. No arc goes from a later tier to an earlier one.
          items:
            type: array
            items:
              type: string
        bins:
          description: By column, how many bins its numbers get, or their bounds. Or one count for all columns.
          type:
          - object
          - integer
          - 'null'
        numeric:
          type:
          - array
          - 'null'
          description: Columns to cut into bins.
          items:
            type: string
        categorical:
          type:
          - array
          - 'null'
          description: Columns to learn as states.
          items:
            type: string
        ignore:
          type:
          - array
          - 'null'
          description: Columns to store without learning from them.
          items:
            type: string
        case:
          type:
          - string
          - 'null'
          enum:
          - fold
          - keep
          - null
          description: Whether values that differ only in letter case are one state.
        weight:
          type:
          - string
          - 'null'
          description: A column that says how many rows each one stands for, whole or not.
        kind:
          type: string
          enum:
          - network
        columns:
          type:
          - array
          - 'null'
          description: Every column, in order. By default, the order of the rows' keys.
          items:
            type: string
        rows:
          type: array
          items:
            type: object
            additionalProperties:
              type:
              - string
              - number
              - boolean
              - 'null'
      required:
      - kind
      - rows
      additionalProperties: false
    NodeEdit:
      type: object
      properties:
        name:
          type: string
          description: The same as its key. It confirms that a new variable is meant.
        states:
          type:
          - array
          - 'null'
          description: By default, true and false.
          items:
            type:
            - string
            - number
            - boolean
        title:
          type:
          - string
          - 'null'
        description:
          type:
          - string
          - 'null'
        position:
          type:
          - array
          - 'null'
          minItems: 2
          maxItems: 2
          description: x and y in a drawing, y downwards.
          items:
            type: number
        intervals:
          type:
          - array
          - 'null'
          description: 'The states'' bounds: one more than the states, null for an open end.'
          items:
            type:
            - number
            - 'null'
        values:
          type:
          - array
          - 'null'
          description: A number for each state.
          items:
            type: number
        role:
          type:
          - string
          - 'null'
          enum:
          - target
          - observation
          - null
          description: What `next-observation` asks about, or may ask for.
        cost:
          type:
          - number
          - 'null'
          description: Of observing it.
        case_matters:
          type:
          - boolean
          - 'null'
          description: A value must match a state's letter case, as after `case=keep`.
        parents:
          type:
          - array
          - 'null'
          items:
            type: string
        table:
          type:
          - array
          - 'null'
          description: A row for each combination of parent states, last fastest.
          items:
            type:
            - number
            - array
            items: {}
        rows:
          type:
          - array
          - 'null'
          items:
            $ref: '#/components/schemas/TableRow'
        outcomes:
          type:
          - array
          - 'null'
          description: The certain state for each row of the table, or null for one that cannot occur.
          items:
            type:
            - string
            - number
            - boolean
            - 'null'
        formula:
          type:
          - string
          - 'null'
          description: A proposition; the variable is true just when it holds.
        noisy_or:
          anyOf:
          - $ref: '#/components/schemas/NoisyOrGate'
          - type: 'null'
        noisy_max:
          anyOf:
          - $ref: '#/components/schemas/NoisyMaxGate'
          - type: 'null'
        decision:
          type:
          - boolean
          - 'null'
          description: It is chosen, knowing its parents and all that earlier decisions knew.
        time:
          type:
          - string
          - 'null'
          enum:
          - static
          - first
          - last
          - null
          description: '`static` is one for all slices, `first` feeds slice 0, and `last` reads the last slice.
            By default it repeats in each.'
        transition:
          description: What holds from slice 1 on. It makes the network temporal.
          anyOf:
          - $ref: '#/components/schemas/TransitionDocument'
          - type: 'null'
      additionalProperties: false
    UtilityEdit:
      type: object
      properties:
        title:
          type:
          - string
          - 'null'
        description:
          type:
          - string
          - 'null'
        parents:
          type:
          - array
          - 'null'
          items:
            type: string
        table:
          type:
          - array
          - 'null'
          description: A payoff for each combination of parent states, last fastest.
          items:
            type:
            - number
            - array
            items: {}
        rows:
          type:
          - array
          - 'null'
          items:
            $ref: '#/components/schemas/UtilityRow'
        name:
          type: string
          description: The same as its key. It confirms that a new utility is meant.
        time:
          type:
          - string
          - 'null'
          enum:
          - static
          - first
          - last
          - null
          description: '`static` is one for all slices, `first` feeds slice 0, and `last` reads the last slice.
            By default it repeats in each.'
        transition:
          description: What holds from slice 1 on. It makes the network temporal.
          anyOf:
          - $ref: '#/components/schemas/UtilityTransitionDocument'
          - type: 'null'
        weight:
          type:
          - number
          - 'null'
          description: What it is multiplied by in the sum. By default 1.
        position:
          type:
          - array
          - 'null'
          minItems: 2
          maxItems: 2
          items:
            type: number
      additionalProperties: false
    NetworkEdit:
      type: object
      properties:
        title:
          type:
          - string
          - 'null'
        description:
          type:
          - string
          - 'null'
        normalize:
          type:
          - boolean
          - 'null'
          description: The numbers are weights, to be rescaled.
        slices:
          type:
          - integer
          - 'null'
          minimum: 1
          maximum: 9007199254740992
          description: How many slices of a temporal network the other queries see. By default 2.
        variables:
          type: object
          description: 'By name: the fields to replace, a new variable, or null to remove one.'
          additionalProperties:
            anyOf:
            - $ref: '#/components/schemas/NodeEdit'
            - type: 'null'
        utilities:
          type: object
          description: 'By name: the fields to replace, a new utility, or null to remove one.'
          additionalProperties:
            anyOf:
            - $ref: '#/components/schemas/UtilityEdit'
            - type: 'null'
        structure_only:
          type:
          - boolean
          - 'null'
          description: Tables may be left out. By default, only if the base lacks some.
      additionalProperties: false
    EditedModel:
      type: object
      properties:
        name:
          type: string
        version:
          type: integer
        digest:
          type: string
          description: SHA-256 of what the version means.
        kind:
          type: string
          enum:
          - network
          - joint
          - naive_bayes
        created_at:
          type: string
          format: date-time
        aliases:
          type: array
          items:
            type: string
        title:
          type: string
        description:
          type: string
        structure_only:
          type: boolean
          description: Whether a network is yet to be fitted.
        slices:
          type: integer
          description: Only a temporal network has these.
        target:
          type: string
          description: What a classifier predicts.
        structure:
          type: string
          description: 'A classifier''s: naive, tan or auto.'
        weight:
          type: string
          description: The column of the stored rows' weights.
        fit:
          description: For a network that keeps its rows.
          $ref: '#/components/schemas/FitSummary'
        class_prior:
          description: If one was set.
          type:
          - object
          - string
        parameters:
          type: integer
          description: How many numbers are free.
        log10_joint_size:
          type: number
        variables:
          type: array
          items:
            $ref: '#/components/schemas/VariableSummary'
        utilities:
          type: array
          items:
            $ref: '#/components/schemas/UtilitySummary'
        warnings:
          type: array
          items:
            type: string
        added:
          type: array
          description: Variables and utilities.
          items:
            type: string
        removed:
          type: array
          items:
            type: string
      required:
      - added
      - aliases
      - created_at
      - digest
      - kind
      - log10_joint_size
      - name
      - parameters
      - removed
      - variables
      - version
      - warnings
      additionalProperties: false
    ModelSummary:
      type: object
      properties:
        name:
          type: string
        version:
          type: integer
        digest:
          type: string
          description: SHA-256 of what the version means.
        kind:
          type: string
          enum:
          - network
          - joint
          - naive_bayes
        created_at:
          type: string
          format: date-time
        aliases:
          type: array
          items:
            type: string
        title:
          type: string
        description:
          type: string
        structure_only:
          type: boolean
          description: Whether a network is yet to be fitted.
        slices:
          type: integer
          description: Only a temporal network has these.
        target:
          type: string
          description: What a classifier predicts.
        structure:
          type: string
          description: 'A classifier''s: naive, tan or auto.'
        weight:
          type: string
          description: The column of the stored rows' weights.
        fit:
          description: For a network that keeps its rows.
          $ref: '#/components/schemas/FitSummary'
        class_prior:
          description: If one was set.
          type:
          - object
          - string
        parameters:
          type: integer
          description: How many numbers are free.
        log10_joint_size:
          type: number
        variables:
          type: array
          items:
            $ref: '#/components/schemas/VariableSummary'
        utilities:
          type: array
          items:
            $ref: '#/components/schemas/UtilitySummary'
      required:
      - aliases
      - created_at
      - digest
      - kind
      - log10_joint_size
      - name
      - parameters
      - variables
      - version
      additionalProperties: false
    VersionPage:
      type: object
      properties:
        next:
          type:
          - string
          - 'null'
          description: The URL of the next page, if there is one.
        versions:
          type: array
          items:
            $ref: '#/components/schemas/Version'
      required:
      - next
      - versions
      additionalProperties: false
    PosteriorRequest:
      type: object
      properties:
        method:
          type: string
          enum:
          - exact
          - auto
          - sampling
          description: '`sampling` asks for an estimate with standard errors, and `auto` for one only if an exact
            answer is past the limits.'
        seconds:
          type: number
          minimum: 0.0
          description: An estimate stops after this long.
        tolerance:
          type: number
          minimum: 0.0
          description: An estimate stops once every standard error is under this.
        count:
          type: integer
          minimum: 1
          maximum: 9223372036854775807
          description: An estimate stops after this many samples.
        seed:
          type: integer
          minimum: 0
          maximum: 9223372036854775807
          description: Makes an estimate repeatable, unless the clock stops it.
        slices:
          type: integer
          minimum: 1
          maximum: 9223372036854775807
          description: How many slices of a temporal network to unroll. By default, the model's `slices`.
        evidence:
          type:
          - object
          - 'null'
          description: 'What was observed: a state or a number, a list for one of several, or null.'
          additionalProperties:
            anyOf:
            - type:
              - string
              - number
              - boolean
            - type: array
              items:
                type:
                - string
                - number
                - boolean
              minItems: 1
            - type: 'null'
        likelihood:
          type:
          - object
          - 'null'
          description: Weights that multiply the belief in a variable, one for each of its states.
          additionalProperties:
            type: object
            additionalProperties:
              type: number
              minimum: 0
        given:
          description: What is known to hold. A proposition, such as `Alarm and not (Burglary or Season in {winter,
            spring})`. Or an object like `evidence`.
          anyOf:
          - type: string
          - type: object
            additionalProperties:
              anyOf:
              - type:
                - string
                - number
                - boolean
              - type: array
                items:
                  type:
                  - string
                  - number
                  - boolean
                minItems: 1
              - type: 'null'
          - type: 'null'
        do:
          type:
          - object
          - 'null'
          description: 'Interventions: each variable is cut from its parents and set.'
          additionalProperties:
            anyOf:
            - type:
              - string
              - number
              - boolean
            - type: 'null'
        steps:
          type: boolean
          description: Show the working.
        cases:
          type: array
          items:
            type: object
            additionalProperties: true
          description: Conditions for each of many cases. Those at the top level apply to all of them.
        targets:
          type:
          - array
          - 'null'
          description: All variables by default.
          items:
            type: string
        moments:
          type: boolean
          description: Add the mean and sd of each target that has numbers.
      additionalProperties: false
    Moments:
      type: object
      properties:
        mean:
          type:
          - number
          - 'null'
          description: Null while an open-ended interval is possible.
        sd:
          type:
          - number
          - 'null'
          description: The standard deviation, null when the mean is.
        mean_standard_error:
          type:
          - number
          - 'null'
          description: 'Of an estimate: an upper bound.'
        sd_standard_error:
          type:
          - number
          - 'null'
          description: 'Of an estimate: an upper bound.'
      required:
      - mean
      - sd
      additionalProperties: false
    PosteriorSteps:
      type: object
      properties:
        unnormalized:
          type: object
          additionalProperties:
            type: object
            additionalProperties:
              type:
              - number
              - 'null'
        alpha:
          type:
          - number
          - 'null'
          description: What they are multiplied by; null if too large to write.
        log_alpha:
          type: number
      required:
      - alpha
      - log_alpha
      - unnormalized
      additionalProperties: false
    PosteriorCase:
      type: object
      properties:
        error:
          description: The problem with this case, in place of its answer.
          $ref: '#/components/schemas/Problem'
        warnings:
          type: array
          description: What was left out or adjusted.
          items:
            type: string
        method:
          type: string
          enum:
          - exact
          - sampling
        count:
          type: integer
        seed:
          type: integer
        effective_sample_size:
          type: number
        posteriors:
          type: object
          additionalProperties:
            type: object
            additionalProperties:
              type: number
        moments:
          type: object
          additionalProperties:
            $ref: '#/components/schemas/Moments'
        evidence_probability:
          type:
          - number
          - 'null'
          description: Null with weights or densities.
        log_evidence_probability:
          type:
          - number
          - 'null'
          description: The natural log; finite even where the probability rounds to 0. Null if an estimate cannot
            tell.
        log_evidence_standard_error:
          type:
          - number
          - 'null'
        standard_errors:
          type: object
          additionalProperties:
            type: object
            additionalProperties:
              type: number
        steps:
          $ref: '#/components/schemas/PosteriorSteps'
      additionalProperties: false
    PosteriorAnswer:
      type: object
      properties:
        warnings:
          type: array
          description: What was left out or adjusted.
          items:
            type: string
        method:
          type: string
          enum:
          - exact
          - sampling
        count:
          type: integer
        seed:
          type: integer
        effective_sample_size:
          type: number
        posteriors:
          type: object
          additionalProperties:
            type: object
            additionalProperties:
              type: number
        moments:
          type: object
          additionalProperties:
            $ref: '#/components/schemas/Moments'
        evidence_probability:
          type:
          - number
          - 'null'
          description: Null with weights or densities.
        log_evidence_probability:
          type:
          - number
          - 'null'
          description: The natural log; finite even where the probability rounds to 0. Null if an estimate cannot
            tell.
        log_evidence_standard_error:
          type:
          - number
          - 'null'
        standard_errors:
          type: object
          additionalProperties:
            type: object
            additionalProperties:
              type: number
        steps:
          $ref: '#/components/schemas/PosteriorSteps'
        model:
          $ref: '#/components/schemas/ModelStamp'
        results:
          type: array
          items:
            $ref: '#/components/schemas/PosteriorCase'
      required:
      - model
      additionalProperties: false
    ProbabilityRequest:
      type: object
      properties:
        method:
          type: string
          enum:
          - exact
          - auto
          - sampling
          description: '`sampling` asks for an estimate with standard errors, and `auto` for one only if an exact
            answer is past the limits.'
        seconds:
          type: number
          minimum: 0.0
          description: An estimate stops after this long.
        tolerance:
          type: number
          minimum: 0.0
          description: An estimate stops once every standard error is under this.
        count:
          type: integer
          minimum: 1
          maximum: 9223372036854775807
          description: An estimate stops after this many samples.
        seed:
          type: integer
          minimum: 0
          maximum: 9223372036854775807
          description: Makes an estimate repeatable, unless the clock stops it.
        slices:
          type: integer
          minimum: 1
          maximum: 9223372036854775807
          description: How many slices of a temporal network to unroll. By default, the model's `slices`.
        evidence:
          type:
          - object
          - 'null'
          description: 'What was observed: a state or a number, a list for one of several, or null.'
          additionalProperties:
            anyOf:
            - type:
              - string
              - number
              - boolean
            - type: array
              items:
                type:
                - string
                - number
                - boolean
              minItems: 1
            - type: 'null'
        likelihood:
          type:
          - object
          - 'null'
          description: Weights that multiply the belief in a variable, one for each of its states.
          additionalProperties:
            type: object
            additionalProperties:
              type: number
              minimum: 0
        given:
          description: What is known to hold. A proposition, such as `Alarm and not (Burglary or Season in {winter,
            spring})`. Or an object like `evidence`.
          anyOf:
          - type: string
          - type: object
            additionalProperties:
              anyOf:
              - type:
                - string
                - number
                - boolean
              - type: array
                items:
                  type:
                  - string
                  - number
                  - boolean
                minItems: 1
              - type: 'null'
          - type: 'null'
        do:
          type:
          - object
          - 'null'
          description: 'Interventions: each variable is cut from its parents and set.'
          additionalProperties:
            anyOf:
            - type:
              - string
              - number
              - boolean
            - type: 'null'
        steps:
          type: boolean
          description: Show the working.
        cases:
          type: array
          items:
            type: object
            additionalProperties: true
          description: Conditions for each of many cases. Those at the top level apply to all of them.
        event:
          description: What is asked about. A proposition, such as `Alarm and not (Burglary or Season in {winter,
            spring})`. Or an object like `evidence`.
          anyOf:
          - type: string
          - type: object
            additionalProperties:
              anyOf:
              - type:
                - string
                - number
                - boolean
              - type: array
                items:
                  type:
                  - string
                  - number
                  - boolean
                minItems: 1
              - type: 'null'
      required:
      - event
      additionalProperties: false
    Factor:
      type: object
      properties:
        variable:
          type: string
        state:
          type: string
        given:
          type: object
          additionalProperties:
            type: string
        probability:
          type: number
      required:
      - given
      - probability
      - state
      - variable
      additionalProperties: false
    AtomicEvent:
      type: object
      properties:
        assignment:
          type: object
          additionalProperties:
            type: string
        factors:
          type: array
          items:
            $ref: '#/components/schemas/Factor'
        weight:
          type:
          - number
          - 'null'
          description: The product of the likelihoods, if any.
        probability:
          type:
          - number
          - 'null'
      required:
      - assignment
      - factors
      - probability
      additionalProperties: false
    Sum:
      type: object
      properties:
        terms:
          type: array
          items:
            $ref: '#/components/schemas/AtomicEvent'
        complete:
          type: boolean
          description: False if only the largest are listed.
        sum:
          type:
          - number
          - 'null'
      required:
      - complete
      - sum
      - terms
      additionalProperties: false
    ProbabilitySteps:
      type: object
      properties:
        variables:
          type: array
          items:
            type: string
        numerator:
          $ref: '#/components/schemas/Sum'
        denominator:
          $ref: '#/components/schemas/Sum'
      required:
      - denominator
      - numerator
      - variables
      additionalProperties: false
    ProbabilityCase:
      type: object
      properties:
        error:
          description: The problem with this case, in place of its answer.
          $ref: '#/components/schemas/Problem'
        warnings:
          type: array
          description: What was left out or adjusted.
          items:
            type: string
        method:
          type: string
          enum:
          - exact
          - sampling
        count:
          type: integer
        seed:
          type: integer
        effective_sample_size:
          type: number
        probability:
          type: number
        log_probability:
          type:
          - number
          - 'null'
          description: Null for an impossible event.
        standard_error:
          type: number
        steps:
          $ref: '#/components/schemas/ProbabilitySteps'
      additionalProperties: false
    ProbabilityAnswer:
      type: object
      properties:
        warnings:
          type: array
          description: What was left out or adjusted.
          items:
            type: string
        method:
          type: string
          enum:
          - exact
          - sampling
        count:
          type: integer
        seed:
          type: integer
        effective_sample_size:
          type: number
        probability:
          type: number
        log_probability:
          type:
          - number
          - 'null'
          description: Null for an impossible event.
        standard_error:
          type: number
        steps:
          $ref: '#/components/schemas/ProbabilitySteps'
        model:
          $ref: '#/components/schemas/ModelStamp'
        results:
          type: array
          items:
            $ref: '#/components/schemas/ProbabilityCase'
      required:
      - model
      additionalProperties: false
    ClassifyRequest:
      type: object
      properties:
        method:
          type: string
          enum:
          - exact
          - auto
          - sampling
          description: '`sampling` asks for an estimate with standard errors, and `auto` for one only if an exact
            answer is past the limits.'
        seconds:
          type: number
          minimum: 0.0
          description: An estimate stops after this long.
        tolerance:
          type: number
          minimum: 0.0
          description: An estimate stops once every standard error is under this.
        count:
          type: integer
          minimum: 1
          maximum: 9223372036854775807
          description: An estimate stops after this many samples.
        seed:
          type: integer
          minimum: 0
          maximum: 9223372036854775807
          description: Makes an estimate repeatable, unless the clock stops it.
        slices:
          type: integer
          minimum: 1
          maximum: 9223372036854775807
          description: How many slices of a temporal network to unroll. By default, the model's `slices`.
        evidence:
          type:
          - object
          - 'null'
          description: 'What was observed: a state or a number, a list for one of several, or null.'
          additionalProperties:
            anyOf:
            - type:
              - string
              - number
              - boolean
            - type: array
              items:
                type:
                - string
                - number
                - boolean
              minItems: 1
            - type: 'null'
        likelihood:
          type:
          - object
          - 'null'
          description: Weights that multiply the belief in a variable, one for each of its states.
          additionalProperties:
            type: object
            additionalProperties:
              type: number
              minimum: 0
        given:
          description: What is known to hold. A proposition, such as `Alarm and not (Burglary or Season in {winter,
            spring})`. Or an object like `evidence`.
          anyOf:
          - type: string
          - type: object
            additionalProperties:
              anyOf:
              - type:
                - string
                - number
                - boolean
              - type: array
                items:
                  type:
                  - string
                  - number
                  - boolean
                minItems: 1
              - type: 'null'
          - type: 'null'
        do:
          type:
          - object
          - 'null'
          description: 'Interventions: each variable is cut from its parents and set.'
          additionalProperties:
            anyOf:
            - type:
              - string
              - number
              - boolean
            - type: 'null'
        steps:
          type: boolean
          description: Show the working.
        cases:
          type: array
          items:
            type: object
            additionalProperties: true
          description: Conditions for each of many cases. Those at the top level apply to all of them.
        target:
          type: string
          description: Any variable. A classifier's own target by default.
      additionalProperties: false
    ClassSteps:
      type: object
      properties:
        prior:
          type: number
        likelihoods:
          type: object
          additionalProperties:
            type:
            - number
            - 'null'
        log_likelihoods:
          type: object
          additionalProperties:
            type:
            - number
            - 'null'
        score:
          type:
          - number
          - 'null'
        log_score:
          type:
          - number
          - 'null'
      required:
      - likelihoods
      - log_likelihoods
      - log_score
      - prior
      - score
      additionalProperties: false
    ClassifyCase:
      type: object
      properties:
        error:
          description: The problem with this case, in place of its answer.
          $ref: '#/components/schemas/Problem'
        warnings:
          type: array
          description: What was left out or adjusted.
          items:
            type: string
        method:
          type: string
          enum:
          - exact
          - sampling
        count:
          type: integer
        seed:
          type: integer
        effective_sample_size:
          type: number
        label:
          type: string
        probabilities:
          type: object
          additionalProperties:
            type: number
        standard_errors:
          type: object
          additionalProperties:
            type: number
        steps:
          type: object
          additionalProperties:
            $ref: '#/components/schemas/ClassSteps'
      additionalProperties: false
    ClassifyAnswer:
      type: object
      properties:
        warnings:
          type: array
          description: What was left out or adjusted.
          items:
            type: string
        method:
          type: string
          enum:
          - exact
          - sampling
        count:
          type: integer
        seed:
          type: integer
        effective_sample_size:
          type: number
        label:
          type: string
        probabilities:
          type: object
          additionalProperties:
            type: number
        standard_errors:
          type: object
          additionalProperties:
            type: number
        steps:
          type: object
          additionalProperties:
            $ref: '#/components/schemas/ClassSteps'
        model:
          $ref: '#/components/schemas/ModelStamp'
        results:
          type: array
          items:
            $ref: '#/components/schemas/ClassifyCase'
      required:
      - model
      additionalProperties: false
    JointRequest:
      type: object
      properties:
        slices:
          type: integer
          minimum: 1
          maximum: 9223372036854775807
          description: How many slices of a temporal network to unroll. By default, the model's `slices`.
        evidence:
          type:
          - object
          - 'null'
          description: 'What was observed: a state or a number, a list for one of several, or null.'
          additionalProperties:
            anyOf:
            - type:
              - string
              - number
              - boolean
            - type: array
              items:
                type:
                - string
                - number
                - boolean
              minItems: 1
            - type: 'null'
        likelihood:
          type:
          - object
          - 'null'
          description: Weights that multiply the belief in a variable, one for each of its states.
          additionalProperties:
            type: object
            additionalProperties:
              type: number
              minimum: 0
        given:
          description: What is known to hold. A proposition, such as `Alarm and not (Burglary or Season in {winter,
            spring})`. Or an object like `evidence`.
          anyOf:
          - type: string
          - type: object
            additionalProperties:
              anyOf:
              - type:
                - string
                - number
                - boolean
              - type: array
                items:
                  type:
                  - string
                  - number
                  - boolean
                minItems: 1
              - type: 'null'
          - type: 'null'
        do:
          type:
          - object
          - 'null'
          description: 'Interventions: each variable is cut from its parents and set.'
          additionalProperties:
            anyOf:
            - type:
              - string
              - number
              - boolean
            - type: 'null'
        variables:
          type: array
          minItems: 1
          description: All that are not in `conditioned_on`, by default.
          items:
            type: string
        conditioned_on:
          type: array
          description: Asks for the whole table P(variables | these).
          items:
            type: string
      additionalProperties: false
    JointAnswerRow:
      type: object
      properties:
        given:
          type: object
          additionalProperties:
            type: string
        assignment:
          type: object
          additionalProperties:
            type: string
        probability:
          type:
          - number
          - 'null'
          description: Null where `given` is impossible.
      required:
      - assignment
      - probability
      additionalProperties: false
    JointAnswer:
      type: object
      properties:
        warnings:
          type: array
          description: What was left out or adjusted.
          items:
            type: string
        model:
          $ref: '#/components/schemas/ModelStamp'
        rows:
          type: array
          items:
            $ref: '#/components/schemas/JointAnswerRow'
      required:
      - model
      - rows
      additionalProperties: false
    MostProbableRequest:
      type: object
      properties:
        slices:
          type: integer
          minimum: 1
          maximum: 9223372036854775807
          description: How many slices of a temporal network to unroll. By default, the model's `slices`.
        evidence:
          type:
          - object
          - 'null'
          description: 'What was observed: a state or a number, a list for one of several, or null.'
          additionalProperties:
            anyOf:
            - type:
              - string
              - number
              - boolean
            - type: array
              items:
                type:
                - string
                - number
                - boolean
              minItems: 1
            - type: 'null'
        likelihood:
          type:
          - object
          - 'null'
          description: Weights that multiply the belief in a variable, one for each of its states.
          additionalProperties:
            type: object
            additionalProperties:
              type: number
              minimum: 0
        given:
          description: What is known to hold. A proposition, such as `Alarm and not (Burglary or Season in {winter,
            spring})`. Or an object like `evidence`.
          anyOf:
          - type: string
          - type: object
            additionalProperties:
              anyOf:
              - type:
                - string
                - number
                - boolean
              - type: array
                items:
                  type:
                  - string
                  - number
                  - boolean
                minItems: 1
              - type: 'null'
          - type: 'null'
        do:
          type:
          - object
          - 'null'
          description: 'Interventions: each variable is cut from its parents and set.'
          additionalProperties:
            anyOf:
            - type:
              - string
              - number
              - boolean
            - type: 'null'
        variables:
          type: array
          minItems: 1
          description: All that are unobserved, by default. The rest are summed out.
          items:
            type: string
        top:
          type: integer
          minimum: 1
          maximum: 9223372036854775807
          description: How many assignments. 1 by default.
      additionalProperties: false
    Explanation:
      type: object
      properties:
        assignment:
          type: object
          additionalProperties:
            type: string
        probability:
          type: number
        log_probability:
          type: number
      required:
      - assignment
      - log_probability
      - probability
      additionalProperties: false
    MostProbableAnswer:
      type: object
      properties:
        warnings:
          type: array
          description: What was left out or adjusted.
          items:
            type: string
        model:
          $ref: '#/components/schemas/ModelStamp'
        explanations:
          type: array
          items:
            $ref: '#/components/schemas/Explanation'
      required:
      - explanations
      - model
      additionalProperties: false
    IndependenceRequest:
      type: object
      properties:
        slices:
          type: integer
          minimum: 1
          maximum: 9223372036854775807
          description: How many slices of a temporal network to unroll. By default, the model's `slices`.
        x:
          type: array
          minItems: 1
          description: One side.
          items:
            type: string
        y:
          type: array
          minItems: 1
          description: The other side.
          items:
            type: string
        conditioned_on:
          type: array
          description: The variables taken as known.
          items:
            type: string
      required:
      - x
      - y
      additionalProperties: false
    IndependenceAnswer:
      type: object
      properties:
        warnings:
          type: array
          description: What was left out or adjusted.
          items:
            type: string
        model:
          $ref: '#/components/schemas/ModelStamp'
        independent:
          type: boolean
        basis:
          type: string
          enum:
          - graph
          - numbers
        path:
          type: array
          description: An open path from x to y.
          items:
            type: string
      required:
      - basis
      - independent
      - model
      additionalProperties: false
    SampleRequest:
      type: object
      properties:
        slices:
          type: integer
          minimum: 1
          maximum: 9223372036854775807
          description: How many slices of a temporal network to unroll. By default, the model's `slices`.
        evidence:
          type:
          - object
          - 'null'
          description: 'What was observed: a state or a number, a list for one of several, or null.'
          additionalProperties:
            anyOf:
            - type:
              - string
              - number
              - boolean
            - type: array
              items:
                type:
                - string
                - number
                - boolean
              minItems: 1
            - type: 'null'
        likelihood:
          type:
          - object
          - 'null'
          description: Weights that multiply the belief in a variable, one for each of its states.
          additionalProperties:
            type: object
            additionalProperties:
              type: number
              minimum: 0
        given:
          description: What is known to hold. A proposition, such as `Alarm and not (Burglary or Season in {winter,
            spring})`. Or an object like `evidence`.
          anyOf:
          - type: string
          - type: object
            additionalProperties:
              anyOf:
              - type:
                - string
                - number
                - boolean
              - type: array
                items:
                  type:
                  - string
                  - number
                  - boolean
                minItems: 1
              - type: 'null'
          - type: 'null'
        do:
          type:
          - object
          - 'null'
          description: 'Interventions: each variable is cut from its parents and set.'
          additionalProperties:
            anyOf:
            - type:
              - string
              - number
              - boolean
            - type: 'null'
        count:
          type: integer
          minimum: 1
          maximum: 9223372036854775807
          description: How many samples. 1 by default.
        seed:
          type: integer
          minimum: 0
          maximum: 9223372036854775807
          description: The same seed gives the same samples. A fresh one by default.
        variables:
          type: array
          minItems: 1
          description: Which to show. All by default.
          items:
            type: string
        format:
          type: string
          enum:
          - json
          - csv
      additionalProperties: false
    SampleAnswer:
      type: object
      properties:
        warnings:
          type: array
          description: What was left out or adjusted.
          items:
            type: string
        model:
          $ref: '#/components/schemas/ModelStamp'
        seed:
          type: integer
        samples:
          type: array
          items:
            type: object
            additionalProperties:
              type: string
      required:
      - model
      - samples
      - seed
      additionalProperties: false
    NextObservationRequest:
      type: object
      properties:
        method:
          type: string
          enum:
          - exact
          - auto
          - sampling
          description: '`sampling` asks for an estimate with standard errors, and `auto` for one only if an exact
            answer is past the limits.'
        seconds:
          type: number
          minimum: 0.0
          description: An estimate stops after this long.
        tolerance:
          type: number
          minimum: 0.0
          description: An estimate stops once every standard error is under this.
        count:
          type: integer
          minimum: 1
          maximum: 9223372036854775807
          description: An estimate stops after this many samples.
        seed:
          type: integer
          minimum: 0
          maximum: 9223372036854775807
          description: Makes an estimate repeatable, unless the clock stops it.
        slices:
          type: integer
          minimum: 1
          maximum: 9223372036854775807
          description: How many slices of a temporal network to unroll. By default, the model's `slices`.
        evidence:
          type:
          - object
          - 'null'
          description: 'What was observed: a state or a number, a list for one of several, or null.'
          additionalProperties:
            anyOf:
            - type:
              - string
              - number
              - boolean
            - type: array
              items:
                type:
                - string
                - number
                - boolean
              minItems: 1
            - type: 'null'
        likelihood:
          type:
          - object
          - 'null'
          description: Weights that multiply the belief in a variable, one for each of its states.
          additionalProperties:
            type: object
            additionalProperties:
              type: number
              minimum: 0
        given:
          description: What is known to hold. A proposition, such as `Alarm and not (Burglary or Season in {winter,
            spring})`. Or an object like `evidence`.
          anyOf:
          - type: string
          - type: object
            additionalProperties:
              anyOf:
              - type:
                - string
                - number
                - boolean
              - type: array
                items:
                  type:
                  - string
                  - number
                  - boolean
                minItems: 1
              - type: 'null'
          - type: 'null'
        do:
          type:
          - object
          - 'null'
          description: 'Interventions: each variable is cut from its parents and set.'
          additionalProperties:
            anyOf:
            - type:
              - string
              - number
              - boolean
            - type: 'null'
        targets:
          type: array
          minItems: 1
          description: What you want to know. By default, those with the role `target`, or a classifier's own.
          items:
            type: string
        target:
          type: string
          description: In place of `targets`, for just one.
        candidates:
          type: array
          minItems: 1
          description: What could be observed. By default, the unobserved variables with the role `observation`,
            or all of them if none has it. Never a target.
          items:
            type: string
        costs:
          type:
          - object
          - 'null'
          description: Ranks by information for each unit of cost. One left out has the model's cost, or 1.
          additionalProperties:
            type: number
            minimum: 0
        top:
          type: integer
          minimum: 1
          maximum: 9223372036854775807
          description: How many candidates. All by default.
      additionalProperties: false
    Candidate:
      type: object
      properties:
        variable:
          type: string
        information:
          type: number
          description: Mutual information with the targets together, in bits.
        standard_error:
          type: number
        cost:
          type: number
        information_per_cost:
          type:
          - number
          - 'null'
          description: Null for what is free and tells something.
      required:
      - information
      - variable
      additionalProperties: false
    NextObservationAnswer:
      type: object
      properties:
        warnings:
          type: array
          description: What was left out or adjusted.
          items:
            type: string
        method:
          type: string
          enum:
          - exact
          - sampling
        count:
          type: integer
        seed:
          type: integer
        effective_sample_size:
          type: number
        model:
          $ref: '#/components/schemas/ModelStamp'
        target:
          type: string
          description: Where just one was asked about.
        targets:
          type: array
          description: Those not yet observed.
          items:
            type: string
        entropy:
          type:
          - number
          - 'null'
          description: The bits still unknown about them; null if that is too complex.
        entropy_standard_error:
          type:
          - number
          - 'null'
        ranking:
          type: array
          items:
            $ref: '#/components/schemas/Candidate'
      required:
      - entropy
      - model
      - ranking
      - targets
      additionalProperties: false
    DecideRequest:
      type: object
      properties:
        slices:
          type: integer
          minimum: 1
          maximum: 9223372036854775807
          description: How many slices of a temporal network to unroll. By default, the model's `slices`.
        evidence:
          type:
          - object
          - 'null'
          description: 'What was observed: a state or a number, a list for one of several, or null.'
          additionalProperties:
            anyOf:
            - type:
              - string
              - number
              - boolean
            - type: array
              items:
                type:
                - string
                - number
                - boolean
              minItems: 1
            - type: 'null'
        likelihood:
          type:
          - object
          - 'null'
          description: Weights that multiply the belief in a variable, one for each of its states.
          additionalProperties:
            type: object
            additionalProperties:
              type: number
              minimum: 0
        given:
          description: What is known to hold. A proposition, such as `Alarm and not (Burglary or Season in {winter,
            spring})`. Or an object like `evidence`.
          anyOf:
          - type: string
          - type: object
            additionalProperties:
              anyOf:
              - type:
                - string
                - number
                - boolean
              - type: array
                items:
                  type:
                  - string
                  - number
                  - boolean
                minItems: 1
              - type: 'null'
          - type: 'null'
        do:
          type:
          - object
          - 'null'
          description: 'Interventions: each variable is cut from its parents and set.'
          additionalProperties:
            anyOf:
            - type:
              - string
              - number
              - boolean
            - type: 'null'
        steps:
          type: boolean
          description: Show the working.
        cases:
          type: array
          items:
            type: object
            additionalProperties: true
          description: Conditions for each of many cases. Those at the top level apply to all of them.
        actions:
          type: object
          minLength: 1
          description: 'For a model with no decisions: by action, a payoff for each of some propositions.'
          additionalProperties:
            type: object
            additionalProperties:
              type: number
              minimum: -1.0e+150
              maximum: 1.0e+150
        policies:
          type: boolean
          description: Also give each open decision's choice in every situation.
      additionalProperties: false
    PolicyRow:
      type: object
      properties:
        given:
          type: object
          additionalProperties:
            type: string
        choice:
          type:
          - string
          - 'null'
          description: Null if it cannot occur.
      required:
      - choice
      - given
      additionalProperties: false
    PayoffTerm:
      type: object
      properties:
        when:
          type: string
          description: With `actions`, the proposition.
        utility:
          type: string
          description: Otherwise the utility, with its parents in `given`.
        given:
          type: object
          additionalProperties:
            type: string
        probability:
          type: number
        payoff:
          type: number
      required:
      - payoff
      - probability
      additionalProperties: false
    DecideCase:
      type: object
      properties:
        error:
          description: The problem with this case, in place of its answer.
          $ref: '#/components/schemas/Problem'
        warnings:
          type: array
          description: What was left out or adjusted.
          items:
            type: string
        expected_utility:
          type: number
          description: Of the best strategy.
        decision:
          type:
          - string
          - 'null'
          description: The first that is open.
        options:
          type: object
          additionalProperties:
            type: number
            description: If it were made now, on what is known now.
        best:
          type:
          - string
          - 'null'
        awaiting:
          type: array
          description: Its parents that are not yet observed.
          items:
            type: string
        policies:
          type: object
          additionalProperties:
            type: array
            items:
              $ref: '#/components/schemas/PolicyRow'
        steps:
          type: object
          additionalProperties:
            type: array
            items:
              $ref: '#/components/schemas/PayoffTerm'
      additionalProperties: false
    DecideAnswer:
      type: object
      properties:
        warnings:
          type: array
          description: What was left out or adjusted.
          items:
            type: string
        expected_utility:
          type: number
          description: Of the best strategy.
        decision:
          type:
          - string
          - 'null'
          description: The first that is open.
        options:
          type: object
          additionalProperties:
            type: number
            description: If it were made now, on what is known now.
        best:
          type:
          - string
          - 'null'
        awaiting:
          type: array
          description: Its parents that are not yet observed.
          items:
            type: string
        policies:
          type: object
          additionalProperties:
            type: array
            items:
              $ref: '#/components/schemas/PolicyRow'
        steps:
          type: object
          additionalProperties:
            type: array
            items:
              $ref: '#/components/schemas/PayoffTerm'
        model:
          $ref: '#/components/schemas/ModelStamp'
        results:
          type: array
          items:
            $ref: '#/components/schemas/DecideCase'
      required:
      - model
      additionalProperties: false
    ValueOfInformationRequest:
      type: object
      properties:
        slices:
          type: integer
          minimum: 1
          maximum: 9223372036854775807
          description: How many slices of a temporal network to unroll. By default, the model's `slices`.
        evidence:
          type:
          - object
          - 'null'
          description: 'What was observed: a state or a number, a list for one of several, or null.'
          additionalProperties:
            anyOf:
            - type:
              - string
              - number
              - boolean
            - type: array
              items:
                type:
                - string
                - number
                - boolean
              minItems: 1
            - type: 'null'
        likelihood:
          type:
          - object
          - 'null'
          description: Weights that multiply the belief in a variable, one for each of its states.
          additionalProperties:
            type: object
            additionalProperties:
              type: number
              minimum: 0
        given:
          description: What is known to hold. A proposition, such as `Alarm and not (Burglary or Season in {winter,
            spring})`. Or an object like `evidence`.
          anyOf:
          - type: string
          - type: object
            additionalProperties:
              anyOf:
              - type:
                - string
                - number
                - boolean
              - type: array
                items:
                  type:
                  - string
                  - number
                  - boolean
                minItems: 1
              - type: 'null'
          - type: 'null'
        do:
          type:
          - object
          - 'null'
          description: 'Interventions: each variable is cut from its parents and set.'
          additionalProperties:
            anyOf:
            - type:
              - string
              - number
              - boolean
            - type: 'null'
        actions:
          type: object
          minLength: 1
          description: 'For a model with no decisions: by action, a payoff for each of some propositions.'
          additionalProperties:
            type: object
            additionalProperties:
              type: number
              minimum: -1.0e+150
              maximum: 1.0e+150
        candidates:
          type: array
          minItems: 1
          description: What could be seen. By default, as for `next-observation`.
          items:
            type: string
        costs:
          type:
          - object
          - 'null'
          description: Ranks by value less cost. One left out has the model's cost, or none.
          additionalProperties:
            type: number
            minimum: 0
        top:
          type: integer
          minimum: 1
          maximum: 9223372036854775807
          description: How many candidates. All by default.
      additionalProperties: false
    InformationValue:
      type: object
      properties:
        variable:
          type: string
        value:
          type: number
          description: The gain in expected utility.
        cost:
          type: number
        net_value:
          type: number
      required:
      - value
      - variable
      additionalProperties: false
    ValueOfInformationAnswer:
      type: object
      properties:
        warnings:
          type: array
          description: What was left out or adjusted.
          items:
            type: string
        model:
          $ref: '#/components/schemas/ModelStamp'
        decision:
          type: string
        expected_utility:
          type: number
          description: With nothing more seen.
        ranking:
          type: array
          items:
            $ref: '#/components/schemas/InformationValue'
      required:
      - decision
      - expected_utility
      - model
      - ranking
      additionalProperties: false
    ExplainRequest:
      type: object
      properties:
        slices:
          type: integer
          minimum: 1
          maximum: 9223372036854775807
          description: How many slices of a temporal network to unroll. By default, the model's `slices`.
        evidence:
          type:
          - object
          - 'null'
          description: 'What was observed: a state or a number, a list for one of several, or null.'
          additionalProperties:
            anyOf:
            - type:
              - string
              - number
              - boolean
            - type: array
              items:
                type:
                - string
                - number
                - boolean
              minItems: 1
            - type: 'null'
        likelihood:
          type:
          - object
          - 'null'
          description: Weights that multiply the belief in a variable, one for each of its states.
          additionalProperties:
            type: object
            additionalProperties:
              type: number
              minimum: 0
        given:
          description: What is known to hold. A proposition, such as `Alarm and not (Burglary or Season in {winter,
            spring})`. Or an object like `evidence`.
          anyOf:
          - type: string
          - type: object
            additionalProperties:
              anyOf:
              - type:
                - string
                - number
                - boolean
              - type: array
                items:
                  type:
                  - string
                  - number
                  - boolean
                minItems: 1
              - type: 'null'
          - type: 'null'
        do:
          type:
          - object
          - 'null'
          description: 'Interventions: each variable is cut from its parents and set.'
          additionalProperties:
            anyOf:
            - type:
              - string
              - number
              - boolean
            - type: 'null'
        event:
          description: What is asked about. A proposition, such as `Alarm and not (Burglary or Season in {winter,
            spring})`. Or an object like `evidence`.
          anyOf:
          - type: string
          - type: object
            additionalProperties:
              anyOf:
              - type:
                - string
                - number
                - boolean
              - type: array
                items:
                  type:
                  - string
                  - number
                  - boolean
                minItems: 1
              - type: 'null'
      required:
      - event
      additionalProperties: false
    Finding:
      type: object
      properties:
        variable:
          type: string
        probability_without:
          type: number
        effect:
          type: number
          description: '`probability` less `probability_without`.'
      required:
      - effect
      - probability_without
      - variable
      additionalProperties: false
    ExplainAnswer:
      type: object
      properties:
        warnings:
          type: array
          description: What was left out or adjusted.
          items:
            type: string
        model:
          $ref: '#/components/schemas/ModelStamp'
        probability:
          type: number
        prior:
          type:
          - number
          - 'null'
          description: With none of the findings; null if that is too complex.
        findings:
          type: array
          items:
            $ref: '#/components/schemas/Finding'
      required:
      - findings
      - model
      - prior
      - probability
      additionalProperties: false
    SensitivityRequest:
      type: object
      properties:
        slices:
          type: integer
          minimum: 1
          maximum: 9223372036854775807
          description: How many slices of a temporal network to unroll. By default, the model's `slices`.
        evidence:
          type:
          - object
          - 'null'
          description: 'What was observed: a state or a number, a list for one of several, or null.'
          additionalProperties:
            anyOf:
            - type:
              - string
              - number
              - boolean
            - type: array
              items:
                type:
                - string
                - number
                - boolean
              minItems: 1
            - type: 'null'
        likelihood:
          type:
          - object
          - 'null'
          description: Weights that multiply the belief in a variable, one for each of its states.
          additionalProperties:
            type: object
            additionalProperties:
              type: number
              minimum: 0
        given:
          description: What is known to hold. A proposition, such as `Alarm and not (Burglary or Season in {winter,
            spring})`. Or an object like `evidence`.
          anyOf:
          - type: string
          - type: object
            additionalProperties:
              anyOf:
              - type:
                - string
                - number
                - boolean
              - type: array
                items:
                  type:
                  - string
                  - number
                  - boolean
                minItems: 1
              - type: 'null'
          - type: 'null'
        do:
          type:
          - object
          - 'null'
          description: 'Interventions: each variable is cut from its parents and set.'
          additionalProperties:
            anyOf:
            - type:
              - string
              - number
              - boolean
            - type: 'null'
        event:
          description: What is asked about. A proposition, such as `Alarm and not (Burglary or Season in {winter,
            spring})`. Or an object like `evidence`.
          anyOf:
          - type: string
          - type: object
            additionalProperties:
              anyOf:
              - type:
                - string
                - number
                - boolean
              - type: array
                items:
                  type:
                  - string
                  - number
                  - boolean
                minItems: 1
              - type: 'null'
        top:
          type: integer
          minimum: 1
          maximum: 9223372036854775807
          description: How many parameters. 20 by default.
        include_zeros:
          type: boolean
          description: Also list the entries that are exactly 0 or 1.
      required:
      - event
      additionalProperties: false
    Parameter:
      type: object
      properties:
        variable:
          type: string
        given:
          type: object
          additionalProperties:
            type: string
        state:
          type: string
        assignment:
          type: object
          additionalProperties:
            type: string
        value:
          type: number
        derivative:
          type:
          - number
          - 'null'
          description: Null if it is too large to write.
      required:
      - derivative
      - value
      additionalProperties: false
    SensitivityAnswer:
      type: object
      properties:
        warnings:
          type: array
          description: What was left out or adjusted.
          items:
            type: string
        model:
          $ref: '#/components/schemas/ModelStamp'
        probability:
          type: number
        parameters:
          type: array
          items:
            $ref: '#/components/schemas/Parameter'
      required:
      - model
      - parameters
      - probability
      additionalProperties: false
    BayesRuleRequest:
      type: object
      properties:
        prior:
          description: P(H), or one for each hypothesis.
          anyOf:
          - type: number
            minimum: 0
            maximum: 1
          - type: array
            items:
              type: number
              minimum: 0
              maximum: 1
          - type: object
            additionalProperties:
              type: number
              minimum: 0
              maximum: 1
        likelihood:
          description: P(E | H), in the shape of `prior`.
          anyOf:
          - type: number
            minimum: 0
            maximum: 1
          - type: array
            items:
              type: number
              minimum: 0
              maximum: 1
          - type: object
            additionalProperties:
              type: number
              minimum: 0
              maximum: 1
        marginal:
          type: number
          minimum: 0.0
          maximum: 1.0
          description: P(E)
        likelihood_otherwise:
          type: number
          minimum: 0.0
          maximum: 1.0
          description: P(E | not H), or given none of the hypotheses.
        steps:
          type: boolean
          description: Show the working.
      required:
      - likelihood
      - prior
      additionalProperties: false
    Hypothesis:
      type: object
      properties:
        hypothesis:
          type: string
        prior:
          type: number
        likelihood:
          type:
          - number
          - 'null'
          description: Null if the request leaves it open.
        product:
          type: number
          description: '`prior` times `likelihood`.'
        posterior:
          type: number
          description: '`product` over `total`.'
      required:
      - hypothesis
      - likelihood
      - posterior
      - prior
      - product
      additionalProperties: false
    BayesRuleSteps:
      type: object
      properties:
        hypotheses:
          type: array
          items:
            $ref: '#/components/schemas/Hypothesis'
        total:
          type: number
          description: The sum of the products.
      required:
      - hypotheses
      - total
      additionalProperties: false
    BayesRuleAnswer:
      type: object
      properties:
        warnings:
          type: array
          description: What was left out or adjusted.
          items:
            type: string
        posterior:
          description: P(H | E), in the shape of `prior`.
          anyOf:
          - type: number
            minimum: 0
            maximum: 1
          - type: array
            items:
              type: number
              minimum: 0
              maximum: 1
          - type: object
            additionalProperties:
              type: number
              minimum: 0
              maximum: 1
        marginal:
          type: number
          description: P(E)
        steps:
          $ref: '#/components/schemas/BayesRuleSteps'
      required:
      - marginal
      - posterior
      additionalProperties: false
    FilterRequest:
      type: object
      properties:
        observations:
          type: array
          description: An object like `evidence` for each slice; `{}` for a gap.
          items:
            type:
            - object
            - 'null'
            additionalProperties:
              anyOf:
              - type:
                - string
                - number
                - boolean
              - type: array
                items:
                  type:
                  - string
                  - number
                  - boolean
                minItems: 1
              - type: 'null'
        targets:
          type:
          - array
          - 'null'
          description: All variables by default, except that filter leaves out the `last` ones.
          items:
            type: string
        ahead:
          type: integer
          minimum: 0
          maximum: 9007199254740992
          description: How many slices to predict after the last one.
        state:
          type:
          - string
          - 'null'
          description: 'From an earlier answer of this version: carry on after its last observed slice.'
      additionalProperties: false
    FilterAnswer:
      type: object
      properties:
        warnings:
          type: array
          description: What was left out or adjusted.
          items:
            type: string
        model:
          $ref: '#/components/schemas/ModelStamp'
        log_evidence_probability:
          type: number
          description: Of all the readings so far.
        slices:
          type: array
          items:
            type: object
            additionalProperties:
              type: object
              additionalProperties:
                type: number
        first_slice:
          type: integer
          description: The number of the first of `slices`.
        state:
          type:
          - string
          - 'null'
          description: Send it back to carry on. Null once a `last` variable is observed.
      required:
      - first_slice
      - log_evidence_probability
      - model
      - slices
      - state
      additionalProperties: false
    SmoothRequest:
      type: object
      properties:
        observations:
          type: array
          description: An object like `evidence` for each slice; `{}` for a gap.
          items:
            type:
            - object
            - 'null'
            additionalProperties:
              anyOf:
              - type:
                - string
                - number
                - boolean
              - type: array
                items:
                  type:
                  - string
                  - number
                  - boolean
                minItems: 1
              - type: 'null'
        targets:
          type:
          - array
          - 'null'
          description: All variables by default, except that filter leaves out the `last` ones.
          items:
            type: string
      required:
      - observations
      additionalProperties: false
    SmoothAnswer:
      type: object
      properties:
        warnings:
          type: array
          description: What was left out or adjusted.
          items:
            type: string
        model:
          $ref: '#/components/schemas/ModelStamp'
        log_evidence_probability:
          type: number
          description: Of all the readings so far.
        slices:
          type: array
          items:
            type: object
            additionalProperties:
              type: object
              additionalProperties:
                type: number
      required:
      - log_evidence_probability
      - model
      - slices
      additionalProperties: false
    SequenceRequest:
      type: object
      properties:
        observations:
          type: array
          description: An object like `evidence` for each slice; `{}` for a gap.
          items:
            type:
            - object
            - 'null'
            additionalProperties:
              anyOf:
              - type:
                - string
                - number
                - boolean
              - type: array
                items:
                  type:
                  - string
                  - number
                  - boolean
                minItems: 1
              - type: 'null'
      required:
      - observations
      additionalProperties: false
    SequenceAnswer:
      type: object
      properties:
        warnings:
          type: array
          description: What was left out or adjusted.
          items:
            type: string
        model:
          $ref: '#/components/schemas/ModelStamp'
        log_evidence_probability:
          type: number
          description: Of all the readings so far.
        sequence:
          type: array
          items:
            type: object
            additionalProperties:
              type: string
        log_probability:
          type: number
          description: Of the sequence, given the readings.
        log_joint_probability:
          type: number
          description: Of the sequence and the readings together.
      required:
      - log_evidence_probability
      - log_joint_probability
      - log_probability
      - model
      - sequence
      additionalProperties: false
    Append:
      type: object
      properties:
        weight:
          type: string
          description: A column that says how many rows each one stands for, whole or not. By default, the one that
            the model was trained with.
        rows:
          type: array
          items:
            type: object
            additionalProperties:
              type:
              - string
              - number
              - boolean
              - 'null'
      required:
      - rows
      additionalProperties: false
    RowPage:
      type: object
      properties:
        next:
          type:
          - string
          - 'null'
          description: The URL of the next page, if there is one.
        model:
          $ref: '#/components/schemas/ModelStamp'
        total:
          type: integer
        rows:
          type: array
          items:
            type: object
            additionalProperties:
              type:
              - string
              - number
              - boolean
              - 'null'
      required:
      - model
      - next
      - rows
      - total
      additionalProperties: false
    AttributeCounts:
      type: object
      properties:
        parent:
          type:
          - string
          - 'null'
          description: The attribute that it depends on, beside the class.
        weights:
          type:
          - array
          - 'null'
          minItems: 2
          maxItems: 2
          description: 'For `auto`: the powers of the attribute''s counts alone, and of those with its parent.'
          items:
            type: number
            minimum: 0.0
            maximum: 1000000.0
        shifts:
          description: 'For `auto`: added to the logs, by class and state.'
          type:
          - object
          - 'null'
        type:
          type: string
        counts:
          type: object
          description: 'By class: a count for each state or word, or a numeric attribute''s count, mean and variance.'
          additionalProperties:
            type: object
            additionalProperties:
              type: number
        bins:
          type: array
          description: Where a numeric attribute is cut, if it is.
          items:
            type: number
        bin_counts:
          type: object
          description: By class, a count for each bin.
          additionalProperties:
            type: array
            items:
              type: number
        pair_counts:
          type: object
          description: By class and the parent's state, a count for each state.
          additionalProperties: {}
      required:
      - counts
      - type
      additionalProperties: false
    Counts:
      type: object
      properties:
        model:
          $ref: '#/components/schemas/ModelStamp'
        target:
          type: string
        rows:
          type: integer
          description: All stored rows, with a class or not.
        classes:
          type: object
          description: How many rows each class has, by weight.
          additionalProperties:
            type: number
        attributes:
          type: object
          additionalProperties:
            $ref: '#/components/schemas/AttributeCounts'
      required:
      - attributes
      - classes
      - model
      - rows
      - target
      additionalProperties: false
    Retrain:
      type: object
      properties:
        drop:
          description: Leave out the rows that have these values by column, where a list is any of them and null
            is a missing value. A list of such objects leaves out the rows that match any.
          type:
          - object
          - array
          - 'null'
          items: {}
        title:
          type:
          - string
          - 'null'
        description:
          type:
          - string
          - 'null'
        target:
          type:
          - string
          - 'null'
          description: The column to predict.
        structure:
          type:
          - string
          - 'null'
          enum:
          - naive
          - tan
          - auto
          - null
          description: '`naive` by default. `tan` links the attributes in a tree. `auto` also tunes the tables to
            predict the target.'
        tree:
          type:
          - object
          - 'null'
          description: By attribute, what `tan` or `auto` would otherwise choose. Exports have it.
          additionalProperties:
            $ref: '#/components/schemas/LinkDocument'
        m:
          type:
          - number
          - 'null'
          description: The weight of the prior, in rows. By default the number of states.
        case:
          type:
          - string
          - 'null'
          enum:
          - fold
          - keep
          - null
          description: Whether values that differ only in letter case are one state.
        numeric:
          type:
          - array
          - 'null'
          description: Columns to learn as Gaussian.
          items:
            type: string
        categorical:
          type:
          - array
          - 'null'
          description: Columns to learn as states.
          items:
            type: string
        text:
          type:
          - array
          - 'null'
          description: Columns to learn as bags of words.
          items:
            type: string
        ignore:
          type:
          - array
          - 'null'
          description: Columns to store without learning from them.
          items:
            type: string
        weight:
          type:
          - string
          - 'null'
          description: A column that says how many rows each one stands for, whole or not.
        class_prior:
          description: 'In place of the classes'' frequencies: `uniform`, or probabilities by class. As a parameter,
            JSON or `yes:0.1,no:0.9`.'
          type:
          - object
          - string
          - 'null'
        attributes:
          type:
          - object
          - 'null'
          additionalProperties:
            $ref: '#/components/schemas/AttributeDocument'
      additionalProperties: false
    Refit:
      type: object
      properties:
        drop:
          description: Leave out the rows that have these values by column, where a list is any of them and null
            is a missing value. A list of such objects leaves out the rows that match any.
          type:
          - object
          - array
          - 'null'
          items: {}
        prior:
          type: string
          enum:
          - uniform
          - current
          description: 'The prior''s centre in rows that the data shows: `uniform` (default) or `current`.'
        strength:
          type: number
          minimum: 0.0
          maximum: 1000000000000000.0
          description: 'The prior''s equivalent sample size: 1 by default, 0 for none.'
        seed:
          type: integer
          minimum: 0
          maximum: 9223372036854775807
          description: For EM's random starts. 0 by default.
        starts:
          type: integer
          minimum: 1
          maximum: 1000
          description: Runs of EM, where it starts at random. 5 by default.
        max_iterations:
          type: integer
          minimum: 1
          maximum: 100000
          description: For each run of EM. 500 by default.
        tolerance:
          type: number
          minimum: 0.0
          maximum: 1000000.0
          description: EM stops below this gain for each row. 1e-6 by default.
        relearn:
          type: array
          description: Variables whose edited rows are to be learned again.
          items:
            type: string
      additionalProperties: false
    Relearn:
      type: object
      properties:
        drop:
          description: Leave out the rows that have these values by column, where a list is any of them and null
            is a missing value. A list of such objects leaves out the rows that match any.
          type:
          - object
          - array
          - 'null'
          items: {}
        prior:
          type: string
          enum:
          - uniform
          - current
          description: 'The prior''s centre in rows that the data shows: `uniform` (default) or `current`.'
        strength:
          type: number
          minimum: 0.0
          maximum: 1000000000000000.0
          description: 'The prior''s equivalent sample size: 1 by default, 0 for none.'
        seed:
          type:
          - integer
          - 'null'
          minimum: 0
          maximum: 9223372036854775807
          description: For the search's random moves. 0 by default.
        starts:
          type: integer
          minimum: 1
          maximum: 1000
          description: Runs of EM, where it starts at random. 5 by default.
        max_iterations:
          type: integer
          minimum: 1
          maximum: 100000
          description: For each run of EM. 500 by default.
        tolerance:
          type: number
          minimum: 0.0
          maximum: 1000000.0
          description: EM stops below this gain for each row. 1e-6 by default.
        title:
          type:
          - string
          - 'null'
        description:
          type:
          - string
          - 'null'
        score:
          type:
          - string
          - 'null'
          enum:
          - bic
          - bdeu
          - null
          description: What the search for a network's arcs raises. `bic` by default.
        max_parents:
          type:
          - integer
          - 'null'
          minimum: 0
          maximum: 2147483648
          description: The most parents that a learned network's variable may have.
        require:
          type:
          - array
          - 'null'
          description: Arcs that a learned network must have, each as `[from, to]`.
          items:
            type: array
            items:
              type: string
        forbid:
          type:
          - array
          - 'null'
          description: Arcs that it must not have.
          items:
            type: array
            items:
              type: string
        tiers:
          type:
          - array
          - 'null'
          description: Lists of columns, earliest first. No arc goes from a later tier to an earlier one.
          items:
            type: array
            items:
              type: string
        bins:
          description: By column, how many bins its numbers get, or their bounds. Or one count for all columns.
          type:
          - object
          - integer
          - 'null'
        numeric:
          type:
          - array
          - 'null'
          description: Columns to cut into bins.
          items:
            type: string
        categorical:
          type:
          - array
          - 'null'
          description: Columns to learn as states.
          items:
            type: string
        ignore:
          type:
          - array
          - 'null'
          description: Columns to store without learning from them.
          items:
            type: string
        case:
          type:
          - string
          - 'null'
          enum:
          - fold
          - keep
          - null
          description: Whether values that differ only in letter case are one state.
        weight:
          type:
          - string
          - 'null'
          description: A column that says how many rows each one stands for, whole or not.
      additionalProperties: false
  responses:
    Refused:
      description: Refused
      content:
        application/problem+json:
          schema:
            $ref: '#/components/schemas/Problem'
  securitySchemes:
    key:
      type: http
      scheme: bearer
      description: Needed once the service has keys.
x-first-uploads:
- name: burglary
  summary: Store a network
  query: {}
  type: application/json
  body:
    kind: network
    description: Pearl's burglar alarm.
    variables:
    - name: Burglary
      table:
      - 0.001
      - 0.999
    - name: Earthquake
      table:
      - 0.002
      - 0.998
    - name: Alarm
      parents:
      - Burglary
      - Earthquake
      table:
      - - 0.95
        - 0.05
      - - 0.94
        - 0.06
      - - 0.29
        - 0.71
      - - 0.001
        - 0.999
    - name: JohnCalls
      parents:
      - Alarm
      table:
      - - 0.9
        - 0.1
      - - 0.05
        - 0.95
    - name: MaryCalls
      parents:
      - Alarm
      table:
      - - 0.7
        - 0.3
      - - 0.01
        - 0.99
- name: weather
  summary: Store a temporal network
  query: {}
  type: application/json
  body:
    kind: network
    title: Is it raining outside?
    slices: 5
    variables:
    - name: Rain
      table:
      - 0.5
      - 0.5
      transition:
        previous:
        - Rain
        table:
        - - 0.7
          - 0.3
        - - 0.3
          - 0.7
    - name: Umbrella
      parents:
      - Rain
      table:
      - - 0.9
        - 0.1
      - - 0.2
        - 0.8
- name: xyz
  summary: Train a classifier on a CSV
  query:
    target: class
  type: text/csv
  body: |
    x,y,z,class
    2,3,2,A
    4,1,4,B
    1,3,2,A
    2,4,3,A
    4,2,4,B
    2,1,3,C
    1,2,4,A
    2,3,3,B
    2,2,4,A
    3,3,3,C
    3,2,1,A
    1,2,1,B
    2,1,4,A
    4,3,4,C
    2,2,4,A

openapi: '3.1.0'
info:
  title: ngx_atp_module
  version: '3'
  license: {name: BSD 2-Clause, identifier: BSD-2-Clause}
  description: |
    The routes that the module serves. api.md explains them, and events.md the stream.

    `X-Envai-Contract-Version: 3` is optional in a request. The operator chooses every
    location, so `/api/v1`, `/admin`, `/status` and `/metrics` are only the usual ones.

servers: [{url: /api/v1}]
security: [{key: []}, {}]
tags:
  - {name: Turns, description: Commands and events of one chat.}
  - {name: Chats, description: Workspaces and their chats.}
  - {name: Files, description: 'Attachments, artifacts and workspace files.'}
  - {name: Definitions, description: Those of the configuration are read-only.}
  - {name: Schedules, description: Prompts that are sent at set times.}
  - {name: Account, description: "The user's settings, budgets and use."}
  - {name: Discovery, description: What this server offers.}
  - {name: OpenAI, description: "OpenAI's API, with teams as models. clients.md says what is taken."}
  - {name: Threads, description: 'AG-UI and useChat, whose clients name their chats. clients.md says what is taken.'}
  - {name: Operators, description: "Locations of their own, beside the API's."}
  - {name: Refused, description: Routes of ATP that are known and always refused.}

paths:
  /atp/v3/chats/{chat_id}/messages:
    parameters: [{$ref: '#/components/parameters/chat_id'}]
    post:
      operationId: sendMessage
      tags: [Turns]
      summary: Start a turn
      description: "With `Accept: text/event-stream`, the reply is the turn's events. See `if_busy` for a busy chat."
      parameters:
        - name: Idempotency-Key
          in: header
          schema: {type: string}
          description: A repeat gives the same turn. Needed with attachments.
        - {$ref: '#/components/parameters/traceparent'}
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/Message'}}}}
      responses:
        '200': {$ref: '#/components/responses/Events'}
        '202': {$ref: '#/components/responses/Accepted'}
        default: {$ref: '#/components/responses/Error'}

  /atp/v3/chats/{chat_id}/queue/{turn_id}:
    parameters:
      - {$ref: '#/components/parameters/chat_id'}
      - {name: turn_id, in: path, required: true, schema: {$ref: '#/components/schemas/TurnId'}}
    delete:
      operationId: withdrawMessage
      tags: [Turns]
      summary: Take a message out of the queue
      description: 409 once its turn has started.
      responses:
        '204': {description: It will not run.}
        default: {$ref: '#/components/responses/Error'}

  /atp/v3/chats/{chat_id}/position:
    parameters: [{$ref: '#/components/parameters/chat_id'}]
    get:
      operationId: getPosition
      tags: [Turns]
      summary: Tell the place of the chat's turn among those that wait for a slot
      responses:
        '200':
          description: The place.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [queue_position]
                properties:
                  queue_position: {type: integer, description: An estimate; 0 if no turn waits.}
        default: {$ref: '#/components/responses/Error'}

  /atp/v3/chats/{chat_id}/regenerate:
    parameters: [{$ref: '#/components/parameters/chat_id'}]
    post:
      operationId: regenerateTurn
      tags: [Turns]
      summary: Replace a turn with one that has the same message and files
      description: Answers as `messages` does.
      parameters:
        - {name: Idempotency-Key, in: header, schema: {type: string}, description: A repeat gives the same turn.}
        - {$ref: '#/components/parameters/traceparent'}
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [turn_id]
              properties:
                turn_id: {$ref: '#/components/schemas/TurnId'}
                model: {type: string, description: "An id from `/models`. Default: that turn's choice."}
                timezone: {type: string, description: "Default: that turn's."}
                strict_model: {type: boolean, default: false}
                stream: {type: boolean, default: true}
                interactive: {type: boolean, default: true}
                retract: {type: boolean, default: true}
                if_busy: {$ref: '#/components/schemas/IfBusy'}
      responses:
        '200': {$ref: '#/components/responses/Events'}
        '202': {$ref: '#/components/responses/Accepted'}
        default: {$ref: '#/components/responses/Error'}

  /atp/v3/chats/{chat_id}/retry:
    parameters: [{$ref: '#/components/parameters/chat_id'}]
    post:
      operationId: retryTurn
      tags: [Turns]
      summary: Go on from the latest turn, which failed
      description: Answers as `messages` does. A repeat gives the same new turn.
      parameters: [{$ref: '#/components/parameters/traceparent'}]
      requestBody:
        required: true
        content:
          application/json:
            schema: {type: object, required: [turn_id], properties: {turn_id: {$ref: '#/components/schemas/TurnId'}}}
      responses:
        '200': {$ref: '#/components/responses/Events'}
        '202': {$ref: '#/components/responses/Accepted'}
        default: {$ref: '#/components/responses/Error'}

  /atp/v3/chats/{chat_id}/events:
    parameters: [{$ref: '#/components/parameters/chat_id'}]
    get:
      operationId: followEvents
      tags: [Turns]
      summary: Replay the chat's events, then follow them
      description: The first `ping` ends the backlog. A cursor beyond the log's end is a 409.
      parameters:
        - name: after
          in: query
          schema: {type: integer, minimum: 0, default: 0}
          description: The last `seq` that you have.
        - {name: Last-Event-ID, in: header, schema: {type: integer, minimum: 0}, description: Beats `after`.}
      responses:
        '200': {$ref: '#/components/responses/Events'}
        default: {$ref: '#/components/responses/Error'}

  /atp/v3/chats/{chat_id}/snapshot:
    parameters: [{$ref: '#/components/parameters/chat_id'}]
    get:
      operationId: getSnapshot
      tags: [Turns]
      summary: Get up to 20 turns as they stand
      parameters: [{name: cursor, in: query, schema: {type: string}, description: The `next` of a snapshot.}]
      responses:
        '200':
          description: Draw these, then follow the events after `seq`.
          content: {application/json: {schema: {$ref: '#/components/schemas/Snapshot'}}}
        default: {$ref: '#/components/responses/Error'}

  /atp/v3/chats/{chat_id}/export:
    parameters: [{$ref: '#/components/parameters/chat_id'}]
    get:
      operationId: exportChat
      tags: [Turns]
      summary: Download the whole chat
      parameters: [{name: format, in: query, schema: {enum: [markdown, json], default: markdown}}]
      responses:
        '200':
          description: Streamed, with `Content-Disposition`. Turns that an edit replaced are left out.
          content:
            text/markdown: {}
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [chat, turns]
                properties:
                  chat: {$ref: '#/components/schemas/Chat'}
                  turns: {type: array, items: {$ref: '#/components/schemas/Turn'}, description: Oldest first.}
        default: {$ref: '#/components/responses/Error'}

  /atp/v3/chats/{chat_id}/feedback:
    parameters: [{$ref: '#/components/parameters/chat_id'}]
    post:
      operationId: rateTurn
      tags: [Turns]
      summary: Rate a finished turn's answer
      description: Replaces the turn's feedback. With no rating and no comment, it has none.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [turn_id, rating]
              properties:
                turn_id: {$ref: '#/components/schemas/TurnId'}
                rating: {enum: [up, down, null]}
                comment: {type: [string, 'null'], maxLength: 2000}
      responses:
        '204': {description: Done.}
        default: {$ref: '#/components/responses/Error'}

  /atp/v3/chats/{chat_id}/cancel:
    parameters: [{$ref: '#/components/parameters/chat_id'}]
    post:
      operationId: cancelTurn
      tags: [Turns]
      summary: Stop the running turn
      responses:
        '202': {$ref: '#/components/responses/Delivered'}
        default: {$ref: '#/components/responses/Error'}

  /atp/v3/chats/{chat_id}/steer:
    parameters: [{$ref: '#/components/parameters/chat_id'}]
    post:
      operationId: steerTurn
      tags: [Turns]
      summary: Add text to the running turn
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [text]
              properties:
                text: {type: string, minLength: 1, description: Up to 64 KiB.}
                target_agent_id: {type: [string, 'null'], description: An `instance_id`; by default the orchestrator.}
      responses:
        '202': {$ref: '#/components/responses/Delivered'}
        default: {$ref: '#/components/responses/Error'}

  /atp/v3/chats/{chat_id}/tool-output:
    parameters: [{$ref: '#/components/parameters/chat_id'}]
    post:
      operationId: answerTool
      tags: [Turns]
      summary: Answer an `agent.tool.request`
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [call_id, output]
              properties:
                call_id: {type: string}
                output: {type: string, description: Up to 128 KiB.}
                is_error: {type: boolean, default: false}
      responses:
        '204': {description: Done.}
        default: {$ref: '#/components/responses/Error'}

  /atp/v3/chats/{chat_id}/approval:
    parameters: [{$ref: '#/components/parameters/chat_id'}]
    post:
      operationId: answerApproval
      tags: [Turns]
      summary: Answer an `approval.request`
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [approval_id, approve]
              properties:
                approval_id: {type: string}
                approve: {type: boolean}
                reason: {type: [string, 'null'], maxLength: 4096}
      responses:
        '204': {description: Done.}
        default: {$ref: '#/components/responses/Error'}

  /atp/v3/chats/{chat_id}/input:
    parameters: [{$ref: '#/components/parameters/chat_id'}]
    post:
      operationId: answerInput
      tags: [Turns]
      summary: Answer an `input.request`
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [request_id, action]
              properties:
                request_id: {type: string}
                action: {enum: [accept, decline]}
                values:
                  type: [object, 'null']
                  description: Must fit the request's `schema`. In a `form`, a null is an empty field that gets no default.
      responses:
        '204': {description: Done.}
        default: {$ref: '#/components/responses/Error'}

  /atp/v3/chats/{chat_id}/fork:
    parameters: [{$ref: '#/components/parameters/chat_id'}]
    post:
      operationId: forkChat
      tags: [Turns]
      summary: Copy the context into an empty chat of the same workspace
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [destination_chat_id]
              properties:
                destination_chat_id: {$ref: '#/components/schemas/ChatId'}
                turn_id: {$ref: '#/components/schemas/TurnId', description: 'The last turn to copy. Default: the latest.'}
      responses:
        '200':
          description: Copied.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [source_chat_id, destination_chat_id]
                properties:
                  source_chat_id: {$ref: '#/components/schemas/ChatId'}
                  destination_chat_id: {$ref: '#/components/schemas/ChatId'}
        default: {$ref: '#/components/responses/Error'}

  /atp/v3/chats/{chat_id}/restore:
    parameters: [{$ref: '#/components/parameters/chat_id'}]
    post:
      operationId: restoreChat
      tags: [Turns]
      summary: Replace the context
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [orchestrator_context]
              properties:
                orchestrator_context:
                  type: array
                  items:
                    type: object
                    required: [kind, content]
                    properties:
                      kind: {enum: [compacted, assistant]}
                      content: {type: string}
                      turn_id: {anyOf: [{$ref: '#/components/schemas/TurnId'}, {type: 'null'}]}
                  minItems: 1
                  maxItems: 10000
                  description: One `compacted` summary, then any `assistant` answers.
      responses:
        '200':
          description: Replaced.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [status, turn_id]
                properties: {status: {const: restored}, turn_id: {type: 'null'}}
        default: {$ref: '#/components/responses/Error'}

  /workspaces:
    get:
      operationId: listWorkspaces
      tags: [Chats]
      summary: List workspaces
      responses:
        '200':
          description: All of them.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [data]
                properties: {data: {type: array, items: {$ref: '#/components/schemas/Workspace'}}}
        default: {$ref: '#/components/responses/Error'}
    post:
      operationId: createWorkspace
      tags: [Chats]
      summary: Make a workspace
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [name]
              properties:
                name: {type: string, minLength: 1, maxLength: 255}
                metadata: {type: [object, array], maxItems: 0, description: Yours to use; up to 32 KiB.}
      responses:
        '201': {$ref: '#/components/responses/Workspace'}
        default: {$ref: '#/components/responses/Error'}

  /workspaces/{workspace_id}:
    parameters: [{$ref: '#/components/parameters/workspace_id'}]
    get:
      operationId: getWorkspace
      tags: [Chats]
      summary: Get a workspace
      responses:
        '200': {$ref: '#/components/responses/Workspace'}
        default: {$ref: '#/components/responses/Error'}
    put:
      operationId: updateWorkspace
      tags: [Chats]
      summary: Change the fields that are sent
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                name: {type: string, minLength: 1, maxLength: 255}
                metadata: {type: [object, array], maxItems: 0, description: Yours to use; up to 32 KiB.}
      responses:
        '200': {$ref: '#/components/responses/Workspace'}
        default: {$ref: '#/components/responses/Error'}
    delete:
      operationId: deleteWorkspace
      tags: [Chats]
      summary: Delete a workspace, unless a chat in it has a running turn or an active schedule
      parameters:
        - {name: force, in: query, schema: {type: boolean}, description: Also delete the chats that this location does not serve.}
      responses:
        '200': {$ref: '#/components/responses/Deleted'}
        default: {$ref: '#/components/responses/Error'}

  /workspaces/{workspace_id}/chats:
    parameters: [{$ref: '#/components/parameters/workspace_id'}]
    get:
      operationId: listChats
      tags: [Chats]
      summary: List or search chats
      description: With `q`, `limit` or `cursor` the list is paged. Otherwise it has every chat.
      parameters:
        - name: q
          in: query
          schema: {type: string, maxLength: 255}
          description: Words that a chat's title, messages and answers must have, whatever their case and accents.
        - name: archive
          in: query
          schema: {type: boolean, default: false}
          description: With `q`, revives archived chats to search all of their text, up to 20 for a page.
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 100, default: 20}}
        - {name: cursor, in: query, schema: {type: string}, description: The `next` of a page.}
      responses:
        '200':
          description: Newest first.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [data]
                properties:
                  data: {type: array, items: {$ref: '#/components/schemas/Chat'}}
                  next: {type: [string, 'null'], description: 'In a page: the `cursor` of the next, or null at the end.'}
        default: {$ref: '#/components/responses/Error'}
    post:
      operationId: createChat
      tags: [Chats]
      summary: Make a chat
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                team_id: {type: string, description: An id or a name; by default the first team that the user may use.}
                title: {type: [string, 'null'], maxLength: 255}
      responses:
        '201': {$ref: '#/components/responses/Chat'}
        default: {$ref: '#/components/responses/Error'}

  /workspaces/{workspace_id}/chats/{chat_id}:
    parameters: [{$ref: '#/components/parameters/workspace_id'}, {$ref: '#/components/parameters/chat_id'}]
    get:
      operationId: getChat
      tags: [Chats]
      summary: Get a chat
      responses:
        '200': {$ref: '#/components/responses/Chat'}
        default: {$ref: '#/components/responses/Error'}
    put:
      operationId: renameChat
      tags: [Chats]
      summary: Set or clear the title
      requestBody:
        required: true
        content:
          application/json: {schema: {type: object, properties: {title: {type: [string, 'null'], maxLength: 255}}}}
      responses:
        '200': {$ref: '#/components/responses/Chat'}
        default: {$ref: '#/components/responses/Error'}
    delete:
      operationId: deleteChat
      tags: [Chats]
      summary: Delete a chat, unless it has a running turn or an active schedule
      responses:
        '200': {$ref: '#/components/responses/Deleted'}
        default: {$ref: '#/components/responses/Error'}

  /workspaces/{workspace_id}/chats/{chat_id}/completions:
    parameters: [{$ref: '#/components/parameters/workspace_id'}, {$ref: '#/components/parameters/chat_id'}]
    get:
      operationId: listCompletions
      tags: [Chats]
      summary: List a chat's turns without their content
      parameters:
        - {name: status, in: query, schema: {enum: [running, succeeded, failed, canceled]}}
        - {name: model_orchestrator, in: query, schema: {type: string}}
        - {name: 'started_at[from]', in: query, schema: {type: string, format: date-time}}
        - {name: 'started_at[to]', in: query, schema: {type: string, format: date-time}}
        - {$ref: '#/components/parameters/page'}
        - {$ref: '#/components/parameters/per_page'}
      responses:
        '200':
          description: Newest first; 15 by default.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [data, links, meta]
                properties:
                  data: {type: array, items: {$ref: '#/components/schemas/Completion'}}
                  links: {$ref: '#/components/schemas/PageLinks'}
                  meta: {$ref: '#/components/schemas/PageMeta'}
        default: {$ref: '#/components/responses/Error'}

  /workspaces/{workspace_id}/chats/{chat_id}/completions/{id}:
    parameters:
      - {$ref: '#/components/parameters/workspace_id'}
      - {$ref: '#/components/parameters/chat_id'}
      - {$ref: '#/components/parameters/id'}
    get:
      operationId: getCompletion
      tags: [Chats]
      summary: Get a turn's record, by the turn's id
      responses:
        '200':
          description: The record.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [data]
                properties: {data: {$ref: '#/components/schemas/Completion'}}
        default: {$ref: '#/components/responses/Error'}

  /workspaces/{workspace_id}/chats/{chat_id}/attachments:
    parameters: [{$ref: '#/components/parameters/workspace_id'}, {$ref: '#/components/parameters/chat_id'}]
    get:
      operationId: listAttachments
      tags: [Files]
      summary: List attachments
      responses:
        '200':
          description: All of them, oldest first.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [data]
                properties:
                  data:
                    type: object
                    additionalProperties: false
                    required: [attachments]
                    properties: {attachments: {type: array, items: {$ref: '#/components/schemas/Attachment'}}}
        default: {$ref: '#/components/responses/Error'}
    post:
      operationId: uploadAttachment
      tags: [Files]
      summary: Upload text, a document, an image or a PDF of up to 20 MiB
      parameters:
        - name: Idempotency-Key
          in: header
          required: true
          schema: {type: string}
          description: A repeat gives the same attachment.
      requestBody:
        required: true
        content:
          multipart/form-data:
            schema: {type: object, required: [file], properties: {file: {contentMediaType: application/octet-stream}}}
      responses:
        '202': {$ref: '#/components/responses/Attachment'}
        default: {$ref: '#/components/responses/Error'}

  /workspaces/{workspace_id}/chats/{chat_id}/attachments/{id}:
    parameters:
      - {$ref: '#/components/parameters/workspace_id'}
      - {$ref: '#/components/parameters/chat_id'}
      - {$ref: '#/components/parameters/id'}
    get:
      operationId: getAttachment
      tags: [Files]
      summary: Get an attachment's record
      responses:
        '200': {$ref: '#/components/responses/Attachment'}
        default: {$ref: '#/components/responses/Error'}
    delete:
      operationId: deleteAttachment
      tags: [Files]
      summary: Delete an attachment
      responses:
        '202': {$ref: '#/components/responses/Attachment'}
        default: {$ref: '#/components/responses/Error'}

  /workspaces/{workspace_id}/chats/{chat_id}/attachments/{id}/download:
    parameters:
      - {$ref: '#/components/parameters/workspace_id'}
      - {$ref: '#/components/parameters/chat_id'}
      - {$ref: '#/components/parameters/id'}
    get:
      operationId: downloadAttachment
      tags: [Files]
      summary: Download an attachment
      parameters:
        - name: kind
          in: query
          required: true
          schema: {enum: [original, derived]}
          description: '`derived` is a document''s text, as Markdown.'
      responses:
        '200': {$ref: '#/components/responses/Download'}
        default: {$ref: '#/components/responses/Error'}

  /workspaces/{workspace_id}/chats/{chat_id}/attachments/{id}/retry:
    parameters:
      - {$ref: '#/components/parameters/workspace_id'}
      - {$ref: '#/components/parameters/chat_id'}
      - {$ref: '#/components/parameters/id'}
    post:
      operationId: retryAttachment
      tags: [Files]
      summary: Convert a document again, after a failure that is `retryable`
      parameters:
        - name: Idempotency-Key
          in: header
          required: true
          schema: {type: string}
          description: A repeat starts nothing.
      responses:
        '202': {$ref: '#/components/responses/Attachment'}
        default: {$ref: '#/components/responses/Error'}

  /atp/v3/chats/{chat_id}/artifacts/{id}:
    parameters: [{$ref: '#/components/parameters/chat_id'}, {$ref: '#/components/parameters/id'}]
    get:
      operationId: downloadArtifact
      tags: [Files]
      summary: Download the file of an `agent.artifact`
      responses:
        '200': {$ref: '#/components/responses/Download'}
        default: {$ref: '#/components/responses/Error'}

  /workspaces/{workspace_id}/files:
    parameters: [{$ref: '#/components/parameters/workspace_id'}]
    get:
      operationId: getFile
      tags: [Files]
      summary: Get a file with its `content`, or a directory with its `entries`
      parameters: [{$ref: '#/components/parameters/path'}]
      responses:
        '200': {$ref: '#/components/responses/File'}
        default: {$ref: '#/components/responses/Error'}
    post:
      operationId: createFile
      tags: [Files]
      summary: Make a file
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/FileContent'}}}}
      responses:
        '201': {$ref: '#/components/responses/File'}
        default: {$ref: '#/components/responses/Error'}
    put:
      operationId: replaceFile
      tags: [Files]
      summary: Replace a file
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/FileContent'}}}}
      responses:
        '200': {$ref: '#/components/responses/File'}
        default: {$ref: '#/components/responses/Error'}
    delete:
      operationId: deleteFile
      tags: [Files]
      summary: Delete a file or a directory
      parameters:
        - {$ref: '#/components/parameters/path'}
        - {name: recursive, in: query, schema: {type: boolean}, description: Needed for a directory.}
      responses:
        '204': {description: Done.}
        default: {$ref: '#/components/responses/Error'}

  /workspaces/{workspace_id}/files/download:
    parameters: [{$ref: '#/components/parameters/workspace_id'}]
    get:
      operationId: downloadFile
      tags: [Files]
      summary: Download a file
      parameters: [{$ref: '#/components/parameters/path'}]
      responses:
        '200': {$ref: '#/components/responses/Download'}
        default: {$ref: '#/components/responses/Error'}

  /agents:
    get:
      operationId: listAgents
      tags: [Definitions]
      summary: List agents
      responses:
        '200':
          description: The user's own, and those of the configuration.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [data]
                properties: {data: {type: array, items: {$ref: '#/components/schemas/Agent'}}}
        default: {$ref: '#/components/responses/Error'}
    post:
      operationId: createAgent
      tags: [Definitions]
      summary: Define an agent
      requestBody:
        required: true
        content:
          application/json:
            schema: {allOf: [{$ref: '#/components/schemas/AgentFields'}], required: [name, system_prompt, mode]}
      responses:
        '201': {$ref: '#/components/responses/Agent'}
        default: {$ref: '#/components/responses/Error'}

  /agents/{id}:
    parameters: [{$ref: '#/components/parameters/id'}]
    get:
      operationId: getAgent
      tags: [Definitions]
      summary: Get an agent
      responses:
        '200': {$ref: '#/components/responses/Agent'}
        default: {$ref: '#/components/responses/Error'}
    put:
      operationId: updateAgent
      tags: [Definitions]
      summary: Change the fields that are sent
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/AgentFields'}}}}
      responses:
        '200': {$ref: '#/components/responses/Agent'}
        default: {$ref: '#/components/responses/Error'}
    delete:
      operationId: deleteAgent
      tags: [Definitions]
      summary: Delete an agent
      responses:
        '204': {description: Done.}
        default: {$ref: '#/components/responses/Error'}

  /teams:
    get:
      operationId: listTeams
      tags: [Definitions]
      summary: List teams
      responses:
        '200':
          description: The user's own, and those of the configuration.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [data]
                properties: {data: {type: array, items: {$ref: '#/components/schemas/Team'}}}
        default: {$ref: '#/components/responses/Error'}
    post:
      operationId: createTeam
      tags: [Definitions]
      summary: Define a team
      requestBody:
        required: true
        content:
          application/json:
            schema: {allOf: [{$ref: '#/components/schemas/TeamFields'}], required: [name, orchestrator_id]}
      responses:
        '201': {$ref: '#/components/responses/Team'}
        default: {$ref: '#/components/responses/Error'}

  /teams/{id}:
    parameters: [{$ref: '#/components/parameters/id'}]
    get:
      operationId: getTeam
      tags: [Definitions]
      summary: Get a team
      responses:
        '200': {$ref: '#/components/responses/Team'}
        default: {$ref: '#/components/responses/Error'}
    put:
      operationId: updateTeam
      tags: [Definitions]
      summary: Change the fields that are sent
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/TeamFields'}}}}
      responses:
        '200': {$ref: '#/components/responses/Team'}
        default: {$ref: '#/components/responses/Error'}
    delete:
      operationId: deleteTeam
      tags: [Definitions]
      summary: Delete a team
      responses:
        '204': {description: Done.}
        default: {$ref: '#/components/responses/Error'}

  /tools:
    get:
      operationId: listTools
      tags: [Definitions]
      summary: List client tools
      responses:
        '200':
          description: The user's own, and those of the configuration.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [data]
                properties: {data: {type: array, items: {$ref: '#/components/schemas/Tool'}}}
        default: {$ref: '#/components/responses/Error'}
    post:
      operationId: createTool
      tags: [Definitions]
      summary: Define a client tool
      requestBody:
        required: true
        content:
          application/json:
            schema:
              allOf:
                - {$ref: '#/components/schemas/ToolFields'}
                - type: object
                  required: [name]
                  properties:
                    name: {type: string, pattern: '^[a-z][a-z0-9_]*$', maxLength: 255}
                    kind: {const: client}
              required: [parameters]
      responses:
        '201': {$ref: '#/components/responses/Tool'}
        default: {$ref: '#/components/responses/Error'}

  /tools/{name}:
    parameters: [{$ref: '#/components/parameters/name'}]
    get:
      operationId: getTool
      tags: [Definitions]
      summary: Get a client tool
      responses:
        '200': {$ref: '#/components/responses/Tool'}
        default: {$ref: '#/components/responses/Error'}
    put:
      operationId: updateTool
      tags: [Definitions]
      summary: Change the fields that are sent
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/ToolFields'}}}}
      responses:
        '200': {$ref: '#/components/responses/Tool'}
        default: {$ref: '#/components/responses/Error'}
    delete:
      operationId: deleteTool
      tags: [Definitions]
      summary: Delete a client tool
      responses:
        '204': {description: Done.}
        default: {$ref: '#/components/responses/Error'}

  /projects/{project_id}/skills:
    parameters: [{$ref: '#/components/parameters/project_id'}]
    get:
      operationId: listSkills
      tags: [Definitions]
      summary: List skills
      responses:
        '200':
          description: The user's own, and those of the configuration.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [data]
                properties: {data: {type: array, items: {$ref: '#/components/schemas/Skill'}}}
        default: {$ref: '#/components/responses/Error'}
    post:
      operationId: createSkill
      tags: [Definitions]
      summary: Define a skill
      requestBody:
        required: true
        content:
          application/json: {schema: {allOf: [{$ref: '#/components/schemas/SkillFields'}], required: [name, content]}}
      responses:
        '201': {$ref: '#/components/responses/Skill'}
        default: {$ref: '#/components/responses/Error'}

  /projects/{project_id}/skills/{id}:
    parameters: [{$ref: '#/components/parameters/project_id'}, {$ref: '#/components/parameters/id'}]
    get:
      operationId: getSkill
      tags: [Definitions]
      summary: Get a skill
      responses:
        '200': {$ref: '#/components/responses/Skill'}
        default: {$ref: '#/components/responses/Error'}
    put:
      operationId: updateSkill
      tags: [Definitions]
      summary: Change the fields that are sent
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/SkillFields'}}}}
      responses:
        '200': {$ref: '#/components/responses/Skill'}
        default: {$ref: '#/components/responses/Error'}
    delete:
      operationId: deleteSkill
      tags: [Definitions]
      summary: Delete a skill
      responses:
        '204': {description: Done.}
        default: {$ref: '#/components/responses/Error'}

  /workspaces/{workspace_id}/crons:
    parameters: [{$ref: '#/components/parameters/workspace_id'}]
    get:
      operationId: listSchedules
      tags: [Schedules]
      summary: List schedules
      parameters:
        - {name: origin_chat_id, in: query, schema: {$ref: '#/components/schemas/ChatId'}}
        - {name: status, in: query, schema: {enum: [active, completed]}}
      responses:
        '200':
          description: Oldest first.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [data]
                properties: {data: {type: array, items: {$ref: '#/components/schemas/Schedule'}}}
        default: {$ref: '#/components/responses/Error'}
    post:
      operationId: createSchedule
      tags: [Schedules]
      summary: Make a schedule
      requestBody:
        required: true
        content:
          application/json:
            schema:
              allOf:
                - {$ref: '#/components/schemas/ScheduleFields'}
                - type: object
                  required: [origin_chat_id]
                  properties: {origin_chat_id: {$ref: '#/components/schemas/ChatId'}}
              required: [prompt]
      responses:
        '201': {$ref: '#/components/responses/Schedule'}
        default: {$ref: '#/components/responses/Error'}

  /workspaces/{workspace_id}/crons/{id}:
    parameters: [{$ref: '#/components/parameters/workspace_id'}, {$ref: '#/components/parameters/id'}]
    get:
      operationId: getSchedule
      tags: [Schedules]
      summary: Get a schedule
      responses:
        '200': {$ref: '#/components/responses/Schedule'}
        default: {$ref: '#/components/responses/Error'}
    patch:
      operationId: updateSchedule
      tags: [Schedules]
      summary: Change future occurrences; `null` clears a field
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/ScheduleFields'}}}
      responses:
        '200': {$ref: '#/components/responses/Schedule'}
        default: {$ref: '#/components/responses/Error'}
    delete:
      operationId: deleteSchedule
      tags: [Schedules]
      summary: Cancel a schedule
      responses:
        '204': {description: Done.}
        default: {$ref: '#/components/responses/Error'}

  /settings:
    get:
      operationId: listSettings
      tags: [Account]
      summary: List the personal settings that sources take
      responses:
        '200':
          description: Which are stored, and never their values.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [data]
                properties:
                  data:
                    type: array
                    items:
                      type: object
                      additionalProperties: false
                      required: [source, settings]
                      properties:
                        source: {type: string}
                        settings:
                          type: array
                          items:
                            type: object
                            additionalProperties: false
                            required: [name, label, stored]
                            properties:
                              name: {type: string}
                              label: {type: string}
                              stored: {type: boolean}
        default: {$ref: '#/components/responses/Error'}

  /settings/{source}:
    parameters: [{name: source, in: path, required: true, schema: {type: string}}]
    put:
      operationId: saveSettings
      tags: [Account]
      summary: Store some of a source's settings
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [values]
              properties: {values: {type: object, additionalProperties: {type: string}, minProperties: 1}}
      responses:
        '204': {description: Done.}
        default: {$ref: '#/components/responses/Error'}
    delete:
      operationId: deleteSettings
      tags: [Account]
      summary: Forget all of a source's settings
      responses:
        '204': {description: Done.}
        default: {$ref: '#/components/responses/Error'}

  /connections:
    get:
      operationId: listConnections
      tags: [Account]
      summary: List the sources at which the user can connect an account
      responses:
        '200':
          description: Which are connected, and never a token.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [data]
                properties:
                  data:
                    type: array
                    items:
                      type: object
                      additionalProperties: false
                      required: [source, connected, connected_at, scope]
                      properties:
                        source: {type: string}
                        connected: {type: boolean}
                        connected_at: {type: [string, 'null'], format: date-time}
                        scope: {type: [string, 'null'], description: The scopes that were asked for.}
        default: {$ref: '#/components/responses/Error'}

  /connections/{source}:
    parameters: [{name: source, in: path, required: true, schema: {type: string}}]
    post:
      operationId: beginConnection
      tags: [Account]
      summary: Get a link with which the user signs in at a source
      responses:
        '200':
          description: The link is for this user's browser.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [url, expires_at]
                properties: {url: {type: string}, expires_at: {type: string, format: date-time}}
        default: {$ref: '#/components/responses/Error'}
    put:
      operationId: confirmConnection
      tags: [Account]
      summary: Finish a sign-in with the code that its last page shows
      requestBody:
        required: true
        content:
          application/json:
            schema: {type: object, required: [code], properties: {code: {type: string}}}
      responses:
        '204': {description: Connected. A turn that waited for it goes on.}
        default: {$ref: '#/components/responses/Error'}
    delete:
      operationId: deleteConnection
      tags: [Account]
      summary: Delete the user's tokens for a source
      responses:
        '204': {description: Done.}
        default: {$ref: '#/components/responses/Error'}

  /budgets:
    get:
      operationId: listBudgets
      tags: [Account]
      summary: List the user's budgets
      responses:
        '200':
          description: This month's use and limits.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [data]
                properties: {data: {type: array, items: {$ref: '#/components/schemas/Budget'}}}
        default: {$ref: '#/components/responses/Error'}

  /projects/{project_id}/usage:
    parameters: [{$ref: '#/components/parameters/project_id'}]
    get:
      operationId: getUsage
      tags: [Account]
      summary: Get turns, requests and cost by day
      parameters:
        - {$ref: '#/components/parameters/from'}
        - {$ref: '#/components/parameters/to'}
        - {$ref: '#/components/parameters/api_key_id'}
        - {$ref: '#/components/parameters/page'}
        - {$ref: '#/components/parameters/per_page'}
      responses:
        '200':
          description: '25 days by default.'
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [data, links, meta]
                properties:
                  data: {type: array, items: {$ref: '#/components/schemas/UsageDay'}}
                  links: {$ref: '#/components/schemas/PageLinks'}
                  meta: {$ref: '#/components/schemas/PageMeta'}
        default: {$ref: '#/components/responses/Error'}

  /projects/{project_id}/logs:
    parameters: [{$ref: '#/components/parameters/project_id'}]
    get:
      operationId: listLogs
      tags: [Account]
      summary: List the events of all chats without their content
      description: A filter takes one value or a list, not both. Pages end after 10,000 events.
      parameters:
        - {name: view, in: query, schema: {enum: [events, filters], default: events}}
        - {name: chat_id, in: query, schema: {$ref: '#/components/schemas/ChatId'}}
        - {name: type, in: query, schema: {type: string}}
        - {name: 'types[]', in: query, schema: {type: array, items: {type: string}, maxItems: 50}}
        - {name: workspace_id, in: query, schema: {type: string}}
        - {name: 'workspace_ids[]', in: query, schema: {type: array, items: {type: string}, maxItems: 50}}
        - {$ref: '#/components/parameters/api_key_id'}
        - {name: 'api_key_ids[]', in: query, schema: {type: array, items: {type: string}, maxItems: 50}}
        - {$ref: '#/components/parameters/from'}
        - {$ref: '#/components/parameters/to'}
        - {$ref: '#/components/parameters/page'}
        - {$ref: '#/components/parameters/per_page'}
      responses:
        '200':
          description: Latest first, 25 by default; with `view=filters`, the types that occur.
          content:
            application/json:
              schema:
                oneOf:
                  - type: object
                    additionalProperties: false
                    required: [data, links, meta]
                    properties:
                      data: {type: array, items: {$ref: '#/components/schemas/LogEntry'}}
                      links: {$ref: '#/components/schemas/PageLinks'}
                      meta: {$ref: '#/components/schemas/PageMeta'}
                  - type: object
                    additionalProperties: false
                    required: [data]
                    properties:
                      data:
                        type: object
                        additionalProperties: false
                        required: [types]
                        properties: {types: {type: array, items: {type: string}}}
        default: {$ref: '#/components/responses/Error'}

  /openai/v1/models:
    get:
      operationId: listOpenAIModels
      tags: [OpenAI]
      summary: The teams that the user may use
      responses:
        '200': {$ref: '#/components/responses/OpenAIObject'}
        default: {$ref: '#/components/responses/OpenAIError'}

  /openai/v1/models/{team}:
    parameters: [{name: team, in: path, required: true, schema: {type: string}}]
    get:
      operationId: getOpenAIModel
      tags: [OpenAI]
      summary: One team, by its name
      responses:
        '200': {$ref: '#/components/responses/OpenAIObject'}
        default: {$ref: '#/components/responses/OpenAIError'}

  /openai/v1/responses:
    post:
      operationId: createResponse
      tags: [OpenAI]
      summary: Start a turn, or answer its calls and approvals
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [input]
              properties: {model: {type: string}, input: {type: [string, array]}}
      responses:
        '200': {$ref: '#/components/responses/OpenAIAnswer'}
        default: {$ref: '#/components/responses/OpenAIError'}

  /openai/v1/responses/{response_id}:
    parameters: [{name: response_id, in: path, required: true, schema: {type: string}}]
    get:
      operationId: getResponse
      tags: [OpenAI]
      summary: A response as it is now, or its events
      parameters:
        - {name: stream, in: query, schema: {type: boolean}}
        - {name: starting_after, in: query, schema: {type: integer, minimum: 0}}
      responses:
        '200': {$ref: '#/components/responses/OpenAIAnswer'}
        default: {$ref: '#/components/responses/OpenAIError'}

  /openai/v1/responses/{response_id}/cancel:
    parameters: [{name: response_id, in: path, required: true, schema: {type: string}}]
    post:
      operationId: cancelResponse
      tags: [OpenAI]
      summary: Cancel a response's turn
      responses:
        '200': {$ref: '#/components/responses/OpenAIObject'}
        default: {$ref: '#/components/responses/OpenAIError'}

  /openai/v1/conversations:
    post:
      operationId: createConversation
      tags: [OpenAI]
      summary: Make a chat in the default workspace
      requestBody: {content: {application/json: {schema: {type: object}}}}
      responses:
        '200': {$ref: '#/components/responses/OpenAIObject'}
        default: {$ref: '#/components/responses/OpenAIError'}

  /openai/v1/conversations/{conversation_id}:
    parameters: [{name: conversation_id, in: path, required: true, schema: {type: string}}]
    get:
      operationId: getConversation
      tags: [OpenAI]
      summary: A conversation
      responses:
        '200': {$ref: '#/components/responses/OpenAIObject'}
        default: {$ref: '#/components/responses/OpenAIError'}
    delete:
      operationId: deleteConversation
      tags: [OpenAI]
      summary: Delete a conversation with its responses
      responses:
        '200': {$ref: '#/components/responses/OpenAIObject'}
        default: {$ref: '#/components/responses/OpenAIError'}

  /openai/v1/chat/completions:
    post:
      operationId: createChatCompletion
      tags: [OpenAI]
      summary: Run one turn of a temporary chat
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [model, messages]
              properties: {model: {type: string}, messages: {type: array}, stream: {type: [boolean, 'null']}}
      responses:
        '200': {$ref: '#/components/responses/OpenAIAnswer'}
        default: {$ref: '#/components/responses/OpenAIError'}

  /ag-ui/{team}:
    parameters: [{$ref: '#/components/parameters/thread_team'}]
    post:
      operationId: runAgUi
      tags: [Threads]
      summary: Start a turn, or go on with one, as a run of AG-UI
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [threadId, runId, messages]
              properties:
                threadId: {type: string, minLength: 1, maxLength: 512}
                runId: {type: string, minLength: 1, maxLength: 512}
                messages: {type: array, minItems: 1}
                tools: {type: [array, 'null']}
                context: {type: [array, 'null']}
                resume: {type: [array, 'null'], maxItems: 1}
                state: {}
                forwardedProps: {}
                parentRunId: {type: [string, 'null']}
                protocolVersion: {type: string}
      responses:
        '200': {$ref: '#/components/responses/ThreadEvents'}
        default:
          description: A refusal or a fault. A bad field is a 400.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [message, code]
                properties: {message: {type: string}, code: {type: string}}

  /ai-sdk/{team}:
    parameters: [{$ref: '#/components/parameters/thread_team'}, {$ref: '#/components/parameters/retract'}]
    post:
      operationId: sendAiSdk
      tags: [Threads]
      summary: Start a turn, or go on with one, for useChat
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [id, messages]
              properties:
                id: {type: string, pattern: '^[^/]+$', maxLength: 512}
                messages: {type: array, minItems: 1}
                trigger: {enum: [submit-message, regenerate-message]}
                messageId: {type: [string, 'null']}
                system: {type: [string, 'null']}
                tools: {type: [object, 'null']}
                metadata: {}
      responses:
        '200': {$ref: '#/components/responses/ThreadEvents'}
        default: {$ref: '#/components/responses/TextError'}

  /ai-sdk/{team}/{thread}/stream:
    parameters:
      - $ref: '#/components/parameters/thread_team'
      - $ref: '#/components/parameters/thread'
      - $ref: '#/components/parameters/retract'
    get:
      operationId: resumeAiSdk
      tags: [Threads]
      summary: Follow the running turn from its start
      responses:
        '200': {$ref: '#/components/responses/ThreadEvents'}
        '204': {description: 'No turn runs, or the user has no such chat.'}
        default: {$ref: '#/components/responses/TextError'}

  /ai-sdk/{team}/{thread}/stop:
    parameters: [{$ref: '#/components/parameters/thread_team'}, {$ref: '#/components/parameters/thread'}]
    post:
      operationId: stopAiSdk
      tags: [Threads]
      summary: Cancel the running turn
      responses:
        '204': {description: 'It is cancelled, or there was none.'}
        default: {$ref: '#/components/responses/TextError'}

  /up:
    get:
      operationId: getUp
      tags: [Discovery]
      summary: See whether nginx answers
      security: []
      responses:
        '200':
          description: It does. This says nothing of Redis.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [data]
                properties:
                  data:
                    type: object
                    additionalProperties: false
                    required: [status, timestamp]
                    properties: {status: {const: up}, timestamp: {type: string, format: date-time}}
        default: {$ref: '#/components/responses/Error'}

  /atp/v3/capabilities:
    get:
      operationId: getCapabilities
      tags: [Discovery]
      summary: List event types and features
      responses:
        '200':
          description: The same for every user.
          content: {application/json: {schema: {$ref: '#/components/schemas/Capabilities'}}}
        default: {$ref: '#/components/responses/Error'}

  /models:
    get:
      operationId: listModels
      tags: [Discovery]
      summary: List the models that the user may name
      responses:
        '200':
          description: The models.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [object, data, defaults]
                properties:
                  object: {const: list}
                  data: {type: array, items: {$ref: '#/components/schemas/Model'}}
                  defaults:
                    type: object
                    additionalProperties: false
                    required: [orchestrator, subagent]
                    properties: {orchestrator: {type: string}, subagent: {type: string}}
        default: {$ref: '#/components/responses/Error'}

  /scenarios:
    get:
      operationId: listScenarios
      tags: [Discovery]
      summary: List the texts that a message may pick
      responses:
        '200':
          description: Those for the user's groups.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [data]
                properties:
                  data:
                    type: array
                    items:
                      type: object
                      additionalProperties: false
                      required: [name, text]
                      properties: {name: {type: string}, text: {type: string}}
        default: {$ref: '#/components/responses/Error'}

  /oauth/callback/{source}:
    servers: [{url: /}]
    get:
      operationId: oauthCallback
      tags: [Discovery]
      summary: Take a browser to an issuer and back (`atp_oauth_callback`)
      security: []
      parameters:
        - {name: source, in: path, required: true, schema: {type: string}}
        - {name: connect, in: query, description: From a link to sign in., schema: {type: string}}
        - {name: state, in: query, description: From the issuer., schema: {type: string}}
        - {name: code, in: query, schema: {type: string}}
        - {name: iss, in: query, schema: {type: string}}
        - {name: error, in: query, schema: {type: string}}
      responses:
        '200':
          description: The last page of a sign-in. Without a query, the client's metadata document.
          content:
            text/html: {schema: {type: string}}
            application/json: {schema: {type: object, required: [client_id, client_name, redirect_uris]}}
        '303': {description: To the issuer.}
        default:
          description: A page that says why nothing was connected.
          content:
            text/html: {schema: {type: string}}

  /.well-known/jwks.json:
    servers: [{url: /}]
    get:
      operationId: getKeys
      tags: [Discovery]
      summary: Get the keys that sign calls of client tools (`atp_jwks`)
      security: []
      responses:
        '200':
          description: A JSON Web Key Set.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [keys]
                properties:
                  keys:
                    type: array
                    items:
                      type: object
                      additionalProperties: false
                      required: [kty, crv, x, kid, use, alg]
                      properties:
                        kty: {const: OKP}
                        crv: {const: Ed25519}
                        x: {type: string}
                        kid: {type: string}
                        use: {const: sig}
                        alg: {const: EdDSA}
        default: {$ref: '#/components/responses/Error'}

  /admin/budgets:
    servers: [{url: /}]
    get:
      operationId: listCounters
      tags: [Operators]
      summary: List all budget counters (`atp_admin`)
      parameters:
        - {$ref: '#/components/parameters/month'}
        - {name: cursor, in: query, schema: {type: string}, description: The `next` of a reply.}
      responses:
        '200': {$ref: '#/components/responses/Counters'}
        default: {$ref: '#/components/responses/Error'}
    put:
      operationId: setCounter
      tags: [Operators]
      summary: Correct a budget counter
      parameters: [{$ref: '#/components/parameters/month'}]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [name, key]
              properties:
                name: {type: string, minLength: 1, maxLength: 64}
                key: {type: string, minLength: 1, maxLength: 1024}
                tokens: {type: integer, minimum: 0}
                cost_usd: {type: number, minimum: 0}
      responses:
        '200': {$ref: '#/components/responses/Counters'}
        default: {$ref: '#/components/responses/Error'}

  /admin/status:
    servers: [{url: /}]
    get:
      operationId: getStatusAsAdministrator
      tags: [Operators]
      summary: Get the node's health (`atp_admin`)
      responses:
        '200':
          description: As `atp_status` gives it.
          content: {application/json: {schema: {$ref: '#/components/schemas/Status'}}}
        default: {$ref: '#/components/responses/Error'}

  /admin/users:
    servers: [{url: /}]
    get:
      operationId: listUsers
      tags: [Operators]
      summary: List users by name, with their use in a month (`atp_admin`)
      parameters:
        - {$ref: '#/components/parameters/month'}
        - {name: q, in: query, schema: {type: string}, description: 'The start of a name, whatever the case of its ASCII letters.'}
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 100, default: 100}}
        - {name: cursor, in: query, schema: {type: string}, description: The `next` of a reply.}
        - {name: format, in: query, schema: {enum: [json, csv]}, description: '`csv` has all pages, with a line for each user and model.'}
      responses:
        '200':
          description: The users.
          content:
            text/csv: {schema: {type: string}}
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [data, next]
                properties:
                  data: {type: array, items: {$ref: '#/components/schemas/ListedUser'}}
                  next: {type: [string, 'null'], description: The `cursor` of the next page.}
        default: {$ref: '#/components/responses/Error'}

  /admin/users/{user}:
    servers: [{url: /}]
    parameters:
      - {name: user, in: path, required: true, schema: {type: string}, description: 'A name, or without `realm` and `backend` a `project_id`.'}
      - {name: realm, in: query, schema: {type: string}, description: By default the location's.}
      - {name: backend, in: query, schema: {type: string}, description: The back end that acts for the user.}
    get:
      operationId: getUser
      tags: [Operators]
      summary: Look a user up (`atp_admin`)
      responses:
        '200': {$ref: '#/components/responses/User'}
        default: {$ref: '#/components/responses/Error'}
    put:
      operationId: suspendUser
      tags: [Operators]
      summary: Suspend or reinstate a user
      parameters:
        - {name: force, in: query, schema: {type: boolean}, description: Even if the user has no key and has stored nothing.}
      requestBody:
        required: true
        content:
          application/json: {schema: {type: object, required: [suspended], properties: {suspended: {type: boolean}}}}
      responses:
        '200': {$ref: '#/components/responses/User'}
        default: {$ref: '#/components/responses/Error'}
    delete:
      operationId: eraseUser
      tags: [Operators]
      summary: Erase all of a user's data
      responses:
        '200': {$ref: '#/components/responses/Deleted'}
        default: {$ref: '#/components/responses/Error'}

  /status:
    servers: [{url: /}]
    get:
      operationId: getStatus
      tags: [Operators]
      summary: Get the node's health (`atp_status`)
      security: []
      responses:
        '200':
          description: '`ok` or `degraded`.'
          content: {application/json: {schema: {$ref: '#/components/schemas/Status'}}}
        '503':
          description: '`down`: the node takes no commands.'
          content: {application/json: {schema: {$ref: '#/components/schemas/Status'}}}
        default: {$ref: '#/components/responses/Error'}

  /metrics:
    servers: [{url: /}]
    get:
      operationId: getMetrics
      tags: [Operators]
      summary: Get the node's metrics (`atp_metrics`)
      security: []
      responses:
        '200': {description: Prometheus text., content: {text/plain: {schema: {type: string}}}}
        default: {$ref: '#/components/responses/Error'}

  /workspaces/{workspace_id}/files/convert-to-pdf:
    parameters: [{$ref: '#/components/parameters/workspace_id'}]
    post:
      operationId: convertToPdf
      tags: [Refused]
      summary: The module makes no PDFs
      responses:
        '422': {$ref: '#/components/responses/Error'}
        default: {$ref: '#/components/responses/Error'}

  /capabilities:
    get:
      operationId: getOldCapabilities
      tags: [Refused]
      summary: A route of version 2
      deprecated: true
      responses:
        '426': {$ref: '#/components/responses/Error'}
        default: {$ref: '#/components/responses/Error'}

  /chats/{chat_id}/{action}:
    parameters:
      - {$ref: '#/components/parameters/chat_id'}
      - {name: action, in: path, required: true, schema: {type: string}}
    post:
      operationId: sendOldCommand
      tags: [Refused]
      summary: The routes of version 2, with any method
      deprecated: true
      responses:
        '426': {$ref: '#/components/responses/Error'}
        default: {$ref: '#/components/responses/Error'}

components:
  securitySchemes:
    key:
      type: http
      scheme: bearer
      description: A key of `atp_key_file`. With `atp_user`, the site's own sign-in serves too.

  parameters:
    thread_team: {name: team, in: path, required: true, schema: {type: string}, description: A team's name or id.}
    thread: {name: thread, in: path, required: true, schema: {type: string}, description: The id that the client gave the chat.}
    retract: {name: retract, in: query, schema: {enum: ['1', 'true']}, description: The client knows `reset-step`.}
    workspace_id:
      name: workspace_id
      in: path
      required: true
      schema: {type: string}
      description: An id, or `default` for the user's own.
    chat_id: {name: chat_id, in: path, required: true, schema: {type: string}}
    project_id:
      name: project_id
      in: path
      required: true
      schema: {type: string}
      description: The `project_id` of any of the user's teams or chats.
    id: {name: id, in: path, required: true, schema: {type: string}}
    name: {name: name, in: path, required: true, schema: {type: string}}
    path: {name: path, in: query, required: true, schema: {type: string}, description: With or without the first `/`.}
    page: {name: page, in: query, schema: {type: integer, minimum: 1, default: 1}}
    per_page: {name: per_page, in: query, schema: {type: integer, minimum: 1, maximum: 100}}
    month: {name: month, in: query, schema: {type: string}, description: '`YYYY-MM`; by default this month.'}
    to: {name: to, in: query, schema: {type: string, format: date}, description: 'Inclusive; by default today, in UTC.'}
    api_key_id: {name: api_key_id, in: query, schema: {type: string}}
    traceparent: {name: traceparent, in: header, schema: {type: string}, description: 'Passed on to models and tools, with any tracestate header.'}
    from:
      name: from
      in: query
      schema: {type: string, format: date}
      description: The span is 30 days by default, and at most 90.

  responses:
    Error:
      description: A refusal or a fault. Another user's resource is a 404.
      headers: {Retry-After: {schema: {type: integer}, description: 'Seconds, where waiting helps.'}}
      content: {application/json: {schema: {$ref: '#/components/schemas/Error'}}}
    OpenAIObject:
      description: As OpenAI's API reference has it.
      content: {application/json: {schema: {type: object, required: [object]}}}
    OpenAIAnswer:
      description: As OpenAI's API reference has it. With `stream`, Server-Sent Events.
      content:
        application/json: {schema: {type: object, required: [id, object, model]}}
        text/event-stream: {schema: {type: string}}
    OpenAIError:
      description: A refusal or a fault, in OpenAI's form. A parameter that cannot be honoured is a 400.
      content:
        application/json:
          schema:
            type: object
            additionalProperties: false
            required: [error]
            properties:
              error:
                type: object
                additionalProperties: false
                required: [message, type, param, code]
                properties:
                  message: {type: string, minLength: 1}
                  type: {type: string}
                  param: {type: [string, 'null']}
                  code: {type: [string, 'null']}
    Events:
      description: Server-Sent Events. Each `data:` line is an event of events.schema.json.
      content: {text/event-stream: {schema: {type: string}}}
    ThreadEvents:
      description: Server-Sent Events, as that protocol has them.
      content: {text/event-stream: {schema: {type: string}}}
    TextError:
      description: A refusal or a fault, as a sentence for the person. A bad field is a 400.
      content: {text/plain: {schema: {type: string}}}
    Download: {description: 'The bytes, with their media type and `Content-Disposition`.', content: {'*/*': {}}}
    Accepted:
      description: The turn exists; follow it on the stream.
      content:
        application/json:
          schema:
            type: object
            additionalProperties: false
            required: [status, turn_id]
            properties:
              status: {const: accepted}
              turn_id: {$ref: '#/components/schemas/TurnId'}
              attachment_ids: {type: array, items: {type: string}}
    Delivered:
      description: The running turn will get the command.
      content:
        application/json:
          schema:
            type: object
            additionalProperties: false
            required: [turn_id]
            properties: {turn_id: {$ref: '#/components/schemas/TurnId'}}
    Deleted:
      description: It is gone, with all that it held.
      content:
        application/json:
          schema:
            type: object
            additionalProperties: false
            required: [data]
            properties:
              data:
                type: object
                additionalProperties: false
                required: [resource_type, resource_id, cleanup]
                properties:
                  resource_type: {enum: [workspace, chat, project]}
                  resource_id: {type: string}
                  cleanup: {type: array, maxItems: 0}
    Counters:
      description: Budget counters of one month.
      content:
        application/json:
          schema:
            type: object
            additionalProperties: false
            required: [data, next]
            properties:
              data:
                type: array
                items:
                  type: object
                  additionalProperties: false
                  required: [name, key, tokens, cost_usd]
                  properties:
                    name: {type: string}
                    key: {type: string}
                    tokens: {type: integer}
                    cost_usd: {type: number}
                    user:
                      description: 'Whose it is, if the key has a `project_id`.'
                      type: object
                      additionalProperties: false
                      required: [name, realm, backend, project_id]
                      properties:
                        name: {type: [string, 'null']}
                        realm: {type: [string, 'null']}
                        backend: {type: [string, 'null']}
                        project_id: {type: string}
              next: {type: [string, 'null'], description: The `cursor` of the next page.}
    Workspace:
      description: The workspace.
      content:
        application/json:
          schema:
            type: object
            additionalProperties: false
            required: [data]
            properties: {data: {$ref: '#/components/schemas/Workspace'}}
    Chat:
      description: The chat.
      content:
        application/json:
          schema:
            type: object
            additionalProperties: false
            required: [data]
            properties: {data: {$ref: '#/components/schemas/Chat'}}
    Attachment:
      description: The attachment.
      content:
        application/json:
          schema:
            type: object
            additionalProperties: false
            required: [data]
            properties: {data: {$ref: '#/components/schemas/Attachment'}}
    Agent:
      description: The agent.
      content:
        application/json:
          schema:
            type: object
            additionalProperties: false
            required: [data]
            properties: {data: {$ref: '#/components/schemas/Agent'}}
    Team:
      description: The team.
      content:
        application/json:
          schema:
            type: object
            additionalProperties: false
            required: [data]
            properties: {data: {$ref: '#/components/schemas/Team'}}
    Tool:
      description: The client tool.
      content:
        application/json:
          schema:
            type: object
            additionalProperties: false
            required: [data]
            properties: {data: {$ref: '#/components/schemas/Tool'}}
    Skill:
      description: The skill.
      content:
        application/json:
          schema:
            type: object
            additionalProperties: false
            required: [data]
            properties: {data: {$ref: '#/components/schemas/Skill'}}
    Schedule:
      description: The schedule.
      content:
        application/json:
          schema:
            type: object
            additionalProperties: false
            required: [data]
            properties: {data: {$ref: '#/components/schemas/Schedule'}}
    User:
      description: The user.
      content:
        application/json:
          schema:
            type: object
            additionalProperties: false
            required: [data]
            properties: {data: {$ref: '#/components/schemas/User'}}
    File:
      description: The file or directory.
      content:
        application/json:
          schema:
            type: object
            additionalProperties: false
            required: [data]
            properties: {data: {$ref: '#/components/schemas/File'}}

  schemas:
    Error:
      type: object
      additionalProperties: false
      required: [error]
      properties:
        error:
          type: object
          additionalProperties: false
          required: [type, message]
          properties:
            type:
              enum: [invalid_request, unauthenticated, billing_error, access_denied, not_found, conflict,
                validation_error, too_many_requests, server_error, invalid_path, file_not_found, file_conflict,
                file_too_large, file_service_error, cron_not_active, cron_schedule_invalid]
            message: {type: string, minLength: 1, description: For a person.}
            code: {type: string, description: 'For a program, such as `turn_in_progress`; see api.md.'}
            details:
              type: object
              additionalProperties: {type: array, items: {type: string}}
              description: Messages by the name of the wrong field.

    ChatId: {type: string, pattern: '^cht_[0-9A-Za-z]{26}$'}

    TurnId: {type: string, pattern: '^cmpl_[0-9A-Za-z]{26}$'}

    Message:
      type: object
      required: [message]
      properties:
        message: {type: string, minLength: 1, description: Up to 768 KiB once escaped.}
        attachment_ids: {type: array, items: {type: string}, maxItems: 10, uniqueItems: true}
        scenarios:
          type: array
          items: {type: string}
          maxItems: 32
          uniqueItems: true
          description: Names from `/scenarios`.
        model: {type: string, description: 'An id from `/models`, for the orchestrator in this turn.'}
        strict_model: {type: boolean, default: false, description: Forgo the model's fallback.}
        stream: {type: boolean, default: true, description: "If false, a step's text comes only once it is whole."}
        timezone: {type: string, default: UTC, description: 'An IANA zone, for the date that the model is told.'}
        interactive: {type: boolean, default: true, description: 'If false, approvals and forms are declined.'}
        retract: {type: boolean, default: true, description: "If false, the orchestrator's text stands after a break, and the model goes on from it."}
        if_busy: {$ref: '#/components/schemas/IfBusy'}
        replaces:
          $ref: '#/components/schemas/TurnId'
          description: An edit. That turn and the later ones leave the context and the snapshot.

    IfBusy:
      type: string
      enum: [reject, queue, interrupt]
      default: reject
      description: 'While a turn runs: answer 409, wait for the turns before it, or cancel that turn and run next.'

    Snapshot:
      type: object
      additionalProperties: false
      required: [seq, queue, turns, next]
      properties:
        seq: {type: integer, description: The last event that the turns include.}
        turns: {type: array, items: {$ref: '#/components/schemas/Turn'}, description: Oldest first.}
        queue:
          type: array
          items: {$ref: 'events.schema.json#/$defs/QueuedMessage'}
          description: The messages that wait, in the order in which they will run.
        next: {type: [string, 'null'], description: The `cursor` of the turns before these.}

    Turn:
      type: object
      additionalProperties: false
      required: [turn_id, seq, ts, input, queue_position, retry_of, status, outcome, attachments, agents, usage,
        delegation, requests, artifacts, notices]
      properties:
        turn_id: {$ref: '#/components/schemas/TurnId'}
        inherited: {const: true, description: 'A fork took it over, so its events are in the log of another chat.'}
        feedback:
          type: object
          additionalProperties: false
          required: [rating, comment]
          properties: {rating: {enum: [up, down, null]}, comment: {type: [string, 'null']}}
        seq: {type: integer, description: That of its `turn.accepted`.}
        ts: {type: string, format: date-time}
        input: {type: string}
        scenarios: {type: array, items: {type: string}, description: Absent if the message had none.}
        queue_position: {type: integer, description: When it was accepted.}
        retry_of: {anyOf: [{$ref: '#/components/schemas/TurnId'}, {type: 'null'}]}
        status: {enum: [queued, running, completed, failed, cancelled]}
        outcome: {anyOf: [{$ref: '#/components/schemas/TurnEvent'}, {type: 'null'}], description: The terminal event.}
        attachments:
          type: array
          items:
            type: object
            additionalProperties: false
            required: [attachment_id, original_name, bytes, sha256, revision, conversion]
            description: A document has no `mode` or `mime_type`, and its `bytes` and `sha256` are its text's.
            properties:
              attachment_id: {type: string}
              original_name: {type: string}
              mime_type: {type: string}
              bytes: {type: integer}
              sha256: {type: string}
              revision: {const: 1}
              mode: {const: native}
              conversion: {type: object, maxProperties: 0}
        agents:
          type: array
          items: {$ref: '#/components/schemas/TurnAgent'}
          description: The orchestrator first, then members as they started.
        usage: {$ref: '#/components/schemas/Tokens'}
        delegation:
          anyOf: [{$ref: '#/components/schemas/TurnEvent'}, {type: 'null'}]
          description: An `agent.delegated` whose child has yet to start.
        requests:
          type: array
          items: {$ref: '#/components/schemas/TurnEvent'}
          description: Approvals, forms and client tools that await an answer.
        artifacts: {type: array, items: {$ref: '#/components/schemas/TurnEvent'}}
        notices:
          type: array
          items: {$ref: '#/components/schemas/TurnEvent'}
          description: The other events, such as steers and compactions.

    TurnAgent:
      type: object
      additionalProperties: false
      required: [instance_id, name, role, parent_id, model, mode, title, task, call_id, status, text, step_ends,
        reasoning, thinking, plan, failure, retry, tool_calls, usage, context_tokens, window_tokens]
      properties:
        instance_id: {type: string}
        name: {type: string}
        role: {enum: [orchestrator, member]}
        parent_id: {type: [string, 'null']}
        model: {type: string}
        mode: {enum: [foreground, background, null]}
        title: {type: [string, 'null']}
        task: {type: [string, 'null'], description: A member's prompt.}
        call_id: {type: [string, 'null'], description: The parent's call that started it.}
        status: {enum: [running, completed, failed, cancelled]}
        text: {type: string, description: The text that stands.}
        step_ends:
          type: array
          items: {type: integer}
          description: The length of its `text` at each `agent.usage`, in UTF-16 units. A retry may have cut it since.
        reasoning: {type: array, items: {type: string}, description: Finished stretches.}
        thinking: {type: string, description: The unfinished stretch.}
        plan: {type: [string, 'null']}
        failure:
          type: [object, 'null']
          additionalProperties: false
          required: [code, message]
          properties: {code: {type: string}, message: {type: string}}
        retry:
          description: Set while it waits to ask the model again.
          type: [object, 'null']
          additionalProperties: false
          required: [attempt, max_attempts, delay_ms, code]
          properties:
            attempt: {type: integer}
            max_attempts: {type: integer}
            delay_ms: {type: integer}
            code: {type: string}
        tool_calls: {type: array, items: {$ref: '#/components/schemas/ToolCall'}}
        usage: {$ref: '#/components/schemas/Tokens'}
        context_tokens: {type: [integer, 'null']}
        window_tokens: {type: [integer, 'null']}

    ToolCall:
      type: object
      additionalProperties: false
      required: [call_id, tool_name, kind, args, source, status, progress, result, text_offset]
      properties:
        call_id: {type: string}
        tool_name: {type: string}
        kind: {$ref: '#/components/schemas/ToolKind'}
        args: {type: object}
        source: {type: [string, 'null'], description: The MCP server or package pool.}
        status: {enum: [running, completed, failed]}
        cause: {enum: [stopped, refused], description: Of a failure that is not the tool's own.}
        progress: {type: string}
        result: {type: [string, 'null']}
        text_offset: {type: integer, description: "Its place in the agent's `text`, in UTF-16 units."}

    ToolKind: {enum: [server, client, knowledge, code]}

    TurnEvent:
      description: An event, with a shorter envelope.
      type: object
      additionalProperties: false
      required: [seq, ts, type, agent_id, data, ext]
      properties:
        seq: {type: integer}
        ts: {type: string, format: date-time}
        type: {type: string}
        agent_id: {type: [string, 'null']}
        data: {type: object}
        ext: {type: object}
        call_id: {type: [string, 'null'], description: 'Of a notice: the call whose request it closed.'}
        text_offset: {type: integer, description: "Of a notice: the length of the orchestrator's `text` when it came."}
        call_count: {type: integer, description: 'Of a notice: how many calls the orchestrator had made by then.'}
      allOf: [{$ref: 'events.schema.json#/$defs/Payload'}]

    Tokens:
      type: object
      additionalProperties: false
      required: [input_tokens, output_tokens, cost_usd]
      properties:
        input_tokens: {type: integer}
        output_tokens: {type: integer}
        cost_usd: {type: [number, 'null'], description: Null if a model has no `price`.}

    Workspace:
      type: object
      additionalProperties: false
      required: [id, name, metadata, project_id, user_id, created_by_user_id, created_at, updated_at]
      properties:
        id: {type: string}
        name: {type: string}
        metadata: {type: object}
        project_id: {type: string}
        user_id: {type: string}
        created_by_user_id: {type: string}
        created_at: {type: string, format: date-time}
        updated_at: {type: string, format: date-time}

    Chat:
      type: object
      additionalProperties: false
      required: [id, workspace_id, team_id, title, activity, project_id, user_id, created_by_user_id, created_at,
        updated_at]
      properties:
        id: {$ref: '#/components/schemas/ChatId'}
        workspace_id: {type: string}
        team_id: {type: string}
        title: {type: [string, 'null']}
        activity:
          enum: [idle, working, waiting, stopping]
          description: What its turn is doing. `waiting` is for an approval, a form or a client tool's output.
        project_id: {type: string}
        user_id: {type: string}
        created_by_user_id: {type: string}
        created_at: {type: string, format: date-time}
        updated_at: {type: string, format: date-time}
        snippet: {type: string, description: 'With `q`: one line of plain text around a match.'}
        turn_id:
          anyOf: [{$ref: '#/components/schemas/TurnId'}, {type: 'null'}]
          description: 'With `q`: the turn that the snippet is from, if that is known.'

    Completion:
      type: object
      additionalProperties: false
      required: [id, workspace_id, chat_id, team_id, api_key_id, status, finish_reason, model_orchestrator,
        models_subagents, usage, cost_usd, started_at, finished_at, duration_ms, project_id, user_id,
        created_by_user_id, created_at, updated_at]
      properties:
        id: {$ref: '#/components/schemas/TurnId'}
        workspace_id: {type: string}
        chat_id: {$ref: '#/components/schemas/ChatId'}
        team_id: {type: string}
        api_key_id: {type: string}
        status: {enum: [running, succeeded, failed, canceled]}
        finish_reason: {enum: [stop, error, canceled, null]}
        model_orchestrator: {type: string}
        models_subagents: {type: array, items: {type: string}}
        usage:
          description: Zero until the turn ends.
          type: object
          additionalProperties: false
          required: [prompt_tokens, completion_tokens]
          properties: {prompt_tokens: {type: integer}, completion_tokens: {type: integer}}
        cost_usd: {type: [number, 'null']}
        started_at: {type: string, format: date-time}
        finished_at: {type: [string, 'null'], format: date-time}
        duration_ms: {type: [integer, 'null']}
        project_id: {type: string}
        user_id: {type: string}
        created_by_user_id: {type: string}
        created_at: {type: string, format: date-time}
        updated_at: {type: string, format: date-time}

    Attachment:
      type: object
      additionalProperties: false
      required: [attachment_id, workspace_id, chat_id, original_name, mime_type, byte_size, lifecycle, attached_at,
        expires_at, revision, derived, conversion, usage_cost]
      properties:
        attachment_id: {type: string}
        workspace_id: {type: string}
        chat_id: {$ref: '#/components/schemas/ChatId'}
        original_name: {type: string}
        mime_type: {type: string}
        byte_size: {type: integer}
        lifecycle: {enum: [uploaded, ready, deleted], description: A message can name it once it is `ready`.}
        attached_at: {type: [string, 'null'], format: date-time, description: When a message named it.}
        expires_at: {type: string, format: date-time, description: 'In the year 9999: it lasts as long as its chat.'}
        revision: {const: 1}
        derived:
          description: A document's text, once it is converted.
          type: [object, 'null']
          additionalProperties: false
          required: [sha256, bytes, conversion]
          properties: {sha256: {type: string}, bytes: {type: integer}, conversion: {type: object, maxProperties: 0}}
        conversion:
          type: object
          additionalProperties: false
          required: [status, error_code, retryable, recoverable, next_retry_at]
          properties:
            status: {enum: [not_required, queued, running, completed, failed]}
            error_code:
              enum: [null, document_damaged, document_encrypted, document_too_complex, document_has_no_text,
                converter_unavailable, storage_full]
            error_message: {type: string, description: 'After a failure, what the person can do.'}
            retryable: {type: boolean}
            recoverable: {const: false}
            next_retry_at: {type: 'null'}
        usage_cost:
          description: An upload costs nothing.
          type: object
          required: [basis]
          properties: {basis: {const: none}}

    FileContent:
      type: object
      required: [path, content]
      properties:
        path: {type: string, description: With or without the first `/`.}
        content: {type: string, minLength: 1, description: Up to 1 MiB.}

    File:
      type: object
      additionalProperties: false
      required: [path, name, type, size, modified_at, mime_type]
      properties:
        path: {type: string}
        name: {type: string}
        type: {enum: [file, directory]}
        size: {type: integer}
        modified_at: {type: [string, 'null'], format: date-time}
        mime_type: {type: [string, 'null']}
        content: {type: string, description: 'Of a file, on GET.'}
        entries:
          type: array
          items: {$ref: '#/components/schemas/File'}
          description: Of the directory that was asked for.

    AgentFields:
      type: object
      properties:
        name: {type: string, minLength: 1, maxLength: 255}
        system_prompt: {type: string, minLength: 1}
        mode: {enum: [primary, subagent], description: Only a primary agent can orchestrate.}
        description: {type: [string, 'null'], description: What the orchestrator is told of it.}
        model: {type: [string, 'null'], description: An id from `/models`; by default the first.}
        tools_enabled:
          $ref: '#/components/schemas/ToolNames'
          description: Built-in tools, and sources as `source:NAME`.
        external_tools_enabled: {$ref: '#/components/schemas/ToolNames', description: Client tools.}
        permissions:
          type: object
          description: 'By a tool''s name, `source:NAME` or `*`.'
          maxProperties: 256
          additionalProperties: {enum: [allow, ask, deny]}
        config: {type: object, description: 'Must be empty, and the next two must be false.'}
        can_write_knowledge: {type: boolean}
        can_write_skills: {type: boolean}

    Agent:
      type: object
      additionalProperties: false
      required: [id, name, system_prompt, mode, description, model, tools_enabled, external_tools_enabled, permissions,
        config, can_write_knowledge, can_write_skills, project_id, user_id, created_by_user_id, created_at, updated_at]
      properties:
        id: {type: string}
        name: {type: string}
        system_prompt: {type: string, description: 'A placeholder, for a configured agent.'}
        mode: {enum: [primary, subagent]}
        description: {type: [string, 'null']}
        model: {type: [string, 'null']}
        tools_enabled: {$ref: '#/components/schemas/ToolNames'}
        external_tools_enabled: {$ref: '#/components/schemas/ToolNames'}
        permissions: {type: object}
        config: {type: object}
        can_write_knowledge: {type: boolean}
        can_write_skills: {type: boolean}
        read_only: {const: true, description: It comes from the configuration.}
        project_id: {type: string}
        user_id: {type: string}
        created_by_user_id: {type: string}
        created_at: {type: string, format: date-time}
        updated_at: {type: string, format: date-time}

    ToolNames: {type: array, items: {type: object, required: [name], properties: {name: {type: string}}}}

    TeamFields:
      type: object
      properties:
        name: {type: string, minLength: 1, maxLength: 255}
        description: {type: [string, 'null']}
        orchestrator_id: {type: string, description: A primary agent.}
        members:
          type: array
          items:
            type: object
            required: [agent_definition_id]
            properties: {agent_definition_id: {type: string}, role: {type: [string, 'null'], maxLength: 255}}
          maxItems: 32

    Team:
      type: object
      additionalProperties: false
      required: [id, name, description, orchestrator_id, members, project_id, user_id, created_by_user_id, created_at,
        updated_at]
      properties:
        id: {type: string}
        name: {type: string}
        description: {type: [string, 'null']}
        orchestrator_id: {type: string}
        members:
          type: array
          items:
            type: object
            additionalProperties: false
            required: [agent_definition_id, name, position, role]
            properties:
              agent_definition_id: {type: string}
              name: {type: string}
              position: {type: integer}
              role: {type: [string, 'null']}
        read_only: {const: true, description: It comes from the configuration.}
        project_id: {type: string}
        user_id: {type: string}
        created_by_user_id: {type: string}
        created_at: {type: string, format: date-time}
        updated_at: {type: string, format: date-time}

    ToolFields:
      type: object
      properties:
        description: {type: [string, 'null']}
        parameters: {description: A JSON Schema., type: object, required: [type], properties: {type: {const: object}}}
        timeout_seconds: {type: integer, minimum: 1, maximum: 600, default: 120}

    Tool:
      type: object
      additionalProperties: false
      required: [id, name, kind, description, parameters, timeout_seconds, created_at, updated_at]
      properties:
        id: {type: string}
        name: {type: string}
        kind: {const: client}
        description: {type: [string, 'null']}
        parameters: {type: object}
        timeout_seconds: {type: integer}
        created_at: {type: string, format: date-time}
        updated_at: {type: string, format: date-time}

    SkillFields:
      type: object
      properties:
        name: {type: string, pattern: '^[a-z][a-z0-9_-]*$', maxLength: 64}
        description: {type: [string, 'null']}
        content: {type: string, minLength: 1, maxLength: 65535}

    Skill:
      type: object
      additionalProperties: false
      required: [id, name, description, content, project_id, created_by_user_id, created_at, updated_at]
      properties:
        id: {type: string}
        name: {type: string}
        description: {type: [string, 'null']}
        content: {type: string, description: 'A placeholder, for a configured skill.'}
        project_id: {type: string}
        created_by_user_id: {type: string}
        created_at: {type: string, format: date-time}
        updated_at: {type: string, format: date-time}

    ScheduleFields:
      description: Takes `interval_minutes`, or `daily_at` with `timezone`; and `repeat_count` or `until`.
      type: object
      properties:
        prompt: {type: string, minLength: 1, maxLength: 16000}
        target_mode: {enum: [same_chat, new_chat], default: same_chat}
        interval_minutes: {type: [integer, 'null'], minimum: 1, maximum: 1000000}
        daily_at: {type: [string, 'null'], description: '`HH:MM`.'}
        timezone: {type: [string, 'null'], description: An IANA zone.}
        start_at: {type: [string, 'null'], format: date-time, description: No occurrence is earlier.}
        repeat_count: {type: [integer, 'null'], minimum: 1, maximum: 1000000}
        until: {type: [string, 'null'], format: date-time, description: Inclusive.}

    Schedule:
      type: object
      additionalProperties: false
      required: [id, workspace_id, origin_chat_id, team_id, status, prompt, target_mode, interval_minutes, daily_at,
        timezone, start_at, repeat_count, until, max_until, next_due_at, scheduled_count, delivery_count, created_at,
        updated_at]
      properties:
        id: {type: string}
        workspace_id: {type: string}
        origin_chat_id: {$ref: '#/components/schemas/ChatId'}
        team_id: {type: string}
        status: {enum: [active, completed]}
        prompt: {type: string}
        target_mode: {enum: [same_chat, new_chat]}
        interval_minutes: {type: [integer, 'null']}
        daily_at: {type: [string, 'null']}
        timezone: {type: [string, 'null']}
        start_at: {type: [string, 'null'], format: date-time}
        repeat_count: {type: [integer, 'null']}
        until: {type: [string, 'null'], format: date-time}
        max_until: {type: string, format: date-time, description: '366 days after it was made.'}
        next_due_at: {type: [string, 'null'], format: date-time}
        scheduled_count: {type: integer, description: 'Occurrences so far, skipped ones included.'}
        delivery_count: {type: integer}
        created_at: {type: string, format: date-time}
        updated_at: {type: string, format: date-time}

    Budget:
      type: object
      additionalProperties: false
      required: [name, key, tokens, tokens_limit, cost_usd, cost_limit_usd, resets_at]
      properties:
        name: {type: string}
        key: {type: string}
        tokens: {type: integer}
        tokens_limit: {type: [integer, 'null']}
        cost_usd: {type: number}
        cost_limit_usd: {type: [number, 'null']}
        resets_at: {type: string, format: date-time}

    UsageDay:
      type: object
      additionalProperties: false
      required: [date, completion_count, invocation_count, unknown_invocations, not_submitted_invocations, totals,
        by_api_key, by_project, media]
      properties:
        date: {type: string, format: date}
        completion_count: {type: integer, description: Turns.}
        invocation_count: {type: integer, description: Requests to models.}
        unknown_invocations: {type: integer, description: Those with no price.}
        not_submitted_invocations: {const: 0}
        totals:
          type: array
          items:
            type: object
            additionalProperties: false
            required: [currency, amount]
            properties: {currency: {const: USD}, amount: {type: string, description: A decimal.}}
        by_api_key:
          type: array
          items:
            type: object
            additionalProperties: false
            required: [api_key_id, completion_count, invocation_count, unknown_invocations, not_submitted_invocations,
              totals, unknown_currency_observations]
            properties:
              api_key_id: {type: string}
              completion_count: {type: integer}
              invocation_count: {type: integer}
              unknown_invocations: {type: integer}
              not_submitted_invocations: {const: 0}
              totals:
                type: array
                items:
                  type: object
                  additionalProperties: false
                  required: [currency, amount]
                  properties: {currency: {const: USD}, amount: {type: string, description: A decimal.}}
              unknown_currency_observations: {const: 0}
        by_project: {type: 'null'}
        media:
          description: Always empty.
          type: object
          required: [totals]
          properties: {totals: {type: array, maxItems: 0}}

    LogEntry:
      type: object
      additionalProperties: false
      required: [id, seq, ts, type, project_id, workspace_id, chat_id, turn_id, api_key_id, actor_api_key_id, agent,
        data]
      properties:
        id: {type: string}
        seq: {type: integer}
        ts: {type: string, format: date-time}
        type: {$ref: 'events.schema.json#/$defs/Type'}
        project_id: {type: string}
        workspace_id: {type: string}
        chat_id: {$ref: '#/components/schemas/ChatId'}
        turn_id: {$ref: '#/components/schemas/TurnId'}
        api_key_id: {type: string}
        actor_api_key_id: {type: 'null'}
        agent: {oneOf: [{$ref: 'events.schema.json#/$defs/Agent'}, {type: object, maxProperties: 0}]}
        data: {type: object, maxProperties: 0}

    PageLinks:
      description: Relative addresses.
      type: object
      additionalProperties: false
      required: [first, last, prev, next]
      properties:
        first: {type: string}
        last: {type: [string, 'null']}
        prev: {type: [string, 'null']}
        next: {type: [string, 'null']}

    PageMeta:
      type: object
      additionalProperties: false
      required: [current_page, last_page, per_page, from, to]
      properties:
        current_page: {type: integer}
        last_page: {type: integer}
        per_page: {type: integer}
        total: {type: integer, description: Logs give it on their last page only.}
        from: {type: [integer, 'null']}
        to: {type: [integer, 'null']}

    Capabilities:
      type: object
      additionalProperties: false
      required: [protocol_version, contract_version, supported_contract_versions, legacy_v2_mode, families, event_types,
        tool_kinds, features]
      properties:
        protocol_version: {const: 3}
        contract_version: {const: 3}
        supported_contract_versions: {const: [2, 3], description: The SDKs insist on 2; only 3 is served.}
        legacy_v2_mode: {const: historical_reads_replay_only}
        families: {type: array, items: {type: string}}
        event_types: {type: array, items: {$ref: 'events.schema.json#/$defs/Type'}}
        tool_kinds: {type: array, items: {$ref: '#/components/schemas/ToolKind'}}
        features: {type: array, items: {type: string}}

    Model:
      type: object
      additionalProperties: false
      required: [id, object, type, created, owned_by, deprecated, selectable, sunset_at]
      properties:
        id: {type: string}
        context_length: {type: integer, description: Its `context_window`.}
        object: {const: model}
        type: {const: llm}
        created: {const: 0}
        owned_by: {const: operator}
        deprecated: {const: false}
        selectable: {const: true}
        sunset_at: {type: 'null'}

    User:
      type: object
      additionalProperties: false
      required: [project_id, suspended, stored_bytes]
      properties:
        project_id: {type: string}
        suspended: {type: boolean}
        stored_bytes: {type: integer}

    ListedUser:
      type: object
      additionalProperties: false
      required: [name, realm, backend, project_id, suspended, stored_bytes, last_seen_at, use]
      properties:
        name: {type: [string, 'null'], description: 'Null if she is erased, or version 0.1.0 kept no name.'}
        realm: {type: [string, 'null']}
        backend: {type: [string, 'null'], description: The back end whose own user she is.}
        project_id: {type: string}
        suspended: {type: boolean}
        stored_bytes: {type: integer}
        last_seen_at: {type: [string, 'null'], format: date-time, description: To within an hour.}
        use:
          type: object
          additionalProperties: false
          required: [month, turns, requests, unpriced_requests, input_tokens, output_tokens, cost_usd, models]
          properties:
            month: {type: string}
            turns: {type: integer}
            requests: {type: integer}
            unpriced_requests: {type: integer, description: Those that `cost_usd` lacks.}
            input_tokens: {type: integer}
            output_tokens: {type: integer}
            cost_usd: {type: number}
            models:
              type: array
              items:
                type: object
                additionalProperties: false
                required: [model, requests, unpriced_requests, input_tokens, output_tokens, cost_usd]
                properties:
                  model: {type: [string, 'null'], description: 'Null, as the tokens are, for what version 0.1.0 counted.'}
                  requests: {type: integer}
                  unpriced_requests: {type: integer}
                  input_tokens: {type: [integer, 'null']}
                  output_tokens: {type: [integer, 'null']}
                  cost_usd: {type: number}

    Status:
      type: object
      additionalProperties: false
      required: [status, redis, models, sources]
      properties:
        status: {enum: [ok, degraded, down]}
        redis:
          type: object
          additionalProperties: false
          required: [up]
          properties:
            up: {type: boolean}
            forgetful: {type: boolean}
            evicting: {type: boolean}
            short_of_replicas: {type: boolean}
            full: {type: boolean}
            unsafe: {type: boolean}
            fix: {type: string, description: 'What to change, while `unsafe` is true.'}
        models:
          type: object
          additionalProperties:
            type: object
            additionalProperties: false
            required: [state]
            properties:
              state: {$ref: '#/components/schemas/Health'}
              failures_in_a_row: {type: integer}
              latest_result: {type: string, description: '`ok`, or a failure code.'}
              latest_at: {type: string, format: date-time}
        sources:
          type: object
          additionalProperties:
            type: object
            additionalProperties: false
            required: [state]
            properties: {state: {$ref: '#/components/schemas/Health'}}

    Health: {enum: [unknown, up, down]}

title: Qwen Code
homes: $QWEN_RUNTIME_DIR $QWEN_HOME $HOME/.qwen
login_files: oauth_creds.json settings.json .env
exits_quietly: true
status_on_screen: true
mode_on_screen: true
command_marker: QWEN_CODE

options:
  switches:
    --telemetry --telemetry-log-prompts -d --debug --insecure -y --yolo --experimental-lsp --restore-ask-user-question
    --openai-logging
  lists:
    --fallback-model --allowed-mcp-server-names --allowed-tools -e --extensions --include-directories --add-dir
    --core-tools --exclude-tools --disabled-slash-commands
  prompts: -i --prompt-interactive
  conversations: -c --continue -r --resume --session-id --fork-session --worktree
  headless:
    -p --prompt --acp -l --list-extensions --input-format -o --output-format --include-partial-messages --json-schema -h
    --help -v --version auth board channel extensions hooks mcp review sandbox serve sessions update
  unwatched:
    --bare --safe-mode -s --sandbox --chat-recording --no-chat-recording --screen-reader --json-fd --json-file
    --input-file

variables:
  QWEN_HOME QWEN_RUNTIME_DIR QWEN_MODEL OPENAI_MODEL ANTHROPIC_MODEL GEMINI_MODEL QWEN_SYSTEM_MD QWEN_CODE_SYSTEM_*_PATH
  QWEN_CODE_DISABLE_* QWEN_CODE_ENABLE_* QWEN_TELEMETRY_* QWEN_USAGE_STATISTICS_ENABLED DASHSCOPE_API_KEY
  BAILIAN_CODING_PLAN_API_KEY
accounts:
  - {keys: OPENAI_API_KEY, routes: OPENAI_BASE_URL}
  - {keys: ANTHROPIC_API_KEY, routes: ANTHROPIC_BASE_URL}
  - {keys: GEMINI_API_KEY GOOGLE_API_KEY}
markers: QWEN_CODE QWEN_CODE_NO_RELAUNCH QWEN_CODE_SESSION_ID QWEN_CODE_PROJECT_DIR QWEN_CODE_AGENT_ID QWEN_CODE_CLI

hook_switches:
  - key: disableAllHooks
    off: true
    files: ['/etc/qwen-code/settings.json', '{directory}/.qwen/settings.json', '{home}/settings.json']

launch:
  resume: --resume $conversation
  native: --input-file $run/input.jsonl --json-file $run/events.jsonl
  env:
    QWEN_CODE_SYSTEM_DEFAULTS_PATH: $run/defaults.json
  files:
    # Defaults yield to the user's settings, and their hooks run beside the user's. The offers would stop a run.
    defaults.json: |
      {"hooks": $hooks,
       "ui": {"enableWelcomeBack": false, "enableUserFeedback": false, "enableFollowupSuggestions": false}}
system_defaults: /etc/qwen-code/system-defaults.json
lease_permissions:
  allow: [Bash(hostagent lease *)]
  ask: [Bash(hostagent lease *>*)]

modes:
  option: --approval-mode
  names:
    plan: plan
    plan mode: plan
    Ask permissions: default
    auto-accept edits: auto-edit
    auto_edit: auto-edit
    Auto mode: auto
    YOLO mode: yolo
  pattern: '(plan mode|Ask permissions|auto-accept edits|Auto mode|YOLO mode)(?:\s+\(shift.*)?(?:\n(?!─{10}).*+){0,4}\Z'
  bypass: yolo
  bypass_switches: -y --yolo

hook_fields: {conversation: session_id, transcript: transcript_path, mode: permission_mode}
signs_of_life: MessageDisplay
hooks:
  - {event: SessionStart, unless: &inner {agent_id: .+}, signal: note}
  - {event: UserPromptSubmit, when: {submitted_prompt: .+}, unless: *inner, signal: prompt, prompt: prompt, tentative: true}
  # In vim mode this is a prompt too, and after a Stop hook it is that hook's objection. After a tool it is empty.
  - {event: UserPromptSubmit, when: {prompt: .+}, unless: *inner, signal: busy, prompt: prompt}
  - event: PermissionRequest
    when: {tool_name: ask_user_question|exit_plan_mode}
    signal: dialog
  - event: PermissionRequest
    signal: dialog
    question: '{tool_name}: {tool_input.command|tool_input.file_path|tool_input.url|tool_input}'
    handle: '{tool_name} {tool_input}'
  - event: PostToolUse
    signal: tool
    command: tool_input.command
    output: tool_response.returnDisplay.output|tool_response.llmContent.text|tool_response.llmContent
  - {event: PostToolUseFailure, signal: tool, command: tool_input.command, output: error}
  - event: Stop
    unless: *inner
    signal: done
    tentative: true
    reply: last_assistant_message
    background: background_tasks[status=running]|crons
  - event: StopFailure
    unless: *inner
    signal: failed
    error: error_details|last_assistant_message|error
    status: error
    statuses: {rate_limit: 429, authentication_failed: 401, billing_error: 402, server_error: 500}
  - {event: Notification, when: {notification_type: idle_prompt}, signal: idle}

transcript:
  folder: projects/$slug/chats
  file: $conversation.jsonl
  directory: cwd
  messages:
    - {kind: prompt, when: &typed {type: user, provenance: real_user}, text: message.parts.text}
    - {kind: answer, when: {type: assistant}, text: &said 'message.parts[thought!=true].text'}
    - {kind: tool, when: {type: assistant}, each: message.parts.functionCall, text: name, arguments: args}
    - kind: error
      when: {systemPayload.uiEvent.error_message: .+, subtype: ui_telemetry}
      unless: &side {systemPayload.uiEvent.subagent_name: .+, systemPayload.uiEvent.function_name: .+}
      text: systemPayload.uiEvent.error_message
  usage:  # these entries cover subagents too
    when: {subtype: ui_telemetry}
    id: uuid
    input: systemPayload.uiEvent.input_token_count
    output: systemPayload.uiEvent.output_token_count
    cache_read: systemPayload.uiEvent.cached_content_token_count
    cache_in_input: true
  marks:
    - {signal: prompt, when: *typed, prompt: message.parts.text}
    - {signal: cancelled, when: {toolCallResult.status: cancelled}, tentative: true}
    - {signal: done, when: {type: assistant}, unless: {message.parts.functionCall: .+}, reply: *said, tentative: true}
    - signal: failed
      when: {systemPayload.uiEvent.error_message: .+}
      unless: *side
      error: systemPayload.uiEvent.error_message
      status: systemPayload.uiEvent.status_code
      tentative: true
    - {signal: busy, when: {type: user|assistant|tool_result}}

# The input box lies between two rules, above a footer. A long conversation has a scroll bar at the right.
fragments:
  top: '^─{10}.*+\n'
  bottom: '\n─{10,}(?:\n(?!─{10}| *[›❯●] \d+\. ).*+){0,14}\Z'
  end: '(?:\n[ █│]*+)*\n *\S+ +Waiting for user confirmation\.\.\.\Z'
  bar: '[ █│]*+\n'
patterns:
  empty: '${top}[>*] +Type your message or @path/to/file${bottom}'
  draft: '${top}[>*!] .*+(?:\n(?!─{10}).*+)*${bottom}'
  login: 'Select Authentication Method|Connect a Provider|Waiting for authorization'
  dialog: 'Waiting for user confirmation|[›❯●] +\d+\. |(?i:enter:? (to )?(select|submit|confirm))'
  loading: 'Initializing\.\.\.'
signs:
  failed: '^ +✕ \[(API Error: (?:(?! *> |─{10}).*\n)+)─{10}'
  returns_prompt: true
  rejected: 'UserPromptSubmit operation blocked by hook:${bar} *(.*?)${bar}(?:(?! *> |─{10}).*\n)*─{10}'
  working: '\A[◐◑◒◓✳]|esc to cancel\)\n(?:.*\n){0,8}─{10}|^ +Enter to steer'
  cancelled: 'Request cancelled\.${bar}(?:${bar})*─{10}'

dialogs:
  interrupt: [C-c]  # beside a draft, Escape only offers to clear that
  clear: [C-u, BSpace]
  questions:
    - kind: permission
      pattern: '^ +\? (?P<tool>Shell) .*\n(?: +\S.*\n)*?${bar}(?P<text>(?:(?! +\? Shell ).*\n)+?)${bar} +Allow execution of.*\n(?:.*\n){1,4}?(?P<rows> +(?:› )?1\. (?:.*\n){2,12}?)${end}'
      allow: ['{number:^Yes, allow once}']
      deny: [Escape]
    - kind: permission
      pattern: '^ +\? (?P<tool>\w+) (?P<text>(?:(?! +\? \w+ ).*\n)+?) +(?:Do you want to proceed|Apply this change|Allow execution of).*\n(?:.*\n){0,4}?(?P<rows> +(?:› )?1\. Yes, allow once(?:.*\n){2,12}?)${end}'
      allow: ['{number:^Yes, allow once}']
      deny: [Escape]
    - kind: choice
      pattern: '^ +\? AskUserQuestion .*\n${bar}.*\n${bar}(?P<text>(?:(?! +\? AskUserQuestion ).*\n)+?)${bar}(?P<rows> +(?:❯ )?1\. (?:(?! +↑/↓).*\n)+) +↑/↓: Navigate.*${end}'
      typing_row: true
      choose: ['{number}']
      deny: [Escape]

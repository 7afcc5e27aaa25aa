title: pi
homes: $PI_CODING_AGENT_DIR $HOME/.pi/agent
login_files: auth.json
resume_with: --session $conversation
says_when_ready: true
exits_quietly: true
status_on_screen: true  # for the dialogs of the user's own extensions
plugin: true

options:
  switches:
    -nt --no-tools -nbt --no-builtin-tools -ne --no-extensions -ns --no-skills -np --no-prompt-templates --no-themes -nc
    --no-context-files --verbose --offline
  conversations: -c --continue -r --resume --session --fork
  headless: -p --print --mode --export --list-models -h --help -v --version install remove uninstall update list config
  unwatched: --no-session --session-dir

variables:
  PI_CODING_AGENT_DIR PI_PACKAGE_DIR PI_OFFLINE PI_TELEMETRY PI_SKIP_VERSION_CHECK PI_CACHE_RETENTION GEMINI_API_KEY
  DEEPSEEK_API_KEY GROQ_API_KEY CEREBRAS_API_KEY XAI_API_KEY FIREWORKS_API_KEY OPENROUTER_API_KEY AI_GATEWAY_API_KEY
  ZAI_API_KEY MISTRAL_API_KEY MINIMAX_API_KEY MOONSHOT_API_KEY OPENCODE_API_KEY KIMI_API_KEY
accounts:
  - keys: ANTHROPIC_API_KEY ANTHROPIC_OAUTH_TOKEN
  - keys: OPENAI_API_KEY
  - keys: AZURE_OPENAI_API_KEY
    routes: AZURE_OPENAI_BASE_URL AZURE_OPENAI_RESOURCE_NAME
    extras: AZURE_OPENAI_API_VERSION AZURE_OPENAI_DEPLOYMENT_NAME_MAP
clouds:
  aws: []
  google: []
markers: PI_CODING_AGENT PI_CODING_AGENT_SESSION_DIR  # the second would put the transcript out of sight

launch:
  resume: --session $transcript
  always: --extension $run/extension.mjs
  briefing: --append-system-prompt $briefing
  copies: extension.mjs

hook_fields: {conversation: conversation, transcript: transcript}
hooks:
  - {event: ready, signal: ready}
  - {event: prompt, signal: prompt, prompt: prompt}
  - {event: tool, signal: tool, command: command, output: output}
  - {event: done, signal: done, reply: reply}
  - {event: failed, signal: failed, error: error, status: status}
  - {event: cancelled, signal: cancelled}

transcript:
  folder: sessions/-$slug--
  slug: '[/\\:]'
  file: '*_$conversation.jsonl'
  directory: cwd
  messages:
    - {kind: prompt, when: {message.role: user}, text: 'message.content[type=text].text'}
    - {kind: answer, when: {message.role: assistant}, text: 'message.content[type=text].text'}
    - kind: tool
      when: {message.role: assistant}
      each: message.content[type=toolCall]
      text: name
      arguments: arguments
    - {kind: error, when: {message.stopReason: error}, text: message.errorMessage}
  usage:
    when: {message.role: assistant}
    id: '{id} {timestamp}'
    input: message.usage.input
    output: message.usage.output
    cache_read: message.usage.cacheRead
    cache_write: message.usage.cacheWrite
    cost: message.usage.cost.total
  marks:
    - {signal: prompt, when: {message.role: user}, prompt: 'message.content[type=text].text'}
    - {signal: cancelled, when: {message.stopReason: aborted}}
    - {signal: failed, when: {message.stopReason: error}, error: message.errorMessage, tentative: true}
    - {signal: done, when: {message.stopReason: stop|length}, reply: 'message.content[type=text].text', tentative: true}
    - {signal: busy, when: {message.role: assistant|toolResult}}

# The input box lies between two rules, above a footer. A menu takes its place, with a blank line below the first rule.
fragments:
  top: '^(?:─{10,}|─── ↑ \d+ more ─+)\n'
  # A line overflows, and pushes the rule along, where pi and tmux disagree on the width of a character.
  bottom: '\n *(?:─{10,}|─── ↓ \d+ more ─+)(?:\n(?!─{10}).*+){1,12}\Z'
patterns:
  overlay: '(?:Esc to cancel|ctrl\+c\s+cancel)\n?${bottom}'
  empty: '${top} *${bottom}'
  draft: '${top}(?!\n).*+(?:\n(?! *─{3}).*+)*${bottom}'
  dialog: '(?i)enter (select|submit|confirm)|escape/ctrl\+c cancel|esc to cancel'
dialogs:
  questions:
    - kind: choice  # the menu with which an extension asks
      pattern: '^─{10,}\n\n(?P<text>(?: (?!→|  ).*\n|\n)+?)\n(?P<rows>(?: (?:→ |  )\S.*\n)+)\n ↑↓ navigate .*\n(?:.*\n){1,2}─{10,}(?:\n(?!─{3}).*+){1,12}\Z'
      row: '^ (?P<selected>→)? +(?P<label>\S.*)'
      choose: ['{move}', Enter]
      deny: [Escape]
signs:
  working: '^ [⠀-⣿] \S.*\n(?:.*\n){0,8}─{3}'

title: Claude Code
homes: $CLAUDE_CONFIG_DIR $HOME/.claude
login_files: .credentials.json
resume_with: --resume $conversation
says_when_ready: true
mode_on_screen: true

options:
  switches:
    --dangerously-skip-permissions --allow-dangerously-skip-permissions --verbose --ide --chrome --no-chrome
    --strict-mcp-config --disable-slash-commands --mcp-debug --brief --allow-account-switch --ax-screen-reader
    --exclude-dynamic-system-prompt-sections --restricted
  lists:
    --add-dir --allowedTools --allowed-tools --disallowedTools --disallowed-tools --tools --mcp-config --betas --file
  conversations: -r --resume -c --continue --fork-session --session-id --from-pr --teleport
  headless:
    -p --print --bg --background --cloud --environment --desktop -v --version -h --help accept-program agents attach
    auth auto-mode doctor gateway import install logs mcp plugin plugins purge respawn rm setup-token stop kill
    ultrareview update upgrade
  unwatched: --bare --safe-mode --no-session-persistence --tmux

variables:
  CLAUDE_CONFIG_DIR ANTHROPIC_*MODEL ANTHROPIC_*_AWS_REGION DISABLE_AUTOUPDATER DISABLE_TELEMETRY
  DISABLE_ERROR_REPORTING CLAUDE_CODE_DISABLE_* CLAUDE_CODE_MAX_* CLAUDE_CODE_USE_* CLAUDE_CODE_CLIENT_CERT
  CLAUDE_CODE_CLIENT_KEY*
accounts:
  - keys:
      ANTHROPIC_API_KEY ANTHROPIC_AUTH_TOKEN CLAUDE_CODE_OAUTH_TOKEN ANTHROPIC_PROFILE ANTHROPIC_AWS_API_KEY
      ANTHROPIC_FOUNDRY_API_KEY ANTHROPIC_FOUNDRY_AUTH_TOKEN
    routes:
      ANTHROPIC_BASE_URL ANTHROPIC_*_BASE_URL ANTHROPIC_FOUNDRY_RESOURCE CLAUDE_CODE_USE_BEDROCK CLAUDE_CODE_USE_MANTLE
      CLAUDE_CODE_USE_ANTHROPIC_AWS CLAUDE_CODE_USE_VERTEX CLAUDE_CODE_USE_ANTHROPIC_GOOGLE_CLOUD
      CLAUDE_CODE_USE_FOUNDRY CLAUDE_CODE_USE_GATEWAY
    extras:
      ANTHROPIC_CUSTOM_HEADERS CLAUDE_CODE_SKIP_*_AUTH ANTHROPIC_*WORKSPACE_ID ANTHROPIC_GOOGLE_CLOUD_*
      ANTHROPIC_BEDROCK_*
clouds:
  aws: CLAUDE_CODE_USE_BEDROCK CLAUDE_CODE_USE_MANTLE CLAUDE_CODE_USE_ANTHROPIC_AWS
  google: CLAUDE_CODE_USE_VERTEX CLAUDE_CODE_USE_ANTHROPIC_GOOGLE_CLOUD
markers:
  CLAUDECODE CLAUDE_CODE_CHILD_SESSION CLAUDE_CODE_ENTRYPOINT CLAUDE_CODE_SESSION_ID CLAUDE_CODE_SSE_PORT
  CLAUDE_CODE_RESUME_INTERRUPTED_TURN

hook_switches:
  - key: allowManagedHooksOnly
    off: true
    files: /etc/claude-code/managed-settings.d/*.json /etc/claude-code/managed-settings.json {home}/remote-settings.json
  - key: disableAllHooks
    off: true
    files:
      /etc/claude-code/managed-settings.d/*.json /etc/claude-code/managed-settings.json {home}/remote-settings.json
      {directory}/.claude/settings.local.json {directory}/.claude/settings.json {home}/settings.json
# Under the first of these, Claude Code refuses to start with --plugin-dir. Under the second, it leaves the mod out.
mod_switches:
  - key: disableSideloadFlags
    off: true
    files: /etc/claude-code/managed-settings.d/*.json /etc/claude-code/managed-settings.json {home}/remote-settings.json
  - key: allowManagedModsOnly
    off: true
    files: /etc/claude-code/managed-settings.d/*.json /etc/claude-code/managed-settings.json {home}/remote-settings.json
# Offers that would stop an unattended run, or take it away: a resume from a summary, a survey, and a hand-over to
# Claude Code's own daemon.
quiet_env:
  CLAUDE_CODE_RESUME_THRESHOLD_MINUTES: '1000000000'
  CLAUDE_CODE_DISABLE_FEEDBACK_SURVEY: '1'
  CLAUDE_CODE_DISABLE_AGENT_VIEW: '1'
# These do what the options under `unwatched` do.
unwatched_env: CLAUDE_CODE_SIMPLE CLAUDE_CODE_SAFE_MODE CLAUDE_CODE_SKIP_PROMPT_HISTORY
# A thread of its own for mods would cost 8 MB.
mod_env:
  CLAUDE_CODE_HOOKS_SAME_THREAD: '1'

hooks:
  SessionStart: ''
  UserPromptSubmit: ''
  PermissionRequest: ''
  PostToolUse: Bash|mcp__.*
  PostToolUseFailure: Bash|mcp__.*
  Stop: ''
  StopFailure: ''
# A first prompt's own hook tells all that SessionStart would, at half the cost to a boot. No matcher tells a resume at
# launch from /resume, so that is noticed by the end of the old conversation.
hooks_if_prompted:
  SessionStart: clear|fork
  SessionEnd: resume

# The footer's name for each permission mode, and the name that hooks and options have for it.
modes:
  plan: plan
  manual: default
  don't ask: dontAsk
  accept edits: acceptEdits
  auto: auto
  bypass permissions: bypassPermissions
mode_pattern:
  '(?m)(?:─{10}(?:\n(?!─{10}).*){0,12}\n +(?:-- [A-Z ]+ -- )?(?:⏸|⏵⏵) |\A(?s:.*)^(?=${plain_footer}\$))([a-z'' ]+?)(?: mode)? on\b.*(?:\n(?!─{10}).*){0,12}\Z'

# The input box is two rules with the prompt mark between them, and below it only a footer or a status line.
# A draft that does not fit has "↑ 3 more" in a rule, and may have its mark out of sight.
# For a screen reader there are no rules and no margins: the mode comes first, and then a line that begins with $.
# An announcement in brackets may follow that line.
fragments:
  top: '^─{10}.*+\n'
  bottom: '\n─{3}.*+(?<=─{10})(?:\n(?!─{10}).*+){0,12}\Z'
  plain_footer: '(?:plan|manual|auto|don''t ask|accept edits|bypass permissions)(?: mode)? on\b.*+\n(?:(?!\$|[a-z'' ]+ on\b).*+\n){0,6}'
patterns:
  overlay: '^Select with numbers .*+(?:\n.*+){0,4}\Z'
  empty: '${top}❯[ \xa0]*${bottom}|^${plain_footer}\$[ \xa0]*(?:\n\[.*\])?\s*\Z'
  draft: '(?:${top}[❯!]|^─+ ↑ \d+ more ─).*+(?:\n(?!─{10}).*+)*${bottom}|^${plain_footer}\$\xa0(?:.*+\n)*.*{cursor}(?:\n\[.*+)?\s*\Z'
  login: 'Select login method|Paste code here if prompted|Unable to connect to Anthropic services'
  dialog: '(?i)enter to (confirm|select|continue)|esc(ape)? (to cancel|for the list)|Do you want to proceed\?|Choose the text style'

dialogs:
  insert_mode: '^ *-- INSERT --'
  to_insert: [i]
  # In vim's normal mode, A leads to the end of the line in insert mode. In any other it is deleted with the line.
  clear: [A, C-u, BSpace]
  review: '^ *(?:❯ )?1\. Submit answers$'
  questions:
    - kind: plan
      pattern:
        '^ +(?P<text>Would you like to proceed\?|Exit plan mode\?)\n(?: .*+\n|\n)+?(?P<rows> +(?:❯ )?1\. Yes.*\n(?: .*+\n)+)\n?(?: .*+\n){0,2} .*\b(?:esc|enter|ctrl\+g) to\b.*+(?:\n .*+){0,2}\s*\Z'
      allow: ['{move:^Yes, (manually approve|and switch to default)}', Enter]
      deny: [Escape]
      deny_with_text: ['{move:last}', '{text}', Enter]
      reply: ['{move:last}', '{text}', Enter]
    - kind: choice
      pattern:
        '^ +Ask\b.*\n\n(?P<text>(?: .*+\n|\n)+?)(?P<rows> +(?:❯ )?1\. \[.\] .*\n(?: .*+\n)+)\n?(?: .*+\n){0,2} .*\b(?:esc|enter|ctrl\+g) to\b.*+(?:\n .*+){0,2}\s*\Z'
      row: '^ *(?P<selected>❯ )?(?P<number>\d+)\. \[.\] (?P<label>.+)'
      typing_row: true
      several: '^ +Ask  '
      deny: [Escape]
      choose: ['{move}', Space, '{move:last}', Down, Enter]
      reply: ['{move:last}', '{text}', Down, Enter]
    - kind: choice
      pattern:
        '^ +Ask\b.*\n\n(?P<text>(?: .*+\n|\n)+?)(?P<rows> +(?:❯ )?1\. (?!Submit answers).*\n(?: .*+\n)+)\n?(?: .*+\n){0,2} .*\b(?:esc|enter|ctrl\+g) to\b.*+(?:\n .*+){0,2}\s*\Z'
      typing_row: true
      several: '^ +Ask  '
      deny: [Escape]
      choose: ['{move}', Enter]
      reply: ['{move:last}', '{text}', Enter]
    # What a model has written is indented, so it cannot pass for a rule.
    - kind: permission
      pattern:
        '^─{10}.*\n (?P<tool>Bash) .*\n(?: .*+\n|\n)*╌+\n(?P<text>(?: .*+\n|\n)+)╌+\n(?: .*+\n|\n)*? Do you want to proceed\?\n(?P<rows>(?: .*+\n)+)\n?(?: .*+\n){0,2} .*\b(?:esc|enter|ctrl\+g) to\b.*+(?:\n .*+){0,2}\s*\Z'
      row: '^ *(?P<selected>❯ )?(?:(?P<number>\d+)\. )?(?P<label>(?:Yes|No)\b.*)'
      allow: ['{move:^Yes$}', Enter]
      deny: [Escape]
    - kind: permission
      pattern:
        '^─{10}.*\n(?P<text>(?: .*+\n|\n)+╌+\n(?:(?: .*+\n|\n)|╌+\n)+?) Do you want to .*\n(?P<rows>(?: .*+\n)+)\n?(?: .*+\n){0,2} .*\b(?:esc|enter|ctrl\+g) to\b.*+(?:\n .*+){0,2}\s*\Z'
      row: '^ *(?P<selected>❯ )?(?:(?P<number>\d+)\. )?(?P<label>(?:Yes|No)\b.*)'
      allow: ['{move:^Yes$}', Enter]
      deny: [Escape]
    # The same for a screen reader.
    - kind: plan
      pattern:
        '^(?:Permission Required: )?(?P<text>Would you like to proceed\?|Exit plan mode\?)\n(?:.*\n){0,2}(?P<rows>1\. Yes.*\n(?:.*\n){1,9})^Select with numbers .*+(?:\n.*+){0,4}\Z'
      allow: ['{number:^Yes, (manually approve|and switch to default)}', Enter]
      deny: [Escape]
    - kind: choice
      pattern:
        '^Question: .*\n> (?P<text>(?:(?!Question: ).*\n)+?)(?P<rows>1\. (?:(?!Question: ).*\n)+?)^Select with numbers .*+(?:\n.*+){0,4}\Z'
      row: '^(?P<number>\d+)\. (?P<label>.+?)(?: —.*)?$'
      typing_row: true
      deny: [Escape]
      choose: ['{number}', Enter]
      reply: ['{number:last}', Enter, '{see:^Text:}', '{text}', Enter]
    - kind: permission
      pattern:
        '^Permission Required: (?P<text>(?:(?!Permission Required: ).*\n)+?)Do you want to .*\n(?P<rows>(?:.*\n){2,12})^Select with numbers .*+(?:\n.*+){0,4}\Z'
      allow: ['{number:^Yes$}', Enter]
      deny: [Escape]

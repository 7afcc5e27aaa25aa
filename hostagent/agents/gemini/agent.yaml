title: Gemini CLI
homes: $GEMINI_CLI_HOME/.gemini $HOME/.gemini
login_files: oauth_creds.json gemini-credentials.json .env
resume_with: --resume $conversation
status_on_screen: true
settle_after_resume: 0.5
mode_on_screen: true

options:
  switches: -d --debug --skip-trust -y --yolo --screen-reader --raw-output --accept-raw-output-risk
  lists: --policy --admin-policy --allowed-mcp-server-names --allowed-tools -e --extensions --include-directories
  prompts: -i --prompt-interactive
  conversations: -r --resume --session-id --session-file -w --worktree
  headless:
    -p --prompt --acp --experimental-acp -l --list-extensions --list-models --list-sessions --delete-session -h --help
    -v --version mcp extensions extension skills skill hooks hook gemma models
  unwatched: -s --sandbox

variables: GEMINI_CLI_HOME GEMINI_MODEL GEMINI_SYSTEM_MD GEMINI_CLI_*_PATH GEMINI_DEFAULT_AUTH_TYPE
accounts:
  - keys: GEMINI_API_KEY GOOGLE_API_KEY GEMINI_CLI_USE_COMPUTE_ADC
    routes:
      GOOGLE_GEMINI_BASE_URL GOOGLE_VERTEX_BASE_URL GOOGLE_GENAI_USE_VERTEXAI GOOGLE_GENAI_USE_GCA CODE_ASSIST_ENDPOINT
    extras: GEMINI_API_KEY_* GEMINI_CLI_CUSTOM_HEADERS GOOGLE_GENAI_* CODE_ASSIST_*
clouds:
  google: GOOGLE_GENAI_USE_VERTEXAI GOOGLE_GENAI_USE_GCA
markers: GEMINI_CLI GEMINI_CLI_NO_RELAUNCH GEMINI_CLI_IDE_SERVER_PORT GEMINI_CLI_IDE_WORKSPACE_PATH
# With one of these, Gemini would stop at an offer to connect to an editor or to set up its keys.
editor_variables:
  CURSOR_TRACE_ID TERMINAL_EMULATOR VSCODE_GIT_ASKPASS_MAIN VSCODE_GIT_IPC_HANDLE XCODE_VERSION_ACTUAL ZED_SESSION_ID

hook_switches:
  - key: hooksConfig.enabled
    off: false
    files:
      - '{directory}/.gemini/settings.json'
      - '{home}/settings.json'

# Each with the tools that it is for. AfterModel would show a streaming reply, but it costs 25 ms a chunk in every
# Gemini session of the user's.
hooks: {SessionStart: '', BeforeAgent: '', BeforeTool: ask_user, Notification: '', AfterTool: '', AfterAgent: ''}

# The input box has a frame, or only a shade where Node sees no true colour, or neither for a screen reader. Gemini
# keeps the terminal's cursor elsewhere. Earlier prompts are drawn like the box, which is the last such thing.
fragments:
  placeholder: '(?:Type your\s+message\s+or\s+@path/to/file|Press ''(?:Esc|i)''\s+for\s+(?:NORMAL|INSERT)\s+mode\.)'
  top: '^(?:▄{10,}|─{10,}|╭─{10,}╮)\n[ │]{0,2}'
  bottom: '\n(?:▀{10,}|─{10,}|╰─{10,}╯)(?:\n(?! ?[▄▀─╭│✦]).*+){0,12}\Z'
  indented: '(?:\n(?! ?[▄▀─╭│╰✦]| *● +\d+\. )(?: .*+)?){0,24}\Z'
  spoken_sign: '^(?:>|YOLO mode|Plan mode|Accepting edits)'
  spoken_mode: '^(?:YOLO|auto-accept edits|plan|\S+ to accept edits|shell mode enabled)\b.*+\n(?:.*+\n){0,2}'

patterns:
  empty: '${top}[>*] {3}${placeholder} *│?${bottom}|^ [>*] {3}${placeholder}${indented}|${spoken_sign} {3,4}${placeholder}\Z'
  draft: '${top}[>*!].*+(?:\n(?![▀─╰]).*+)*${bottom}|^\n [>*!](?: .*+)?${indented}|${spoken_mode}(?:${spoken_sign}|^Shell mode)(?: .*+)?(?:\n(?!\(checked\) |Question \d+ of |User: |Model: ).*+)*\Z'
  login: 'How would you like to authenticate|Enter Gemini API Key|Waiting for auth|Enter the authorization code'
  dialog: '│ +● +\d+\. |^\(checked\) \d+\. |^Question \d+ of \d+: |(?i:enter to (select|submit|confirm))'
  loading: 'Resuming session\.\.\.|Gemini CLI is restarting'

# The approval mode is named just above the input box.
mode_pattern: '(?m)\A(?s:.*)^ ?(?:(?P<yolo>YOLO) \S|(?P<auto_edit>auto-accept edits) \S|(?P<plan>plan) \S+ to manual|(?P<default>\S+ to accept edits)).*+\n(?:.*+\n){0,3}?(?:[ │]{1,2}[>*]|${spoken_sign})(?: |$)'

dialogs:
  insert_mode: '\[INSERT\](?:.*\n){0,3}.*\Z|Press ''Esc''\s+for\s+NORMAL\s+mode\.(?:.*\n){0,6}.*\Z'
  to_insert: [i]
  review: '^│ Review your answers:.*\n(?:│.*+\n)+╰─+╯.?\Z'
  questions:
    - kind: permission
      pattern: '^│ \? (?P<tool>Shell).*+\n(?:│(?! ╭).*+\n)*│ ╭─+╮.*+\n(?P<text>(?:│ │.*+\n)+)│ ╰─+╯.*+\n(?:│.*+\n)*?(?P<rows>│ [● ] 1\. Allow once.*+\n(?:│.*+\n)+)╰─+╯.?\Z'
      elided: '^ *\.\.\. .*hidden \(.*'
      allow: ['{number:^Allow once}']
      deny: ['{number:^No\b}']
    - kind: permission
      pattern: '^╭─+╮.?\n│ \? (?P<text>.*+\n(?:│.*+\n)*?)(?P<rows>│ [● ] 1\. Allow once.*+\n(?:│.*+\n)+)╰─+╯.?\Z'
      allow: ['{number:^Allow once}']
      deny: ['{number:^No\b}']
    - kind: plan
      pattern: '^(?P<text>(?:│.*+\n)+?)(?P<rows>│ [● ] 1\. +Yes, automatically.*+\n(?:│.*+\n)+)╰─+╯.?\Z'
      allow: ['{number:^Yes, manually}']
      deny: [Escape]
      deny_with_text: ['{move:last}', '{text}', Enter]
    - kind: choice
      pattern: '^│ Answer Questions.*+\n(?:│ *│.?\n)*(?:│ ← .*+\n)?(?P<text>(?:│.*+\n)+?)(?P<rows>│ [● ] 1\. +(?![ \[]).*+\n(?:│.*+\n)+)╰─+╯.?\Z'
      several: '^│ ← '
      typing_row: true
      choose: ['{move}', Enter]
      reply: ['{move:last}', '{text}', Enter]
      deny: [Escape]
    - kind: choice
      pattern: '^│ Answer Questions.*+\n(?:│ *│.?\n)*(?:│ ← .*+\n)?(?P<text>(?:│.*+\n)+?)│ > .*+\n(?:│.*+\n)+╰─+╯.?\Z'
      several: '^│ ← '
      reply: ['{text}', Enter]
      deny: [Escape]
    # A question that takes several choices.
    - kind: choice
      pattern: '^│ Answer Questions.*+\n(?:│ *│.?\n)*(?:│ ← .*+\n)?(?P<text>(?:│.*+\n)+?)│ [● ] +1\. .*+\n(?:│.*+\n)+╰─+╯.?\Z'
      deny: [Escape]
    # For a screen reader, Gemini draws no frames, and of a question only the text.
    - kind: permission
      pattern: '^\? (?P<tool>Shell) +(?P<heading>.+)\n(?P<text>(?P=heading))\nAllow execution.*\n(?P<rows>(?:\(checked\) )?1\. Allow once(?:\n.*+){1,6})\Z'
      row: '^(?P<selected>\(checked\) )?(?P<number>\d)\. (?P<label>.+)'
      allow: ['{number:^Allow once}']
      deny: ['{number:^No\b}']
    - kind: permission
      pattern: '^\? (?P<text>.*+\n(?:(?!User: |Model: |(?:\(checked\) )?1\. Allow once).*+\n)*)(?P<rows>(?:\(checked\) )?1\. Allow once(?:\n.*+){1,6})\Z'
      row: '^(?P<selected>\(checked\) )?(?P<number>\d)\. (?P<label>.+)'
      allow: ['{number:^Allow once}']
      deny: ['{number:^No\b}']
    - kind: choice
      pattern: '^Answer Questions\nQuestion \d+ of \d+: (?P<text>.*+(?:\n.*+){0,8})\Z'
      deny: [Escape]

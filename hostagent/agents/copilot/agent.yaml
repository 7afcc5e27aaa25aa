title: GitHub Copilot CLI
homes: $COPILOT_HOME $HOME/.copilot
login_files: config.json
resume_with: --resume=$conversation
exits_quietly: true
status_on_screen: true
mode_on_screen: true

options:
  switches:
    --fleet --trust-folder -s --silent --disable-client-telemetry --enable-memory --allow-all-tools --allow-all-paths
    --disallow-temp-dir --banner --screen-reader --plain-diff --share-gist --disable-builtin-mcps
    --enable-all-github-mcp-tools --allow-all-mcp-server-instructions --allow-all-urls --allow-all --yolo --autopilot
    --plan --experimental --remote --remote-export --assisted-approval --no-custom-instructions --no-auto-update
    --no-ask-user --no-color --no-experimental --no-bash-env --no-mouse --no-remote --no-remote-export
    --no-eager-powershell-resolution
  lists: --allow-tool --deny-tool --available-tools --excluded-tools --secret-env-vars --allow-url --deny-url
  prompts: -i --interactive --attachment
  conversations: -r --resume --continue --session-id --connect -n --name -w --worktree
  headless:
    -p --prompt --acp -h --help -v --version app login help init config update version workflow sessions memories plugin
    mcp skill instruction lsp sandbox completion
  unwatched: --config-dir

variables:
  COPILOT_HOME COPILOT_MODEL COPILOT_OFFLINE COPILOT_AUTO_* COPILOT_ALLOW_ALL COPILOT_CUSTOM_INSTRUCTIONS_DIRS
accounts:
  - keys: COPILOT_GITHUB_TOKEN GH_TOKEN GITHUB_TOKEN
    routes: COPILOT_GH_HOST GH_HOST
  - keys: COPILOT_PROVIDER_API_KEY COPILOT_PROVIDER_BEARER_TOKEN
    routes: COPILOT_PROVIDER_BASE_URL
    extras: COPILOT_PROVIDER_*
markers: COPILOT_CLI COPILOT_AGENT_SESSION_ID COPILOT_LOADER_PID COPILOT_MULTIPLEXER

hooks: userPromptSubmitted notification postToolUse postToolUseFailure agentStop
allow_all: --yolo --allow-all
allow_some: --allow-all-tools --allow-all-paths --allow-all-urls

# The input box lies between two faint rules. Where Copilot knows the terminal's colours it is shaded instead.
# For a screen reader, words stand for the signs, and a permission dialog has no frame.
fragments:
  footer: '(?:\n (?!.*(?:Loading|any key close|exit shell mode)).++){1,3}\Z'
  # Logged out, Copilot shows its input box all the same, and discards what is sent.
  logged_out: '^Please use /login\b'
  gap: '[│ ]*\n'
  menu: '(?P<rows>[│ ]*(?:❯ ?|Current selection: )?1\. .*\n(?:.*\n){1,16}?)[│ ]*↑/↓ to navigate.*(?:\n.*){0,3}\Z'
  menu_row: '^ *(?P<selected>❯ ?|Current selection: )?(?P<number>\d+)\. (?P<label>.+(?:\n(?![ ❯]*\d+\. |Current).+)*)'
  form: '^ Copilot needs information\.\n'
  field: '(?P<rows>(?:(?: ❯ |   )\S.*\n)+)\n'
  hints: ' (?:↑/↓ select|enter accept).*\n(?: .*\n){0,2}─{10,}(?:\n─{10,}\n.*(?:\n(?!─{10}).*)*\n─{10,})?\Z'
  tab: '(?:(?: .*)?\n)+? (?:.*?\[|current tab: )(?P<text>[^\],\n]+).*\n\n(?: \S.*\n)+?'

patterns:
  overlay: '${logged_out}'
  empty: '^(?:(?:─{10,})?\n(?:❯|Start of Prompt Indicator)\n(?:─{10,})?|╻▄{10,}\n┃\n╹▀{10,})${footer}'
  draft: '^(?:─{10}.*+\n(?:[❯ ]|Start of ).*+(?:\n(?!─{10}).*+)*\n─{10,}|╻▄{10,}(?:\n┃.*+)+\n╹▀{10,})${footer}'
  login: '${logged_out}|What account do you want to log into|Waiting for authorization|Enter one-time code'
  dialog: '(?i)enter (to )?(select|confirm|accept)|esc (to )?cancel|Session in use|any key close|exit shell'
  loading: '(?:^ \S Loading.*|Pull requests +Gists|▔▔▔▔)\Z'
mode_pattern: '\b(Interactive|Plan|Autopilot) · ([A-Z][A-Za-z ]+?)(?: ·|  |$).*(?:\n .*){0,2}\Z'

dialogs:
  interrupt: [Escape, Escape]
  clear: [C-u, BSpace]
  questions:
    - kind: permission
      pattern: '^(?:│ ╭─+╮ │\n(?=│ │)|╭─+╮\n(?!.*\n│ ─))(?P<text>(?:│.*\n)+?)(?:│ )?╰─+╯${gap}${gap}[│ ]*Do you want to run this command\?${gap}${gap}${menu}'
      row: '${menu_row}'
      allow: ['{number:^Yes$}']
      deny: [Escape]
      deny_with_text: ['{number:^No, and tell}', '{text}', Enter]
    # The first entry would also turn on Autopilot.
    - kind: plan
      pattern: '^(?:│ )?Plan Ready for Review${gap}(?P<text>(?:.*\n)+?)${gap}(?=[│ ❯]*(?:Current selection: )?1\. (?:Accept|Exit))${menu}'
      row: '${menu_row}'
      allow: ['{number:^Accept plan and continue in Interactive}']
      deny: [Escape]
      deny_with_text: ['{number:last}', '{text}', Enter]
    # Any other tool. Without a frame, nothing shows where the dialog begins, so only its last sentence is read.
    - kind: permission
      pattern: '^(?:╭─+╮\n)?(?P<text>(?:(?<=╮\n)(?:│.*\n)+?│ )?Do you want to .*\n(?:.*\w.*\n)*)${gap}${menu}'
      row: '${menu_row}'
      allow: ['{number:^Yes$}']
      deny: [Escape]
    # A form of several fields has a tab for each. A field has either a menu or a box for text.
    - kind: choice
      pattern: '${form}${tab}${field}(?=.*(?:\n.*)?tab\s+(?:next|prev))${hints}'
      row: '^ (?P<selected>❯)? +(?P<label>\S.*)'
      several: '\[|current tab: '
      typing_row: true
      deny: [C-d]
      choose: ['{move}', Enter]
      reply: ['{move:last}', '{text}', Enter]
    - kind: choice
      pattern: '${form}${tab} ─{10,}\n(?: .*\n)+? ─{10,}\n\n(?=.*(?:\n.*)?tab\s+(?:next|prev))${hints}'
      several: '\[|current tab: '
      deny: [C-d]
      reply: ['{text}', Enter]
    - kind: choice
      pattern: '${form}(?P<text>(?:(?: .*)?\n)+?)\n(?: [^❯ ─].*\n)+ ─{10,}\n(?: .*\n)+? ─{10,}\n\n${hints}'
      deny: [C-d]
      reply: ['{text}', Enter]
    - kind: choice
      pattern: '${form}(?P<text>(?:(?: .*)?\n)+?)\n(?: [^❯ ].*\n)+${field}${hints}'
      row: '^ (?P<selected>❯)? +(?P<label>\S.*)'
      typing_row: true
      deny: [C-d]
      choose: ['{move}', Enter]
      reply: ['{move:last}', '{text}', Enter]

title: OpenCode
login_files: ../auth.json
resume_with: --session $conversation
exits_quietly: true
mode_on_screen: true

options:
  switches: --print-logs --mdns --auto --no-replay
  lists: --cors
  prompts: --prompt
  conversations: -c --continue -s --session --fork pr
  headless:
    -h --help -v --version completion acp mcp attach run debug providers auth agent upgrade uninstall serve web models
    stats export import github session plugin plug db
  unwatched: --pure --mini

variables:
  XDG_CONFIG_HOME XDG_DATA_HOME OPENCODE_CONFIG* OPENCODE_TUI_CONFIG OPENCODE_DB OPENCODE_PERMISSION OPENCODE_MODELS_*
  OPENCODE_DISABLE_* OPENCODE_ENABLE_* OPENCODE_EXPERIMENTAL* OPENCODE_SERVER_* OPENCODE_API_KEY OPENCODE_AUTH_CONTENT
  OPENROUTER_API_KEY
accounts:
  - keys: ANTHROPIC_API_KEY
    routes: ANTHROPIC_BASE_URL
  - keys: OPENAI_API_KEY
    routes: OPENAI_BASE_URL
    extras: OPENAI_ORGANIZATION OPENAI_PROJECT
  - keys: GEMINI_API_KEY GOOGLE_GENERATIVE_AI_API_KEY
clouds:
  aws: []
  google: []
markers: OPENCODE OPENCODE_PID OPENCODE_PURE OPENCODE_ROUTE

# Earlier prompts have the same bar as the input box, but only the box has a foot. From 121 columns on, there is a
# sidebar to the right of it.
fragments:
  sidebar: '(?: {30,}+\S.*+)?'
  foot: ' *╹▀{10}[^┃]*+\Z'
  # The placeholder takes two rows in a narrow pane.
  placeholder: '  Ask anything(?:…|\.\.\.) "[^"\n]*+(?:\n *┃  [^"\n]*+)?"'
  buttons: '  ┃   Allow once   Allow always   Reject.*(?:\n  ┃.*){1,4}\s*\Z'
  tabs: '  ┃   \S.*(?:\n  ┃   .*)*? Confirm\n  ┃\n'
  rows: '(?P<rows>  ┃  1\. .*\n(?:  ┃  (?:\d+\. |  ).*\n)*)(?:  ┃\n)+  ┃  [⇆↑].*(?:\n  ┃.*){1,4}\s*\Z'

patterns:
  overlay: '\S {8,}esc(?: {3,}\S.*)?$'
  empty: '^(?! *┃).*\n *┃${sidebar}\n *┃(?:${placeholder})?${sidebar}\n *┃${sidebar}\n *┃  (?!Shell\b)\S.*\n${foot}'
  draft: '^ *┃.*\n${foot}'
  dialog: 'Permission required|enter (confirm|submit)|esc dismiss|^  ┃  ⇆ +↑↓ +enter +esc'
# The box's last row names the agent, such as Build or Plan, and says "auto" if all is approved.
mode_pattern: '^ *┃  (?!Shell\b)(\S[^·\n]*?) · .*\n${foot}'

# A user can rebind the keys that submit and interrupt. keys.js binds F11 and F10 to the same, so both are pressed.
submit_with: Enter F11
dialogs:
  interrupt: [Escape, Escape, F10, F10]
  sidebar: '• OpenCode \S+\s*\Z'
  review: '^  ┃  Review\b(?:.*\n)+?  ┃  ⇆ +tab +enter submit'
  questions:
    # Only a colour shows which button is selected. "Allow always" grants nothing before a second dialog.
    - kind: permission
      pattern: '^  ┃  △ Permission required\n(?:  ┃    # Shell command\n  ┃\n  ┃  \$ )?(?P<text>.*\n(?:  ┃.*\n)*?)${buttons}'
      allow: [Enter]
      deny: [Escape]
    - kind: choice
      pattern: '^(?!  ┃).*\n  ┃\n(?:${tabs})?(?P<text>(?:  ┃.*\n)+?)  ┃\n${rows}'
      several: ' Confirm$'
      typing_row: true
      deny: [Escape]
      choose: ['{number}']
      reply: ['{number:last}', '{text}', Enter]

title: Codex
homes: [$CODEX_HOME, $HOME/.codex]
login_files: [auth.json]
resume_with: [resume, $conversation]
status_on_screen: true
# Until the first prompt there is no transcript, so only the screen shows a choice in /permissions.
mode_on_screen: true

options:
  switches: [--strict-config, --oss, --approve-for-me, --dangerously-bypass-approvals-and-sandbox, --yolo, --search,
    --dangerously-bypass-hook-trust, --no-alt-screen, --no-daemon]
  lists: [-i, --image]
  prompts: [-i, --image]
  conversations: [resume, fork, --last, --worktree]
  headless: [-h, --help, -V, --version, agents, exec, e, review, login, logout, mcp, plugin, app-server,
    remote-control, completion, update, doctor, sandbox, debug, queue, archive, delete, migrate-rollouts,
    migrate-nfs-db, unarchive, exec-server, features, help]
  unwatched: [--remote, --remote-auth-token-env, --cloud, --env]

variables: [CODEX_HOME, CODEX_SQLITE_HOME, CODEX_CA_CERTIFICATE, CODEX_OSS_*]
accounts:
  - keys: [OPENAI_API_KEY, CODEX_API_KEY, CODEX_ACCESS_TOKEN]
    routes: [OPENAI_BASE_URL]
    extras: [OPENAI_ORGANIZATION, OPENAI_PROJECT]
markers: [CODEX_THREAD_ID, CODEX_SESSION_ID, CODEX_SANDBOX, CODEX_SANDBOX_NETWORK_DISABLED, CODEX_CI]

hook_switches:
  - key: allow_managed_hooks_only
    "off": true
    files: [/etc/codex/requirements.toml]
  - key: features.hooks
    "off": false
    files: [/etc/codex/requirements.toml, /etc/codex/managed_config.toml, "{directory}/.codex/config.toml",
      "{home}/config.toml", /etc/codex/config.toml]

# Codex stops at its start to offer each of these models' successor, unless that very pair has been declined.
# Its catalogue in the home adds to these, which are built into it.
successors:
  gpt-5.5: gpt-6-sol
  gpt-5.6-luna: gpt-6-luna
  gpt-5.6-sol: gpt-6-sol
  gpt-5.6-terra: gpt-6-sol

fragments:
  # The input box lies between two rules. Where Codex knows the terminal's colours it is shaded instead, and strewn
  # with braille dots.
  blank: '[ \u2800-\u28ff]*+'
  edge: '(?:─{10}.*+|${blank})'
  # A box with the first footer alone is drawn while Codex is loading, and a start-up dialog may yet replace it.
  # A narrow pane wraps the status line.
  footer: '(?!\n +\? for shortcuts\Z)(?:\n {2}.++){1,5}\Z'
  keys: '(?i:enter(?:/esc)? (to )?(continue|submit|select|confirm)\b.*(?:\n.*){0,2}(?:\besc\b|\^c quit)|/ esc close)'
  notes: '^  tab or esc to clear notes.*(?:\n.++){0,3}'
  menu: '(?P<rows>^[› ] 1\. .*(?:\n.++)*)\n\n +Press enter to confirm.*(?:\n.++)?\Z'

patterns:
  overlay: '(?:${keys}|${notes}).*\Z'
  # The sign is » at the highest effort.
  empty: '^${edge}\n[›»]${blank}\n${edge}${footer}'
  draft: '^${edge}\n[›»!](?! \d+\. ).*+(?:\n(?: .*+)?)*\n${edge}${footer}'
  login: 'Choose how you want to use Codex|Sign in with ChatGPT|Finish signing in'
  dialog: '${keys}|Press enter to |open in another app'
  loading: '^ +\? for shortcuts\Z'

dialogs:
  insert_mode: '^  .*\bINSERT\b.*\Z'
  to_insert: [i]
  questions:
    # The text starts at the first line with a dollar sign, because the command itself may hold such lines.
    - kind: permission
      pattern: '^  Would you like to run\s+the\s+following\s+command\?\n(?:.*\n)*?  \$ (?P<text>(?:.*\n)+?)\n*${menu}'
      allow: ['{number:^Yes, proceed}']
      deny: [Escape]
    - kind: permission
      pattern: '^  (?P<text>(?:Would you like|Do you want) to (?:.*\n)+?)\n*${menu}'
      allow: ['{number:^Yes, (proceed|just this once|grant .*this turn)}']
      deny: [Escape]
    - kind: permission
      pattern: '^  Field 1/1\n(?P<text>  Allow (?:.*\n)+?)(?P<rows>  [› ] 1\. Allow (?:.*\n)+?)  enter to submit.*\Z'
      row: &described '^ *(?P<selected>› )?(?P<number>\d+)\. (?P<label>\S+(?: \S+)*)'
      allow: ['{number:^Allow$}']
      deny: [Escape]
    - kind: choice
      pattern: '^  Question \d+/\d+.*\n(?P<text>(?:.++\n)+)\n(?P<rows>  [› ] 1\. (?:.*\n)+?)  tab (?:.*\n){0,3}.*\Z'
      row: *described
      typing_row: true
      deny: [Escape]
      choose: ['{number}']
      reply: ['{move:last}', Tab, '{text}', Enter]
    - kind: plan
      pattern: '^  (?P<text>Implement this plan\?)\n(?:.*\n)*?(?P<rows>[› ] 1\. (?:.*\n)+?) +(?:Press )?enter .*\Z'
      row: *described
      allow: ['{number:^Yes, implement}']
      deny: [Escape]

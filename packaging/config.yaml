# Settings for hostagent. Each key is shown with its default.
# To change one, remove the # before it and before the name of its section.
#
# ~/.config/hostagent/config.yaml overrides /etc/hostagent/config.yaml key by key; neither is required.
# Durations look like 90s, 10m, 1h30m or 7d, and sizes like 512M or 2G.

#metrics:
#  # Where the watchdog serves Prometheus metrics, as HOST:PORT, or off.
#  # With auto, the box's first user gets 127.0.0.1:19747, and every other user a loopback address of their own.
#  listen: auto
#  # A file for node_exporter's textfile collector, ending in .prom.
#  textfile: off

# A session that owes work is stalled once it has not worked for this long.
#stalled_after: 30m

# A shell command to run when a session starts to need you. It gets one JSON object on standard input.
#notify: off
# Apprise URLs that are told too, such as ntfys://HOST/TOPIC?mode=private.
#notify_urls: []
# Which alarms are announced, such as [stalled, failed]. By default, all are.
# The event turn-done, which announces each completed turn, is sent only if it is listed.
#notify_events:

# A file to add to each session's tmux configuration. Sessions never read ~/.tmux.conf.
#tmux_conf: off

# A session is resumed at once after its first crash, and after a growing wait if it goes on crashing.
#backoff:
#  first: 1s
#  max: 5m
#  # A run that lasts this long clears the count of crashes.
#  reset_after: 10m

#start:
#  # How many agents may be starting at once.
#  parallel: 4
#  # An agent that is still starting after this long no longer holds up the others.
#  patience: 10s
#  # Above this memory pressure, agents start one at a time.
#  max_memory_pressure: 20%

# A nudge is the prompt that a resumed agent gets if it owes work. Each one costs a turn.
#nudge:
#  enabled: true
#  # {what} says what happened, {leases} lists the open leases, and {session} is the session's name.
#  text: >-
#    This is hostagent, which keeps this session running. {what} {leases}
#    Check whether the work is still needed; if it is, carry on with it.
#  # How many without a completed turn in between.
#  max_in_a_row: 3
#  max_per_day: 10
#  # The wait before a failed turn is first retried. The second retry waits 12 times as long. Later retries, and the
#  # last one that the caps allow, wait 120 times as long.
#  retry_after: 30s
#  # The wait after a usage limit, if the agent does not say when the limit resets.
#  limit_wait: 1h
#  # Also nudge a stalled session that was not resumed.
#  stalled: false

#leases:
#  # Tell unattended agents how to take and finish leases.
#  tell_agent: true
#  # Take a lease for each pull request that an agent opens.
#  pull_requests: true
#  # Let an agent store a --done-when or --watch command, which hostagent then runs without asking anybody.
#  agent_commands: false
#  # How often a lease's --done-when command runs, and for how long at most.
#  check_every: 10m
#  check_timeout: 30s
#  # How often a watched lease is looked at. A quiet pull request is looked at up to five times less often.
#  watch_every: 1m
#  # A person is told of a watched lease on which nothing has happened for this long.
#  waiting_after: 3d
#  # Wake-ups for one lease in a day. Further news is kept back, and a person is told.
#  max_wakes: 10

#prompts:
#  # Use an agent's own programming interface where it has one. Otherwise prompts are typed into its terminal.
#  native: true
#  # A prompt that the agent has not acknowledged by then is reported as unconfirmed.
#  confirm_within: 20s
#  # A person is told of a prompt that a draft, a dialog or a stopped session has held up for this long.
#  held_after: 2m
#  # How long the command of `send --then` may run.
#  then_timeout: 10m

# Scrollback is saved to disk, so that it outlives a run.
#scrollback:
#  enabled: true
#  lines: 5000
#  interval: 45s

# How long history stays in the store.
#keep:
#  receipts: 30d
#  events: 90d

# Limits on all of a user's sessions together. A CPU quota of 100% is one core.
#slice:
#  memory_max: off
#  cpu_quota: off

# How many sessions of a group may work at once, and what they may use in a day, in tokens or dollars.
# For example: {batch: {max_active: 2, budget: 20M}, reviews: {budget: 50usd}}
#groups: {}

# Regular expressions that replace the built-in ones for an agent's screens, for when a new release looks different.
# The kinds are overlay, empty, draft, login and dialog. For example: {claude: {login: 'Please sign in'}}
#screens: {}

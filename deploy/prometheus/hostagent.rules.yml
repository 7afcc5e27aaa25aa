# Alerts for hostagent. Test a change with: promtool test rules hostagent.rules.test.yml
#
# Two users of one box may have sessions of the same name, so every join is on (job, instance, user, session).
groups:
  - name: hostagent-sessions
    rules:
      # A blocked session raises HostagentSessionBlocked instead, and a wait for a place in a group is healthy. An agent
      # is not nudged for a watched lease, so that lease's alarms raise HostagentSessionNeedsYou instead.
      - alert: HostagentResumedIdle
        expr: |
          hostagent_session_resumed_idle == 1
          and on (job, instance, user, session) hostagent_session_owes_work == 1
          unless on (job, instance, user, session) hostagent_session_state{state=~"working|blocked|stopped|finished"} == 1
          unless on (job, instance, user, session) hostagent_session_waits_for_group == 1
          unless on (job, instance, user, session) (
            hostagent_session_needs{alarm=~"waiting|too-many-wakes|check-failed"} == 1
            unless on (job, instance, user, session) hostagent_session_stalled == 1
          )
        for: 10m
        labels:
          severity: critical
        annotations:
          summary: A resumed agent owes work and has not started on it.
          description: >-
            {{ $labels.session }} on {{ with $labels.user }}{{ . }}@{{ end }}{{ $labels.instance }} came back with its
            conversation, but has completed no turn since. Run: hostagent explain {{ $labels.session }}
          runbook_url: file:///usr/share/doc/hostagent/runbook.md#hostagentresumedidle

      # The watchdog has already waited for stalled_after. What is left out here has an alert that names the cause.
      - alert: HostagentSessionStalled
        expr: |
          hostagent_session_stalled == 1
          unless on (job, instance, user, session) hostagent_session_resumed_idle == 1
          unless on (job, instance, user, session) hostagent_session_state{state=~"blocked|failed|stopped|finished"} == 1
          unless on (job, instance, user, session) hostagent_session_needs{alarm="turn-failed"} == 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: A session owes work and has stopped working.
          description: >-
            {{ $labels.session }} on {{ with $labels.user }}{{ . }}@{{ end }}{{ $labels.instance }} has not worked for
            longer than the stalled_after setting. Run: hostagent explain {{ $labels.session }}
          runbook_url: file:///usr/share/doc/hostagent/runbook.md#hostagentsessionstalled

      - alert: HostagentSessionBlocked
        expr: hostagent_session_blocked == 1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: An agent waits on a dialog, a login, a usage limit or a budget.
          description: >-
            {{ $labels.session }} on {{ with $labels.user }}{{ . }}@{{ end }}{{ $labels.instance }} is blocked
            ({{ $labels.reason }}). Run: hostagent attach {{ $labels.session }}
          runbook_url: file:///usr/share/doc/hostagent/runbook.md#hostagentsessionblocked

      - alert: HostagentSessionCrashLooping
        expr: hostagent_session_crash_looping == 1
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: A session keeps dying soon after it starts.
          description: >-
            {{ $labels.session }} on {{ with $labels.user }}{{ . }}@{{ end }}{{ $labels.instance }} is being restarted
            with backoff. Run: hostagent logs {{ $labels.session }}
          runbook_url: file:///usr/share/doc/hostagent/runbook.md#hostagentsessioncrashlooping

      - alert: HostagentSessionFailed
        expr: |
          hostagent_session_state{state="failed"} == 1
          unless on (job, instance, user, session) hostagent_session_crash_looping == 1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: A session cannot start, or ended with an error.
          description: >-
            {{ $labels.session }} on {{ with $labels.user }}{{ . }}@{{ end }}{{ $labels.instance }} has failed.
            Run: hostagent status {{ $labels.session }}
          runbook_url: file:///usr/share/doc/hostagent/runbook.md#hostagentsessionfailed

      # Summed over the states, so that moving from one to another does not restart the wait.
      - alert: HostagentSessionStuck
        expr: |
          sum without (state) (hostagent_session_state{state=~"queued|starting|unknown"}) > 0
          unless on (job, instance, user, session) hostagent_session_waits_for_group == 1
          unless on (job, instance, user, session) hostagent_session_needs{alarm="store"} == 1
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: A session does not become ready, or cannot be observed.
          description: >-
            {{ $labels.session }} on {{ with $labels.user }}{{ . }}@{{ end }}{{ $labels.instance }} stays queued,
            starting or unknown. Run: hostagent explain {{ $labels.session }}
          runbook_url: file:///usr/share/doc/hostagent/runbook.md#hostagentsessionstuck

  - name: hostagent-work
    rules:
      # This covers each alarm that has no alert of its own, and any other debt that is a person's move.
      # A person who has stopped a session in the middle of a turn knows of that debt.
      - alert: HostagentSessionNeedsYou
        expr: |
          hostagent_session_needs{
            alarm!~"failed|crash-looping|blocked|stalled|stranded|expired",
            alarm!~"prompt-unconfirmed|prompt-cancelled|prompt-expired|prompt-rejected"
          } == 1
          or (
            hostagent_session_move{move="person"} == 1
            unless on (job, instance, user, session) hostagent_session_needs
            unless on (job, instance, user, session) hostagent_session_state{state=~"stopped|finished"} == 1
          )
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: A session owes work that only a person can move on.
          description: >-
            {{ $labels.session }} on {{ with $labels.user }}{{ . }}@{{ end }}{{ $labels.instance }} waits for a
            person{{ with $labels.alarm }} ({{ . }}){{ end }}. Run: hostagent explain {{ $labels.session }}
          runbook_url: file:///usr/share/doc/hostagent/runbook.md#hostagentsessionneedsyou

      - alert: HostagentLeaseStranded
        expr: hostagent_session_leases{state="stranded"} > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: Open work belongs to a session that will not come back by itself.
          description: >-
            {{ $labels.session }} on {{ with $labels.user }}{{ . }}@{{ end }}{{ $labels.instance }} holds {{ $value }}
            stranded lease(s). Run: hostagent lease ls
          runbook_url: file:///usr/share/doc/hostagent/runbook.md#hostagentleasestranded

      - alert: HostagentLeaseExpired
        expr: hostagent_session_leases{state="expired"} > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: A lease ran out before its work was done.
          description: >-
            {{ $labels.session }} on {{ with $labels.user }}{{ . }}@{{ end }}{{ $labels.instance }} holds {{ $value }}
            expired lease(s). Run: hostagent lease ls
          runbook_url: file:///usr/share/doc/hostagent/runbook.md#hostagentleaseexpired

      - alert: HostagentPromptUnconfirmed
        expr: hostagent_session_prompts{state="unconfirmed"} > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: An agent may not have received a prompt.
          description: >-
            {{ $labels.session }} on {{ with $labels.user }}{{ . }}@{{ end }}{{ $labels.instance }} did not confirm
            {{ $value }} prompt(s), and none will be sent again. Run: hostagent receipts {{ $labels.session }}
          runbook_url: file:///usr/share/doc/hostagent/runbook.md#hostagentpromptunconfirmed

      - alert: HostagentPromptUndelivered
        expr: hostagent_session_prompts{state=~"cancelled|expired|rejected"} > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: A prompt was dropped or rejected, and the agent did not act on it.
          description: >-
            {{ $labels.session }} on {{ with $labels.user }}{{ . }}@{{ end }}{{ $labels.instance }} has {{ $value }}
            {{ $labels.state }} prompt(s). Run: hostagent receipts {{ $labels.session }}
          runbook_url: file:///usr/share/doc/hostagent/runbook.md#hostagentpromptundelivered

  - name: hostagent-watchdog
    rules:
      # Long enough for a reboot.
      - alert: HostagentWatchdogDown
        expr: up{job="hostagent"} == 0
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: Prometheus cannot reach a watchdog.
          description: >-
            {{ with $labels.user }}{{ . }}@{{ end }}{{ $labels.instance }} does not answer, so its sessions raise no
            alerts and may not be resumed. Run: hostagent doctor
          runbook_url: file:///usr/share/doc/hostagent/runbook.md#hostagentwatchdogdown

      # The second join is for a target that was listed without a `user` label.
      - alert: HostagentWatchdogDisplaced
        expr: |
          up{job="hostagent"} == 1
          unless on (job, instance, user) hostagent_build_info
          unless (up{job="hostagent", user=""} and on (job, instance) hostagent_build_info)
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: Something else answers at a watchdog's address.
          description: >-
            The address of {{ with $labels.user }}{{ . }}@{{ end }}{{ $labels.instance }} does not serve that user's
            metrics, so the user's sessions raise no alerts. Run: hostagent doctor
          runbook_url: file:///usr/share/doc/hostagent/runbook.md#hostagentwatchdogdisplaced

      - alert: HostagentNoWatchdogs
        expr: absent(up{job="hostagent"}) unless on () last_over_time(hostagent_build_info[1d])
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: Prometheus has found no watchdog.
          description: >-
            The hostagent job has no target, and no other job has hostagent's metrics. Run: hostagent doctor
          runbook_url: file:///usr/share/doc/hostagent/runbook.md#hostagentnowatchdogs

      # A healthy watchdog makes a pass at least every 30 s. A dead one's textfile stays behind, and shows here.
      - alert: HostagentWatchdogStale
        expr: time() - hostagent_watchdog_last_pass_timestamp_seconds > 120
        for: 3m
        labels:
          severity: critical
        annotations:
          summary: A watchdog has stopped making passes.
          description: >-
            The last pass on {{ with $labels.user }}{{ . }}@{{ end }}{{ $labels.instance }} was
            {{ $value | humanizeDuration }} ago, so its other metrics may be out of date. Run: hostagent doctor
          runbook_url: file:///usr/share/doc/hostagent/runbook.md#hostagentwatchdogstale

      # This covers a watchdog with no `up` series in the hostagent job: a textfile, a listener under another job name,
      # or a target that has left the list. The loopback address is no host's name, and is not missed once it has one.
      - alert: HostagentMetricsMissing
        expr: |
          last_over_time(hostagent_watchdog_last_pass_timestamp_seconds[1d])
          unless hostagent_watchdog_last_pass_timestamp_seconds
          unless on (job, instance, user) up{job="hostagent"}
          unless on (job, instance) up{job="hostagent", user=""}
          unless on (job, instance) last_over_time(up{job="hostagent", instance="127.0.0.1:19747"}[1d])
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: A watchdog's metrics have disappeared.
          description: >-
            {{ with $labels.user }}{{ . }}@{{ end }}{{ $labels.instance }} reported within the last day and no longer
            does. Run: hostagent doctor
          runbook_url: file:///usr/share/doc/hostagent/runbook.md#hostagentmetricsmissing

      - alert: HostagentSettingsInvalid
        expr: hostagent_settings_valid == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: A watchdog cannot use its settings file.
          description: >-
            The settings on {{ with $labels.user }}{{ . }}@{{ end }}{{ $labels.instance }} have an error.
            Run: hostagent doctor
          runbook_url: file:///usr/share/doc/hostagent/runbook.md#hostagentsettingsinvalid

      - alert: HostagentStoreLost
        expr: hostagent_store_lost == 1
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: A watchdog's store was deleted.
          description: >-
            The store of {{ with $labels.user }}{{ . }}@{{ end }}{{ $labels.instance }} was found missing, with its
            queued prompts and the sessions that were down. Run: hostagent doctor
          runbook_url: file:///usr/share/doc/hostagent/runbook.md#hostagentstorelost

      - alert: HostagentNotificationsPending
        expr: hostagent_notifications_pending > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: Notifications are not being delivered.
          description: >-
            {{ with $labels.user }}{{ . }}@{{ end }}{{ $labels.instance }} has {{ $value }} notification(s) that
            nobody has received. Run: hostagent ls --needs-me
          runbook_url: file:///usr/share/doc/hostagent/runbook.md#hostagentnotificationspending

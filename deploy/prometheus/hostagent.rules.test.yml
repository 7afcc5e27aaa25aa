# Run with: promtool test rules hostagent.rules.test.yml
#
# One sample a minute. Unless a test says otherwise, the fault is there for minutes 5 to 29 and 40 to 59, and its
# series is gone at 60. Each check counts all alerts, so a second alert for the same fault fails it.
rule_files:
  - hostagent.rules.yml
evaluation_interval: 1m

tests:
  - name: HostagentResumedIdle is pending, fires, recovers, and ends when its series is absent
    interval: 1m
    input_series:
      # A watchdog on another box, without which HostagentNoWatchdogs would fire in every test.
      - &elsewhere {series: 'hostagent_build_info{job="node", instance="elsewhere"}', values: 1x1500}
      - series: 'hostagent_session_resumed_idle{job="hostagent", instance="box1", session="api"}'
        values: 0x4 1x24 0x9 1x19 stale
      - series: 'hostagent_session_owes_work{job="hostagent", instance="box1", session="api"}'
        values: 1x60
      - series: 'hostagent_session_state{job="hostagent", instance="box1", session="api", state="idle"}'
        values: 1x60
      - series: 'hostagent_session_state{job="hostagent", instance="box1", session="api", state="blocked"}'
        values: 0x60
    promql_expr_test:
      - eval_time: 4m
        expr: count by (alertname, alertstate) (ALERTS)
        exp_samples: []
      - eval_time: 14m
        expr: count by (alertname, alertstate) (ALERTS)
        exp_samples:
          - {labels: '{alertname="HostagentResumedIdle", alertstate="pending"}', value: 1}
      - eval_time: 15m
        expr: count by (alertname, alertstate) (ALERTS)
        exp_samples:
          - {labels: '{alertname="HostagentResumedIdle", alertstate="firing"}', value: 1}
      - eval_time: 30m
        expr: count by (alertname, alertstate) (ALERTS)
        exp_samples: []
      - eval_time: 59m
        expr: count by (alertname, alertstate) (ALERTS)
        exp_samples:
          - {labels: '{alertname="HostagentResumedIdle", alertstate="firing"}', value: 1}
      - eval_time: 60m
        expr: count by (alertname, alertstate) (ALERTS)
        exp_samples: []
    alert_rule_test:
      - eval_time: 15m
        alertname: HostagentResumedIdle
        exp_alerts:
          - exp_labels: {severity: critical, job: hostagent, instance: box1, session: api}
            exp_annotations:
              summary: A resumed agent owes work and has not started on it.
              description: >-
                api on box1 came back with its conversation, but has completed no turn since. Run: hostagent explain
                api
              runbook_url: file:///usr/share/doc/hostagent/runbook.md#hostagentresumedidle

  - name: HostagentSessionStalled is pending, fires, recovers, and ends when its series is absent
    interval: 1m
    input_series:
      - *elsewhere
      - series: 'hostagent_session_stalled{job="hostagent", instance="box1", session="api"}'
        values: 0x4 1x24 0x9 1x19 stale
      - series: 'hostagent_session_resumed_idle{job="hostagent", instance="box1", session="api"}'
        values: 0x60
      - series: 'hostagent_session_state{job="hostagent", instance="box1", session="api", state="failed"}'
        values: 0x60
    promql_expr_test:
      - eval_time: 4m
        expr: count by (alertname, alertstate) (ALERTS)
        exp_samples: []
      - eval_time: 9m
        expr: count by (alertname, alertstate) (ALERTS)
        exp_samples:
          - {labels: '{alertname="HostagentSessionStalled", alertstate="pending"}', value: 1}
      - eval_time: 10m
        expr: count by (alertname, alertstate) (ALERTS)
        exp_samples:
          - {labels: '{alertname="HostagentSessionStalled", alertstate="firing"}', value: 1}
      - eval_time: 30m
        expr: count by (alertname, alertstate) (ALERTS)
        exp_samples: []
      - eval_time: 59m
        expr: count by (alertname, alertstate) (ALERTS)
        exp_samples:
          - {labels: '{alertname="HostagentSessionStalled", alertstate="firing"}', value: 1}
      - eval_time: 60m
        expr: count by (alertname, alertstate) (ALERTS)
        exp_samples: []
    alert_rule_test:
      - eval_time: 10m
        alertname: HostagentSessionStalled
        exp_alerts:
          - exp_labels: {severity: warning, job: hostagent, instance: box1, session: api}
            exp_annotations:
              summary: A session owes work and has stopped working.
              description: >-
                api on box1 has not worked for longer than the stalled_after setting. Run: hostagent explain api
              runbook_url: file:///usr/share/doc/hostagent/runbook.md#hostagentsessionstalled

  - name: HostagentSessionBlocked is pending, fires, recovers, and ends when its series is absent
    interval: 1m
    input_series:
      - *elsewhere
      - series: 'hostagent_session_blocked{job="hostagent", instance="box1", session="api", reason="dialog"}'
        values: 0x4 1x24 0x9 1x19 stale
      - series: 'hostagent_session_blocked{job="hostagent", instance="box1", session="api", reason="login"}'
        values: 0x60
      - series: 'hostagent_session_resumed_idle{job="hostagent", instance="box1", session="api"}'
        values: 0x60
      - series: 'hostagent_session_owes_work{job="hostagent", instance="box1", session="api"}'
        values: 0x60
    promql_expr_test:
      - eval_time: 4m
        expr: count by (alertname, alertstate) (ALERTS)
        exp_samples: []
      - eval_time: 14m
        expr: count by (alertname, alertstate) (ALERTS)
        exp_samples:
          - {labels: '{alertname="HostagentSessionBlocked", alertstate="pending"}', value: 1}
      - eval_time: 15m
        expr: count by (alertname, alertstate) (ALERTS)
        exp_samples:
          - {labels: '{alertname="HostagentSessionBlocked", alertstate="firing"}', value: 1}
      - eval_time: 30m
        expr: count by (alertname, alertstate) (ALERTS)
        exp_samples: []
      - eval_time: 59m
        expr: count by (alertname, alertstate) (ALERTS)
        exp_samples:
          - {labels: '{alertname="HostagentSessionBlocked", alertstate="firing"}', value: 1}
      - eval_time: 60m
        expr: count by (alertname, alertstate) (ALERTS)
        exp_samples: []
    alert_rule_test:
      - eval_time: 15m
        alertname: HostagentSessionBlocked
        exp_alerts:
          - exp_labels: {severity: warning, job: hostagent, instance: box1, session: api, reason: dialog}
            exp_annotations:
              summary: An agent waits on a dialog, a login, a usage limit or a budget.
              description: >-
                api on box1 is blocked (dialog). Run: hostagent attach api
              runbook_url: file:///usr/share/doc/hostagent/runbook.md#hostagentsessionblocked

  - name: HostagentSessionCrashLooping is pending, fires, recovers, and ends when its series is absent
    interval: 1m
    input_series:
      - *elsewhere
      - series: 'hostagent_session_crash_looping{job="hostagent", instance="box1", session="api"}'
        values: 0x4 1x24 0x9 1x19 stale
      - series: 'hostagent_session_state{job="hostagent", instance="box1", session="api", state="failed"}'
        values: 0x4 1x24 0x9 1x19 stale
    promql_expr_test:
      - eval_time: 4m
        expr: count by (alertname, alertstate) (ALERTS)
        exp_samples: []
      - eval_time: 9m
        expr: count by (alertname, alertstate) (ALERTS)
        exp_samples:
          - {labels: '{alertname="HostagentSessionCrashLooping", alertstate="pending"}', value: 1}
      - eval_time: 10m
        expr: count by (alertname, alertstate) (ALERTS)
        exp_samples:
          - {labels: '{alertname="HostagentSessionCrashLooping", alertstate="firing"}', value: 1}
      - eval_time: 30m
        expr: count by (alertname, alertstate) (ALERTS)
        exp_samples: []
      - eval_time: 59m
        expr: count by (alertname, alertstate) (ALERTS)
        exp_samples:
          - {labels: '{alertname="HostagentSessionCrashLooping", alertstate="firing"}', value: 1}
      - eval_time: 60m
        expr: count by (alertname, alertstate) (ALERTS)
        exp_samples: []
    alert_rule_test:
      - eval_time: 10m
        alertname: HostagentSessionCrashLooping
        exp_alerts:
          - exp_labels: {severity: critical, job: hostagent, instance: box1, session: api}
            exp_annotations:
              summary: A session keeps dying soon after it starts.
              description: >-
                api on box1 is being restarted with backoff. Run: hostagent logs api
              runbook_url: file:///usr/share/doc/hostagent/runbook.md#hostagentsessioncrashlooping

  - name: HostagentSessionFailed is pending, fires, recovers, and ends when its series is absent
    interval: 1m
    input_series:
      - *elsewhere
      - series: 'hostagent_session_state{job="hostagent", instance="box1", session="api", state="failed"}'
        values: 0x4 1x24 0x9 1x19 stale
      - series: 'hostagent_session_crash_looping{job="hostagent", instance="box1", session="api"}'
        values: 0x60
    promql_expr_test:
      - eval_time: 4m
        expr: count by (alertname, alertstate) (ALERTS)
        exp_samples: []
      - eval_time: 14m
        expr: count by (alertname, alertstate) (ALERTS)
        exp_samples:
          - {labels: '{alertname="HostagentSessionFailed", alertstate="pending"}', value: 1}
      - eval_time: 15m
        expr: count by (alertname, alertstate) (ALERTS)
        exp_samples:
          - {labels: '{alertname="HostagentSessionFailed", alertstate="firing"}', value: 1}
      - eval_time: 30m
        expr: count by (alertname, alertstate) (ALERTS)
        exp_samples: []
      - eval_time: 59m
        expr: count by (alertname, alertstate) (ALERTS)
        exp_samples:
          - {labels: '{alertname="HostagentSessionFailed", alertstate="firing"}', value: 1}
      - eval_time: 60m
        expr: count by (alertname, alertstate) (ALERTS)
        exp_samples: []
    alert_rule_test:
      - eval_time: 15m
        alertname: HostagentSessionFailed
        exp_alerts:
          - exp_labels: {severity: warning, job: hostagent, instance: box1, session: api, state: failed}
            exp_annotations:
              summary: A session cannot start, or ended with an error.
              description: >-
                api on box1 has failed. Run: hostagent status api
              runbook_url: file:///usr/share/doc/hostagent/runbook.md#hostagentsessionfailed

  - name: HostagentSessionStuck is pending, fires, recovers, and ends when its series is absent
    interval: 1m
    input_series:
      - *elsewhere
      - series: 'hostagent_session_state{job="hostagent", instance="box1", session="api", state="queued"}'
        values: 0x4 1x9 0x44 stale
      - series: 'hostagent_session_state{job="hostagent", instance="box1", session="api", state="starting"}'
        values: 0x14 1x14 0x9 1x19 stale
    promql_expr_test:
      - eval_time: 4m
        expr: count by (alertname, alertstate) (ALERTS)
        exp_samples: []
      - eval_time: 19m
        expr: count by (alertname, alertstate) (ALERTS)
        exp_samples:
          - {labels: '{alertname="HostagentSessionStuck", alertstate="pending"}', value: 1}
      - eval_time: 20m
        expr: count by (alertname, alertstate) (ALERTS)
        exp_samples:
          - {labels: '{alertname="HostagentSessionStuck", alertstate="firing"}', value: 1}
      - eval_time: 30m
        expr: count by (alertname, alertstate) (ALERTS)
        exp_samples: []
      - eval_time: 59m
        expr: count by (alertname, alertstate) (ALERTS)
        exp_samples:
          - {labels: '{alertname="HostagentSessionStuck", alertstate="firing"}', value: 1}
      - eval_time: 60m
        expr: count by (alertname, alertstate) (ALERTS)
        exp_samples: []
    alert_rule_test:
      - eval_time: 20m
        alertname: HostagentSessionStuck
        exp_alerts:
          - exp_labels: {severity: warning, job: hostagent, instance: box1, session: api}
            exp_annotations:
              summary: A session does not become ready, or cannot be observed.
              description: >-
                api on box1 stays queued, starting or unknown. Run: hostagent explain api
              runbook_url: file:///usr/share/doc/hostagent/runbook.md#hostagentsessionstuck

  - name: HostagentLeaseStranded is pending, fires, recovers, and ends when its series is absent
    interval: 1m
    input_series:
      - *elsewhere
      - series: 'hostagent_session_leases{job="hostagent", instance="box1", session="api", state="stranded"}'
        values: 0x4 1x24 0x9 1x19 stale
      - series: 'hostagent_session_leases{job="hostagent", instance="box1", session="api", state="open"}'
        values: 1x60
    promql_expr_test:
      - eval_time: 4m
        expr: count by (alertname, alertstate) (ALERTS)
        exp_samples: []
      - eval_time: 19m
        expr: count by (alertname, alertstate) (ALERTS)
        exp_samples:
          - {labels: '{alertname="HostagentLeaseStranded", alertstate="pending"}', value: 1}
      - eval_time: 20m
        expr: count by (alertname, alertstate) (ALERTS)
        exp_samples:
          - {labels: '{alertname="HostagentLeaseStranded", alertstate="firing"}', value: 1}
      - eval_time: 30m
        expr: count by (alertname, alertstate) (ALERTS)
        exp_samples: []
      - eval_time: 59m
        expr: count by (alertname, alertstate) (ALERTS)
        exp_samples:
          - {labels: '{alertname="HostagentLeaseStranded", alertstate="firing"}', value: 1}
      - eval_time: 60m
        expr: count by (alertname, alertstate) (ALERTS)
        exp_samples: []
    alert_rule_test:
      - eval_time: 20m
        alertname: HostagentLeaseStranded
        exp_alerts:
          - exp_labels: {severity: warning, job: hostagent, instance: box1, session: api, state: stranded}
            exp_annotations:
              summary: Open work belongs to a session that will not come back by itself.
              description: >-
                api on box1 holds 1 stranded lease(s). Run: hostagent lease ls
              runbook_url: file:///usr/share/doc/hostagent/runbook.md#hostagentleasestranded

  - name: HostagentLeaseExpired is pending, fires, recovers, and ends when its series is absent
    interval: 1m
    input_series:
      - *elsewhere
      - series: 'hostagent_session_leases{job="hostagent", instance="box1", session="api", state="expired"}'
        values: 0x4 1x24 0x9 1x19 stale
      - series: 'hostagent_session_leases{job="hostagent", instance="box1", session="api", state="open"}'
        values: 1x60
    promql_expr_test:
      - eval_time: 4m
        expr: count by (alertname, alertstate) (ALERTS)
        exp_samples: []
      - eval_time: 9m
        expr: count by (alertname, alertstate) (ALERTS)
        exp_samples:
          - {labels: '{alertname="HostagentLeaseExpired", alertstate="pending"}', value: 1}
      - eval_time: 10m
        expr: count by (alertname, alertstate) (ALERTS)
        exp_samples:
          - {labels: '{alertname="HostagentLeaseExpired", alertstate="firing"}', value: 1}
      - eval_time: 30m
        expr: count by (alertname, alertstate) (ALERTS)
        exp_samples: []
      - eval_time: 59m
        expr: count by (alertname, alertstate) (ALERTS)
        exp_samples:
          - {labels: '{alertname="HostagentLeaseExpired", alertstate="firing"}', value: 1}
      - eval_time: 60m
        expr: count by (alertname, alertstate) (ALERTS)
        exp_samples: []
    alert_rule_test:
      - eval_time: 10m
        alertname: HostagentLeaseExpired
        exp_alerts:
          - exp_labels: {severity: warning, job: hostagent, instance: box1, session: api, state: expired}
            exp_annotations:
              summary: A lease ran out before its work was done.
              description: >-
                api on box1 holds 1 expired lease(s). Run: hostagent lease ls
              runbook_url: file:///usr/share/doc/hostagent/runbook.md#hostagentleaseexpired

  - name: HostagentPromptUnconfirmed is pending, fires, recovers, and ends when its series is absent
    interval: 1m
    input_series:
      - *elsewhere
      - series: 'hostagent_session_prompts{job="hostagent", instance="box1", session="api", state="unconfirmed"}'
        values: 0x4 1x24 0x9 1x19 stale
      - series: 'hostagent_session_prompts{job="hostagent", instance="box1", session="api", state="queued"}'
        values: 1x60
    promql_expr_test:
      - eval_time: 4m
        expr: count by (alertname, alertstate) (ALERTS)
        exp_samples: []
      - eval_time: 9m
        expr: count by (alertname, alertstate) (ALERTS)
        exp_samples:
          - {labels: '{alertname="HostagentPromptUnconfirmed", alertstate="pending"}', value: 1}
      - eval_time: 10m
        expr: count by (alertname, alertstate) (ALERTS)
        exp_samples:
          - {labels: '{alertname="HostagentPromptUnconfirmed", alertstate="firing"}', value: 1}
      - eval_time: 30m
        expr: count by (alertname, alertstate) (ALERTS)
        exp_samples: []
      - eval_time: 59m
        expr: count by (alertname, alertstate) (ALERTS)
        exp_samples:
          - {labels: '{alertname="HostagentPromptUnconfirmed", alertstate="firing"}', value: 1}
      - eval_time: 60m
        expr: count by (alertname, alertstate) (ALERTS)
        exp_samples: []
    alert_rule_test:
      - eval_time: 10m
        alertname: HostagentPromptUnconfirmed
        exp_alerts:
          - exp_labels: {severity: warning, job: hostagent, instance: box1, session: api, state: unconfirmed}
            exp_annotations:
              summary: An agent may not have received a prompt.
              description: >-
                api on box1 did not confirm 1 prompt(s), and none will be sent again. Run: hostagent receipts api
              runbook_url: file:///usr/share/doc/hostagent/runbook.md#hostagentpromptunconfirmed

  - name: HostagentPromptUndelivered is pending, fires, recovers, and ends when its series is absent
    interval: 1m
    input_series:
      - *elsewhere
      - series: 'hostagent_session_prompts{job="hostagent", instance="box1", session="api", state="cancelled"}'
        values: 0x4 1x24 0x9 1x19 stale
      - series: 'hostagent_session_prompts{job="hostagent", instance="box1", session="api", state="queued"}'
        values: 1x60
    promql_expr_test:
      - eval_time: 4m
        expr: count by (alertname, alertstate) (ALERTS)
        exp_samples: []
      - eval_time: 9m
        expr: count by (alertname, alertstate) (ALERTS)
        exp_samples:
          - {labels: '{alertname="HostagentPromptUndelivered", alertstate="pending"}', value: 1}
      - eval_time: 10m
        expr: count by (alertname, alertstate) (ALERTS)
        exp_samples:
          - {labels: '{alertname="HostagentPromptUndelivered", alertstate="firing"}', value: 1}
      - eval_time: 30m
        expr: count by (alertname, alertstate) (ALERTS)
        exp_samples: []
      - eval_time: 59m
        expr: count by (alertname, alertstate) (ALERTS)
        exp_samples:
          - {labels: '{alertname="HostagentPromptUndelivered", alertstate="firing"}', value: 1}
      - eval_time: 60m
        expr: count by (alertname, alertstate) (ALERTS)
        exp_samples: []
    alert_rule_test:
      - eval_time: 10m
        alertname: HostagentPromptUndelivered
        exp_alerts:
          - exp_labels: {severity: warning, job: hostagent, instance: box1, session: api, state: cancelled}
            exp_annotations:
              summary: A prompt was dropped or rejected, and the agent did not act on it.
              description: >-
                api on box1 has 1 cancelled prompt(s). Run: hostagent receipts api
              runbook_url: file:///usr/share/doc/hostagent/runbook.md#hostagentpromptundelivered

  - name: HostagentWatchdogDown is pending, fires, recovers, and ends when its series is absent
    interval: 1m
    input_series:
      - *elsewhere
      - series: 'up{job="hostagent", instance="box1"}'
        values: 1x4 0x24 1x9 0x19 stale
      - series: 'hostagent_build_info{job="hostagent", instance="box1"}'
        values: 1x4 stale _x24 1x9 stale
      - series: 'up{job="other", instance="box1"}'
        values: 0x60
    promql_expr_test:
      - eval_time: 4m
        expr: count by (alertname, alertstate) (ALERTS)
        exp_samples: []
      - eval_time: 9m
        expr: count by (alertname, alertstate) (ALERTS)
        exp_samples:
          - {labels: '{alertname="HostagentWatchdogDown", alertstate="pending"}', value: 1}
      - eval_time: 10m
        expr: count by (alertname, alertstate) (ALERTS)
        exp_samples:
          - {labels: '{alertname="HostagentWatchdogDown", alertstate="firing"}', value: 1}
      - eval_time: 30m
        expr: count by (alertname, alertstate) (ALERTS)
        exp_samples: []
      - eval_time: 59m
        expr: count by (alertname, alertstate) (ALERTS)
        exp_samples:
          - {labels: '{alertname="HostagentWatchdogDown", alertstate="firing"}', value: 1}
      - eval_time: 60m
        expr: count by (alertname, alertstate) (ALERTS)
        exp_samples: []
    alert_rule_test:
      - eval_time: 10m
        alertname: HostagentWatchdogDown
        exp_alerts:
          - exp_labels: {severity: critical, job: hostagent, instance: box1}
            exp_annotations:
              summary: Prometheus cannot reach a watchdog.
              description: >-
                box1 does not answer, so its sessions raise no alerts and may not be resumed. Run: hostagent doctor
              runbook_url: file:///usr/share/doc/hostagent/runbook.md#hostagentwatchdogdown

  - name: HostagentSettingsInvalid is pending, fires, recovers, and ends when its series is absent
    interval: 1m
    input_series:
      - *elsewhere
      - series: 'hostagent_settings_valid{job="hostagent", instance="box1"}'
        values: 1x4 0x24 1x9 0x19 stale
    promql_expr_test:
      - eval_time: 4m
        expr: count by (alertname, alertstate) (ALERTS)
        exp_samples: []
      - eval_time: 9m
        expr: count by (alertname, alertstate) (ALERTS)
        exp_samples:
          - {labels: '{alertname="HostagentSettingsInvalid", alertstate="pending"}', value: 1}
      - eval_time: 10m
        expr: count by (alertname, alertstate) (ALERTS)
        exp_samples:
          - {labels: '{alertname="HostagentSettingsInvalid", alertstate="firing"}', value: 1}
      - eval_time: 30m
        expr: count by (alertname, alertstate) (ALERTS)
        exp_samples: []
      - eval_time: 59m
        expr: count by (alertname, alertstate) (ALERTS)
        exp_samples:
          - {labels: '{alertname="HostagentSettingsInvalid", alertstate="firing"}', value: 1}
      - eval_time: 60m
        expr: count by (alertname, alertstate) (ALERTS)
        exp_samples: []
    alert_rule_test:
      - eval_time: 10m
        alertname: HostagentSettingsInvalid
        exp_alerts:
          - exp_labels: {severity: warning, job: hostagent, instance: box1}
            exp_annotations:
              summary: A watchdog cannot use its settings file.
              description: >-
                The settings on box1 have an error. Run: hostagent doctor
              runbook_url: file:///usr/share/doc/hostagent/runbook.md#hostagentsettingsinvalid

  - name: HostagentSessionNeedsYou is pending, fires, recovers, and ends when its series is absent
    interval: 1m
    input_series:
      - *elsewhere
      - series: 'hostagent_session_needs{job="hostagent", instance="box1", user="ci", session="api", alarm="turn-failed"}'
        values: _x5 1x24 stale _x9 1x19 stale
    promql_expr_test:
      - eval_time: 4m
        expr: count by (alertname, alertstate) (ALERTS)
        exp_samples: []
      - eval_time: 9m
        expr: count by (alertname, alertstate) (ALERTS)
        exp_samples:
          - {labels: '{alertname="HostagentSessionNeedsYou", alertstate="pending"}', value: 1}
      - eval_time: 10m
        expr: count by (alertname, alertstate) (ALERTS)
        exp_samples:
          - {labels: '{alertname="HostagentSessionNeedsYou", alertstate="firing"}', value: 1}
      - eval_time: 30m
        expr: count by (alertname, alertstate) (ALERTS)
        exp_samples: []
      - eval_time: 59m
        expr: count by (alertname, alertstate) (ALERTS)
        exp_samples:
          - {labels: '{alertname="HostagentSessionNeedsYou", alertstate="firing"}', value: 1}
      - eval_time: 60m
        expr: count by (alertname, alertstate) (ALERTS)
        exp_samples: []
    alert_rule_test:
      - eval_time: 10m
        alertname: HostagentSessionNeedsYou
        exp_alerts:
          - exp_labels: {severity: warning, job: hostagent, instance: box1, user: ci, session: api, alarm: turn-failed}
            exp_annotations:
              summary: A session owes work that only a person can move on.
              description: >-
                api on ci@box1 waits for a person (turn-failed). Run: hostagent explain api
              runbook_url: file:///usr/share/doc/hostagent/runbook.md#hostagentsessionneedsyou

  - name: HostagentStoreLost is pending, fires, recovers, and ends when its series is absent
    interval: 1m
    input_series:
      - *elsewhere
      - series: 'hostagent_store_lost{job="hostagent", instance="box1", user="ci"}'
        values: 0x4 1x24 0x9 1x19 stale
    promql_expr_test:
      - eval_time: 4m
        expr: count by (alertname, alertstate) (ALERTS)
        exp_samples: []
      - eval_time: 5m
        expr: count by (alertname, alertstate) (ALERTS)
        exp_samples:
          - {labels: '{alertname="HostagentStoreLost", alertstate="pending"}', value: 1}
      - eval_time: 6m
        expr: count by (alertname, alertstate) (ALERTS)
        exp_samples:
          - {labels: '{alertname="HostagentStoreLost", alertstate="firing"}', value: 1}
      - eval_time: 30m
        expr: count by (alertname, alertstate) (ALERTS)
        exp_samples: []
      - eval_time: 59m
        expr: count by (alertname, alertstate) (ALERTS)
        exp_samples:
          - {labels: '{alertname="HostagentStoreLost", alertstate="firing"}', value: 1}
      - eval_time: 60m
        expr: count by (alertname, alertstate) (ALERTS)
        exp_samples: []
    alert_rule_test:
      - eval_time: 6m
        alertname: HostagentStoreLost
        exp_alerts:
          - exp_labels: {severity: critical, job: hostagent, instance: box1, user: ci}
            exp_annotations:
              summary: A watchdog's store was deleted.
              description: >-
                The store of ci@box1 was found missing, with its queued prompts and the sessions that were down. Run:
                hostagent doctor
              runbook_url: file:///usr/share/doc/hostagent/runbook.md#hostagentstorelost

  - name: HostagentNotificationsPending is pending, fires, recovers, and ends when its series is absent
    interval: 1m
    input_series:
      - *elsewhere
      - series: 'hostagent_notifications_pending{job="hostagent", instance="box1", user="ci"}'
        values: 0x4 1x24 0x9 1x19 stale
    promql_expr_test:
      - eval_time: 4m
        expr: count by (alertname, alertstate) (ALERTS)
        exp_samples: []
      - eval_time: 19m
        expr: count by (alertname, alertstate) (ALERTS)
        exp_samples:
          - {labels: '{alertname="HostagentNotificationsPending", alertstate="pending"}', value: 1}
      - eval_time: 20m
        expr: count by (alertname, alertstate) (ALERTS)
        exp_samples:
          - {labels: '{alertname="HostagentNotificationsPending", alertstate="firing"}', value: 1}
      - eval_time: 30m
        expr: count by (alertname, alertstate) (ALERTS)
        exp_samples: []
      - eval_time: 59m
        expr: count by (alertname, alertstate) (ALERTS)
        exp_samples:
          - {labels: '{alertname="HostagentNotificationsPending", alertstate="firing"}', value: 1}
      - eval_time: 60m
        expr: count by (alertname, alertstate) (ALERTS)
        exp_samples: []
    alert_rule_test:
      - eval_time: 20m
        alertname: HostagentNotificationsPending
        exp_alerts:
          - exp_labels: {severity: warning, job: hostagent, instance: box1, user: ci}
            exp_annotations:
              summary: Notifications are not being delivered.
              description: >-
                ci@box1 has 1 notification(s) that nobody has received. Run: hostagent ls --needs-me
              runbook_url: file:///usr/share/doc/hostagent/runbook.md#hostagentnotificationspending

  - name: HostagentWatchdogDisplaced is pending, fires, recovers, and ends when its series is absent
    interval: 1m
    input_series:
      - *elsewhere
      - series: 'up{job="hostagent", instance="box1", user="ci"}'
        values: 1x59 stale
      - series: 'hostagent_build_info{job="hostagent", instance="box1", user="ci"}'
        values: 1x4 stale _x24 1x9 stale
      - series: 'up{job="hostagent", instance="box1", user="dev"}'
        values: 1x60
      - series: 'hostagent_build_info{job="hostagent", instance="box1", user="dev"}'
        values: 1x60
    promql_expr_test:
      - eval_time: 4m
        expr: count by (alertname, alertstate) (ALERTS)
        exp_samples: []
      - eval_time: 9m
        expr: count by (alertname, alertstate) (ALERTS)
        exp_samples:
          - {labels: '{alertname="HostagentWatchdogDisplaced", alertstate="pending"}', value: 1}
      - eval_time: 10m
        expr: count by (alertname, alertstate) (ALERTS)
        exp_samples:
          - {labels: '{alertname="HostagentWatchdogDisplaced", alertstate="firing"}', value: 1}
      - eval_time: 30m
        expr: count by (alertname, alertstate) (ALERTS)
        exp_samples: []
      - eval_time: 59m
        expr: count by (alertname, alertstate) (ALERTS)
        exp_samples:
          - {labels: '{alertname="HostagentWatchdogDisplaced", alertstate="firing"}', value: 1}
      - eval_time: 60m
        expr: count by (alertname, alertstate) (ALERTS)
        exp_samples: []
    alert_rule_test:
      - eval_time: 10m
        alertname: HostagentWatchdogDisplaced
        exp_alerts:
          - exp_labels: {severity: critical, job: hostagent, instance: box1, user: ci}
            exp_annotations:
              summary: Something else answers at a watchdog's address.
              description: >-
                The address of ci@box1 does not serve that user's metrics, so the user's sessions raise no alerts. Run:
                hostagent doctor
              runbook_url: file:///usr/share/doc/hostagent/runbook.md#hostagentwatchdogdisplaced

  # A watchdog is listed for minutes 10 to 12, and another reports under another job from minute 30.
  - name: HostagentNoWatchdogs is pending, fires, recovers, and ends when any job has a watchdog
    interval: 1m
    input_series:
      - series: 'up{job="hostagent", instance="box1", user="ci"}'
        values: _x10 0x2 stale
      - series: 'hostagent_build_info{job="node", instance="box2", user="ci"}'
        values: _x30 1x10
    promql_expr_test:
      - eval_time: 4m
        expr: count by (alertname, alertstate) (ALERTS)
        exp_samples:
          - {labels: '{alertname="HostagentNoWatchdogs", alertstate="pending"}', value: 1}
      - eval_time: 5m
        expr: count by (alertname, alertstate) (ALERTS)
        exp_samples:
          - {labels: '{alertname="HostagentNoWatchdogs", alertstate="firing"}', value: 1}
      - eval_time: 10m
        expr: count by (alertname, alertstate) (ALERTS{alertname="HostagentNoWatchdogs"})
        exp_samples: []
      - eval_time: 29m
        expr: count by (alertname, alertstate) (ALERTS)
        exp_samples:
          - {labels: '{alertname="HostagentNoWatchdogs", alertstate="firing"}', value: 1}
      - eval_time: 30m
        expr: count by (alertname, alertstate) (ALERTS)
        exp_samples: []

  # The timestamp stands still for minutes 2 to 29 and from 39, and is gone at 60.
  - name: HostagentWatchdogStale is pending, fires, recovers, and ends when its series is absent
    interval: 1m
    input_series:
      - *elsewhere
      - series: 'hostagent_watchdog_last_pass_timestamp_seconds{job="node", instance="box1", user="ci"}'
        values: 0+60x2 120x26 1800+60x9 2340x19 stale
    promql_expr_test:
      - eval_time: 4m
        expr: count by (alertname, alertstate) (ALERTS)
        exp_samples: []
      - eval_time: 7m
        expr: count by (alertname, alertstate) (ALERTS)
        exp_samples:
          - {labels: '{alertname="HostagentWatchdogStale", alertstate="pending"}', value: 1}
      - eval_time: 8m
        expr: count by (alertname, alertstate) (ALERTS)
        exp_samples:
          - {labels: '{alertname="HostagentWatchdogStale", alertstate="firing"}', value: 1}
      - eval_time: 30m
        expr: count by (alertname, alertstate) (ALERTS)
        exp_samples: []
      - eval_time: 59m
        expr: count by (alertname, alertstate) (ALERTS)
        exp_samples:
          - {labels: '{alertname="HostagentWatchdogStale", alertstate="firing"}', value: 1}
      - eval_time: 60m
        expr: count by (alertname, alertstate) (ALERTS)
        exp_samples:
          - {labels: '{alertname="HostagentMetricsMissing", alertstate="pending"}', value: 1}
    alert_rule_test:
      - eval_time: 8m
        alertname: HostagentWatchdogStale
        exp_alerts:
          - exp_labels: {severity: critical, job: node, instance: box1, user: ci}
            exp_annotations:
              summary: A watchdog has stopped making passes.
              description: >-
                The last pass on ci@box1 was 6m 0s ago, so its other metrics may be out of date. Run: hostagent
                doctor
              runbook_url: file:///usr/share/doc/hostagent/runbook.md#hostagentwatchdogstale

  # The series is gone for minutes 5 to 29, and for good from 40.
  - name: HostagentMetricsMissing is pending, fires, recovers, and ends when its series is absent for a day
    interval: 1m
    input_series:
      - *elsewhere
      - series: 'hostagent_watchdog_last_pass_timestamp_seconds{job="node", instance="box1", user="ci"}'
        values: 0+60x4 stale _x24 1800+60x9 stale
    promql_expr_test:
      - eval_time: 4m
        expr: count by (alertname, alertstate) (ALERTS)
        exp_samples: []
      - eval_time: 9m
        expr: count by (alertname, alertstate) (ALERTS)
        exp_samples:
          - {labels: '{alertname="HostagentMetricsMissing", alertstate="pending"}', value: 1}
      - eval_time: 10m
        expr: count by (alertname, alertstate) (ALERTS)
        exp_samples:
          - {labels: '{alertname="HostagentMetricsMissing", alertstate="firing"}', value: 1}
      - eval_time: 30m
        expr: count by (alertname, alertstate) (ALERTS)
        exp_samples: []
      - eval_time: 1470m
        expr: count by (alertname, alertstate) (ALERTS)
        exp_samples:
          - {labels: '{alertname="HostagentMetricsMissing", alertstate="firing"}', value: 1}
      - eval_time: 1480m
        expr: count by (alertname, alertstate) (ALERTS)
        exp_samples: []
    alert_rule_test:
      - eval_time: 10m
        alertname: HostagentMetricsMissing
        exp_alerts:
          - exp_labels: {severity: critical, job: node, instance: box1, user: ci}
            exp_annotations:
              summary: A watchdog's metrics have disappeared.
              description: >-
                ci@box1 reported within the last day and no longer does. Run: hostagent doctor
              runbook_url: file:///usr/share/doc/hostagent/runbook.md#hostagentmetricsmissing

  # From here on, a fault lasts for the whole test.
  - name: a session that is queued behind max_active raises nothing
    interval: 1m
    input_series:
      - *elsewhere
      - series: 'hostagent_session_state{job="hostagent", instance="box1", user="ci", session="api", state="queued"}'
        values: 1x20
      - series: 'hostagent_session_waits_for_group{job="hostagent", instance="box1", user="ci", session="api"}'
        values: 1x20
      - series: 'hostagent_session_owes_work{job="hostagent", instance="box1", user="ci", session="api"}'
        values: 1x20
      - series: 'hostagent_session_move{job="hostagent", instance="box1", user="ci", session="api", move="agent"}'
        values: 1x20
    promql_expr_test:
      - eval_time: 20m
        expr: count by (alertname, alertstate) (ALERTS)
        exp_samples: []

  - name: a resumed session whose nudge waits for a place in its group raises nothing
    interval: 1m
    input_series:
      - *elsewhere
      - series: 'hostagent_session_state{job="hostagent", instance="box1", user="ci", session="api", state="idle"}'
        values: 1x20
      - series: 'hostagent_session_resumed_idle{job="hostagent", instance="box1", user="ci", session="api"}'
        values: 1x20
      - series: 'hostagent_session_waits_for_group{job="hostagent", instance="box1", user="ci", session="api"}'
        values: 1x20
      - series: 'hostagent_session_owes_work{job="hostagent", instance="box1", user="ci", session="api"}'
        values: 1x20
    promql_expr_test:
      - eval_time: 20m
        expr: count by (alertname, alertstate) (ALERTS)
        exp_samples: []

  - name: a resumed session that waits for the world raises nothing
    interval: 1m
    input_series:
      - *elsewhere
      - series: 'hostagent_session_state{job="hostagent", instance="box1", user="ci", session="api", state="idle"}'
        values: 1x20
      - series: 'hostagent_session_resumed_idle{job="hostagent", instance="box1", user="ci", session="api"}'
        values: 1x20
      - series: 'hostagent_session_move{job="hostagent", instance="box1", user="ci", session="api", move="world"}'
        values: 1x20
      - series: 'hostagent_session_owes_work{job="hostagent", instance="box1", user="ci", session="api"}'
        values: 0x20
    promql_expr_test:
      - eval_time: 20m
        expr: count by (alertname, alertstate) (ALERTS)
        exp_samples: []

  - name: a turn that hangs is stalled
    interval: 1m
    input_series:
      - *elsewhere
      - series: 'hostagent_session_state{job="hostagent", instance="box1", user="ci", session="api", state="working"}'
        values: 1x20
      - series: 'hostagent_session_stalled{job="hostagent", instance="box1", user="ci", session="api"}'
        values: 1x20
      - series: 'hostagent_session_needs{job="hostagent", instance="box1", user="ci", session="api", alarm="stalled"}'
        values: 1x20
      - series: 'hostagent_session_move{job="hostagent", instance="box1", user="ci", session="api", move="person"}'
        values: 1x20
    promql_expr_test:
      - eval_time: 20m
        expr: count by (alertname, alertstate) (ALERTS)
        exp_samples:
          - {labels: '{alertname="HostagentSessionStalled", alertstate="firing"}', value: 1}

  - name: a turn that is not retried raises one alert once it has stalled too
    interval: 1m
    input_series:
      - *elsewhere
      - series: 'hostagent_session_stalled{job="hostagent", instance="box1", user="ci", session="api"}'
        values: 1x20
      - series: 'hostagent_session_needs{job="hostagent", instance="box1", user="ci", session="api", alarm="stalled"}'
        values: 1x20
      - series: 'hostagent_session_needs{job="hostagent", instance="box1", user="ci", session="api", alarm="turn-failed"}'
        values: 1x20
      - series: 'hostagent_session_move{job="hostagent", instance="box1", user="ci", session="api", move="person"}'
        values: 1x20
    promql_expr_test:
      - eval_time: 20m
        expr: count by (alertname, alertstate) (ALERTS)
        exp_samples:
          - {labels: '{alertname="HostagentSessionNeedsYou", alertstate="firing"}', value: 1}

  - name: a watched lease that has waited too long after a boot raises one warning
    interval: 1m
    input_series:
      - *elsewhere
      - series: 'hostagent_session_resumed_idle{job="hostagent", instance="box1", user="ci", session="api"}'
        values: 1x20
      - series: 'hostagent_session_owes_work{job="hostagent", instance="box1", user="ci", session="api"}'
        values: 1x20
      - series: 'hostagent_session_needs{job="hostagent", instance="box1", user="ci", session="api", alarm="waiting"}'
        values: 1x20
    promql_expr_test:
      - eval_time: 20m
        expr: count by (alertname, alertstate) (ALERTS)
        exp_samples:
          - {labels: '{alertname="HostagentSessionNeedsYou", alertstate="firing"}', value: 1}

  - name: a person's move with no alarm raises an alert
    interval: 1m
    input_series:
      - *elsewhere
      - series: 'hostagent_session_state{job="hostagent", instance="box1", user="ci", session="api", state="idle"}'
        values: 1x20
      - series: 'hostagent_session_move{job="hostagent", instance="box1", user="ci", session="api", move="person"}'
        values: 1x20
    promql_expr_test:
      - eval_time: 20m
        expr: count by (alertname, alertstate) (ALERTS)
        exp_samples:
          - {labels: '{alertname="HostagentSessionNeedsYou", alertstate="firing"}', value: 1}

  - name: a turn that a person has cut off with stop raises nothing
    interval: 1m
    input_series:
      - *elsewhere
      - series: 'hostagent_session_state{job="hostagent", instance="box1", user="ci", session="api", state="stopped"}'
        values: 1x20
      - series: 'hostagent_session_move{job="hostagent", instance="box1", user="ci", session="api", move="person"}'
        values: 1x20
    promql_expr_test:
      - eval_time: 20m
        expr: count by (alertname, alertstate) (ALERTS)
        exp_samples: []

  - name: a record that cannot be read raises one alert
    interval: 1m
    input_series:
      - *elsewhere
      - series: 'hostagent_session_state{job="hostagent", instance="box1", user="ci", session="api", state="unknown"}'
        values: 1x20
      - series: 'hostagent_session_needs{job="hostagent", instance="box1", user="ci", session="api", alarm="store"}'
        values: 1x20
    promql_expr_test:
      - eval_time: 20m
        expr: count by (alertname, alertstate) (ALERTS)
        exp_samples:
          - {labels: '{alertname="HostagentSessionNeedsYou", alertstate="firing"}', value: 1}

  - name: a rejected prompt is undelivered
    interval: 1m
    input_series:
      - *elsewhere
      - series: 'hostagent_session_prompts{job="hostagent", instance="box1", user="ci", session="api", state="rejected"}'
        values: 1x20
      - series: 'hostagent_session_needs{job="hostagent", instance="box1", user="ci", session="api", alarm="prompt-rejected"}'
        values: 1x20
    promql_expr_test:
      - eval_time: 20m
        expr: count by (alertname, alertstate) (ALERTS)
        exp_samples:
          - {labels: '{alertname="HostagentPromptUndelivered", alertstate="firing"}', value: 1}

  - name: a target that is listed without a user is not displaced by its own watchdog
    interval: 1m
    input_series:
      - *elsewhere
      - series: 'up{job="hostagent", instance="box1"}'
        values: 1x20
      - series: 'hostagent_build_info{job="hostagent", instance="box1", user="ci"}'
        values: 1x20
    promql_expr_test:
      - eval_time: 20m
        expr: count by (alertname, alertstate) (ALERTS)
        exp_samples: []

  - name: a user who has left the list is missed although another user of the box is down
    interval: 1m
    input_series:
      - *elsewhere
      - series: 'hostagent_watchdog_last_pass_timestamp_seconds{job="hostagent", instance="box1", user="ci"}'
        values: 0 stale
      - series: 'up{job="hostagent", instance="box1", user="dev"}'
        values: 0x20
    promql_expr_test:
      - eval_time: 20m
        expr: count by (alertname, alertstate) (ALERTS{user="ci"})
        exp_samples:
          - {labels: '{alertname="HostagentMetricsMissing", alertstate="firing"}', value: 1}

  - name: the loopback address is not missed once the host has a name
    interval: 1m
    input_series:
      - *elsewhere
      - series: 'up{job="hostagent", instance="127.0.0.1:19747"}'
        values: 1 stale
      - series: 'hostagent_watchdog_last_pass_timestamp_seconds{job="hostagent", instance="127.0.0.1:19747"}'
        values: 0 stale
    promql_expr_test:
      - eval_time: 20m
        expr: count by (alertname, alertstate) (ALERTS)
        exp_samples: []

  - name: a resumed session in its first turn raises nothing
    interval: 1m
    input_series:
      - *elsewhere
      - series: 'hostagent_session_resumed_idle{job="hostagent", instance="box1", session="api"}'
        values: 1x20
      - series: 'hostagent_session_owes_work{job="hostagent", instance="box1", session="api"}'
        values: 1x20
      - series: 'hostagent_session_state{job="hostagent", instance="box1", session="api", state="working"}'
        values: 1x20
    promql_expr_test:
      - eval_time: 20m
        expr: count by (alertname, alertstate) (ALERTS)
        exp_samples: []

  - name: a resumed session that has also stalled raises one alert
    interval: 1m
    input_series:
      - *elsewhere
      - series: 'hostagent_session_resumed_idle{job="hostagent", instance="box1", session="api"}'
        values: 1x20
      - series: 'hostagent_session_owes_work{job="hostagent", instance="box1", session="api"}'
        values: 1x20
      - series: 'hostagent_session_stalled{job="hostagent", instance="box1", session="api"}'
        values: 1x20
    promql_expr_test:
      - eval_time: 20m
        expr: count by (alertname, alertstate) (ALERTS)
        exp_samples:
          - {labels: '{alertname="HostagentResumedIdle", alertstate="firing"}', value: 1}

  - name: a resumed session that owes work and needs a login raises one alert
    interval: 1m
    input_series:
      - *elsewhere
      - series: 'hostagent_session_resumed_idle{job="hostagent", instance="box1", session="api"}'
        values: 1x20
      - series: 'hostagent_session_owes_work{job="hostagent", instance="box1", session="api"}'
        values: 1x20
      - series: 'hostagent_session_stalled{job="hostagent", instance="box1", session="api"}'
        values: 1x20
      - series: 'hostagent_session_state{job="hostagent", instance="box1", session="api", state="blocked"}'
        values: 1x20
      - series: 'hostagent_session_blocked{job="hostagent", instance="box1", session="api", reason="login"}'
        values: 1x20
    promql_expr_test:
      - eval_time: 20m
        expr: count by (alertname, alertstate) (ALERTS)
        exp_samples:
          - {labels: '{alertname="HostagentSessionBlocked", alertstate="firing"}', value: 1}

  - name: a stopped session with an open lease raises one alert
    interval: 1m
    input_series:
      - *elsewhere
      - series: 'hostagent_session_stalled{job="hostagent", instance="box1", session="api"}'
        values: 1x20
      - series: 'hostagent_session_state{job="hostagent", instance="box1", session="api", state="stopped"}'
        values: 1x20
      - series: 'hostagent_session_leases{job="hostagent", instance="box1", session="api", state="stranded"}'
        values: 1x20
    promql_expr_test:
      - eval_time: 20m
        expr: count by (alertname, alertstate) (ALERTS)
        exp_samples:
          - {labels: '{alertname="HostagentLeaseStranded", alertstate="firing"}', value: 1}

  - name: an expired prompt is undelivered
    interval: 1m
    input_series:
      - *elsewhere
      - series: 'hostagent_session_prompts{job="hostagent", instance="box1", session="api", state="expired"}'
        values: 1x20
    promql_expr_test:
      - eval_time: 20m
        expr: count by (alertname, alertstate) (ALERTS)
        exp_samples:
          - {labels: '{alertname="HostagentPromptUndelivered", alertstate="firing"}', value: 1}

  - name: an unreachable watchdog raises one alert
    interval: 1m
    input_series:
      - *elsewhere
      - series: 'up{job="hostagent", instance="box1"}'
        values: 1 0x19
      - series: 'hostagent_watchdog_last_pass_timestamp_seconds{job="hostagent", instance="box1"}'
        values: 0 stale
    promql_expr_test:
      - eval_time: 20m
        expr: count by (alertname, alertstate) (ALERTS)
        exp_samples:
          - {labels: '{alertname="HostagentWatchdogDown", alertstate="firing"}', value: 1}

  - name: two users of one box with a session of the same name do not raise an alert between them
    interval: 1m
    input_series:
      - *elsewhere
      - series: 'hostagent_session_resumed_idle{job="node", instance="box1", session="api", user="ci"}'
        values: 1x20
      - series: 'hostagent_session_owes_work{job="node", instance="box1", session="api", user="ci"}'
        values: 0x20
      - series: 'hostagent_session_resumed_idle{job="node", instance="box1", session="api", user="dev"}'
        values: 0x20
      - series: 'hostagent_session_owes_work{job="node", instance="box1", session="api", user="dev"}'
        values: 1x20
    promql_expr_test:
      - eval_time: 20m
        expr: count by (alertname, alertstate) (ALERTS)
        exp_samples: []

  - name: two users of one box do not hide each other's alerts
    interval: 1m
    input_series:
      - *elsewhere
      - series: 'hostagent_session_resumed_idle{job="node", instance="box1", session="api", user="ci"}'
        values: 1x20
      - series: 'hostagent_session_owes_work{job="node", instance="box1", session="api", user="ci"}'
        values: 1x20
      - series: 'hostagent_session_state{job="node", instance="box1", session="api", state="working", user="dev"}'
        values: 1x20
      - series: 'hostagent_session_stalled{job="node", instance="box1", session="docs", user="ci"}'
        values: 1x20
      - series: 'hostagent_session_blocked{job="node", instance="box1", session="web", reason="limit", user="ci"}'
        values: 1x20
      - series: 'hostagent_session_state{job="node", instance="box1", session="job", state="failed", user="ci"}'
        values: 1x20
      - series: 'hostagent_session_resumed_idle{job="node", instance="box1", session="docs", user="dev"}'
        values: 1x20
      - series: 'hostagent_session_state{job="node", instance="box1", session="docs", state="stopped", user="dev"}'
        values: 1x20
      - series: 'hostagent_session_resumed_idle{job="node", instance="box1", session="web", user="dev"}'
        values: 1x20
      - series: 'hostagent_session_owes_work{job="node", instance="box1", session="web", user="dev"}'
        values: 0x20
      - series: 'hostagent_session_crash_looping{job="node", instance="box1", session="job", user="dev"}'
        values: 1x20
      - series: 'hostagent_watchdog_last_pass_timestamp_seconds{job="node", instance="box1", user="ci"}'
        values: 0 stale
      - series: 'hostagent_watchdog_last_pass_timestamp_seconds{job="node", instance="box1", user="dev"}'
        values: 0+60x20
    promql_expr_test:
      - eval_time: 20m
        expr: count by (alertname, user) (ALERTS)
        exp_samples:
          - {labels: '{alertname="HostagentResumedIdle", user="ci"}', value: 1}
          - {labels: '{alertname="HostagentSessionStalled", user="ci"}', value: 1}
          - {labels: '{alertname="HostagentSessionBlocked", user="ci"}', value: 1}
          - {labels: '{alertname="HostagentSessionFailed", user="ci"}', value: 1}
          - {labels: '{alertname="HostagentMetricsMissing", user="ci"}', value: 1}
          - {labels: '{alertname="HostagentSessionCrashLooping", user="dev"}', value: 1}

  - name: two boxes with a session of the same name do not raise an alert between them
    interval: 1m
    input_series:
      - *elsewhere
      - series: 'hostagent_session_resumed_idle{job="hostagent", instance="box1", session="api"}'
        values: 1x20
      - series: 'hostagent_session_owes_work{job="hostagent", instance="box1", session="api"}'
        values: 0x20
      - series: 'hostagent_session_resumed_idle{job="hostagent", instance="box2", session="api"}'
        values: 0x20
      - series: 'hostagent_session_owes_work{job="hostagent", instance="box2", session="api"}'
        values: 1x20
    promql_expr_test:
      - eval_time: 20m
        expr: count by (alertname, alertstate) (ALERTS)
        exp_samples: []

  - name: two boxes do not hide each other's alerts
    interval: 1m
    input_series:
      - *elsewhere
      - series: 'hostagent_session_resumed_idle{job="hostagent", instance="box1", session="api"}'
        values: 1x20
      - series: 'hostagent_session_owes_work{job="hostagent", instance="box1", session="api"}'
        values: 1x20
      - series: 'hostagent_session_state{job="hostagent", instance="box2", session="api", state="working"}'
        values: 1x20
      - series: 'hostagent_session_stalled{job="hostagent", instance="box1", session="docs"}'
        values: 1x20
      - series: 'hostagent_session_blocked{job="hostagent", instance="box1", session="web", reason="limit"}'
        values: 1x20
      - series: 'hostagent_session_state{job="hostagent", instance="box1", session="job", state="failed"}'
        values: 1x20
      - series: 'hostagent_session_resumed_idle{job="hostagent", instance="box2", session="docs"}'
        values: 1x20
      - series: 'hostagent_session_state{job="hostagent", instance="box2", session="docs", state="stopped"}'
        values: 1x20
      - series: 'hostagent_session_resumed_idle{job="hostagent", instance="box2", session="web"}'
        values: 1x20
      - series: 'hostagent_session_owes_work{job="hostagent", instance="box2", session="web"}'
        values: 0x20
      - series: 'hostagent_session_crash_looping{job="hostagent", instance="box2", session="job"}'
        values: 1x20
      - series: 'hostagent_watchdog_last_pass_timestamp_seconds{job="hostagent", instance="box1"}'
        values: 0 stale
      - series: 'hostagent_watchdog_last_pass_timestamp_seconds{job="hostagent", instance="box2"}'
        values: 0+60x20
    promql_expr_test:
      - eval_time: 20m
        expr: count by (alertname, instance) (ALERTS)
        exp_samples:
          - {labels: '{alertname="HostagentResumedIdle", instance="box1"}', value: 1}
          - {labels: '{alertname="HostagentSessionStalled", instance="box1"}', value: 1}
          - {labels: '{alertname="HostagentSessionBlocked", instance="box1"}', value: 1}
          - {labels: '{alertname="HostagentSessionFailed", instance="box1"}', value: 1}
          - {labels: '{alertname="HostagentMetricsMissing", instance="box1"}', value: 1}
          - {labels: '{alertname="HostagentSessionCrashLooping", instance="box2"}', value: 1}

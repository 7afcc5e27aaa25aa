# A whole configuration for a Prometheus, 2.41 or later, on the same box as the watchdogs.
# To use one that you already run, copy the entries of rule_files and scrape_configs into its file.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - hostagent.rules.yml

scrape_configs:
  # The alerts about watchdogs, and the dashboard, look for this job name.
  - job_name: hostagent
    # Each user's watchdog lists itself here, with its host's name as `instance` and its user's name as `user`.
    file_sd_configs:
      - files: [/var/lib/hostagent/targets/*.json]
        refresh_interval: 15s

    # For a fleet, add each watchdog's metrics.listen address with the same two labels. Attach no label named session,
    # group, backend, state, reason, move or alarm: Prometheus would rename hostagent's own to exported_*.
    #static_configs:
    #  - targets: ["10.0.0.11:19747"]
    #    labels: {instance: box1, user: agents}

    # Keep a series only if it belongs to the target's user. If anything else answers at a user's address,
    # HostagentWatchdogDisplaced fires.
    metric_relabel_configs:
      - action: keepequal
        source_labels: [exported_user]
        target_label: user
      - action: labeldrop
        regex: exported_user

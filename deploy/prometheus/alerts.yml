# Alerting rules for loaderwatch, for Prometheus 2.42 or later. docs/alerts.md has a runbook for each.
#
#   critical  a JVM or an application is down, or the next redeploys will bring it down
#   warning   something is wrong, and can wait for working hours
#   info      nothing has failed yet
#
# The rules read what is open now, and no counter, so an alert ends with its cause and a restarted daemon repeats nothing.
# keep_firing_for bridges a failed scrape or a daemon's restart, which would otherwise resolve an alert and raise it again.
groups:
  - name: loaderwatch-applications
    rules:
      - alert: LoaderwatchReloadLeak
        expr: loaderwatch_leaked_loaders > 0
        for: 10m
        keep_firing_for: 5m
        labels:
          severity: warning
        annotations:
          summary: '{{ or $labels.app "A class loader" }} in {{ $labels.jvm }} leaks. Stopped generations still held: {{ $value }}'
          description: '`loaderwatch check {{ $labels.jvm }}` on {{ $labels.instance }} names the holder and the fix.'
          runbook: docs/alerts.md#loaderwatchreloadleak

      - alert: LoaderwatchMetaspaceRunningOut
        expr: loaderwatch_redeploys_left <= 3
        for: 5m
        keep_firing_for: 5m
        labels:
          severity: critical
        annotations:
          summary: 'Leaks are filling the Metaspace of {{ $labels.jvm }}. Redeploys of {{ or $labels.app "the leaking loader" }} that still fit: {{ $value }}'
          description: 'Save `loaderwatch check {{ $labels.jvm }}` on {{ $labels.instance }}, and restart the JVM before the next redeploy.'
          runbook: docs/alerts.md#loaderwatchmetaspacerunningout

      - alert: LoaderwatchNativeConflict
        expr: sum without (kind, severity) (loaderwatch_app_findings{kind="native_conflict", severity="error"}) > 0
        for: 2m
        keep_firing_for: 5m
        labels:
          severity: critical
        annotations:
          summary: '{{ or $labels.app "A class loader" }} in {{ $labels.jvm }} cannot load {{ $labels.library }}: another loader owns it'
          description: '`loaderwatch check {{ $labels.jvm }}` on {{ $labels.instance }} names the owner and the fix.'
          runbook: docs/alerts.md#loaderwatchnativeconflict

      - alert: LoaderwatchLibraryAtRisk
        expr: sum without (kind, severity) (loaderwatch_app_findings{kind="native_at_risk", severity="warning"}) > 0
        for: 15m
        keep_firing_for: 5m
        labels:
          severity: info
        annotations:
          summary: '{{ or $labels.app "A deployment" }} in {{ $labels.jvm }} owns {{ $labels.library }}, so its next reload can fail'
          description: '`loaderwatch check {{ $labels.jvm }}` on {{ $labels.instance }} says where to move the library.'
          runbook: docs/alerts.md#loaderwatchlibraryatrisk

      - alert: LoaderwatchLinkageErrors
        expr: |
          sum without (library, severity) (
            loaderwatch_app_findings{
              kind=~"class_missing|member_missing|class_split|init_failed|native_load_failed|native_wrong_loader",
              severity="error"
            }
          ) > 0
        for: 5m
        keep_firing_for: 5m
        labels:
          severity: warning
        annotations:
          summary: '{{ or $labels.app "Code" }} in {{ $labels.jvm }} has linkage errors of the kind {{ $labels.kind }}: {{ $value }}'
          description: '`loaderwatch check {{ $labels.jvm }}` on {{ $labels.instance }} names the classes, the jars and the fix.'
          runbook: docs/alerts.md#loaderwatchlinkageerrors

  - name: loaderwatch-health
    rules:
      # A JVM that exits in an orderly way has no series, and one that is restarted takes its series over.
      - alert: LoaderwatchAgentLost
        expr: loaderwatch_agent_connected == 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: '{{ $labels.jvm }} was killed or has crashed, and has not come back'
          description: '`loaderwatch events {{ $labels.jvm }}` on {{ $labels.instance }} shows its last events, for 15 minutes.'
          runbook: docs/alerts.md#loaderwatchagentlost

      - alert: LoaderwatchAgentFrozen
        expr: loaderwatch_agent_silent_seconds > 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: 'The agent in {{ $labels.jvm }} has not answered for {{ $value | humanizeDuration }}'
          description: 'The JVM on {{ $labels.instance }} is suspended or stuck. Its other metrics show its last known state.'
          runbook: docs/alerts.md#loaderwatchagentfrozen

      - alert: LoaderwatchAgentDegraded
        expr: loaderwatch_agent_part_failed == 1
        for: 5m
        keep_firing_for: 5m
        labels:
          severity: warning
        annotations:
          summary: 'The agent in {{ $labels.jvm }} has turned off its part "{{ $labels.part }}"'
          description: '`loaderwatch check {{ $labels.jvm }}` on {{ $labels.instance }} says why. Until a restart, that part raises no alerts.'
          runbook: docs/alerts.md#loaderwatchagentdegraded

      # A target is ours if it has had our metrics, whatever its job is called. ALERTS remembers that past the hour.
      - alert: LoaderwatchDaemonDown
        expr: |
          up == 0
          and on (job, instance) (
            last_over_time(loaderwatch_build_info[1h])
            or ALERTS{alertname="LoaderwatchDaemonDown"}
          )
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: 'The loaderwatch daemon on {{ $labels.instance }} cannot be scraped'
          description: 'Its JVMs run on unharmed, but raise no alerts until it is back.'
          runbook: docs/alerts.md#loaderwatchdaemondown

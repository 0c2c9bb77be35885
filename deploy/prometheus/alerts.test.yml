# promtool test rules deploy/prometheus/alerts.test.yml
# Each series has one value a minute. `_` is a missed scrape, and `stale` a series that has ended.
rule_files:
  - alerts.yml
evaluation_interval: 1m

tests:
  - name: a leak fires once it has lasted, outlives a failed scrape, and resolves once it is gone
    interval: 1m
    input_series:
      - series: 'loaderwatch_leaked_loaders{instance="web1", jvm="tomcat", app="/shop"}'
        values: '0 2x14 stale 2x3 0x10'
    alert_rule_test:
      - {alertname: LoaderwatchReloadLeak, eval_time: 10m}
      - alertname: LoaderwatchReloadLeak
        eval_time: 11m
        exp_alerts: &leak
          - exp_labels: {severity: warning, instance: web1, jvm: tomcat, app: /shop}
            exp_annotations:
              summary: '/shop in tomcat leaks. Stopped generations still held: 2'
              description: '`loaderwatch check tomcat` on web1 names the holder and the fix.'
              runbook: docs/alerts.md#loaderwatchreloadleak
      - {alertname: LoaderwatchReloadLeak, eval_time: 16m, exp_alerts: *leak}
      - {alertname: LoaderwatchReloadLeak, eval_time: 18m, exp_alerts: *leak}
      - {alertname: LoaderwatchReloadLeak, eval_time: 27m}

  - name: Metaspace is an emergency only when few redeploys are left
    interval: 1m
    input_series:
      - series: 'loaderwatch_redeploys_left{instance="web1", jvm="tomcat", app="/shop"}'
        values: '4x9 3x9 stale'
      - series: 'loaderwatch_redeploys_left{instance="web1", jvm="batch", app=""}'
        values: '_x26 0x9'
    alert_rule_test:
      - {alertname: LoaderwatchMetaspaceRunningOut, eval_time: 14m}
      - alertname: LoaderwatchMetaspaceRunningOut
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: critical, instance: web1, jvm: tomcat, app: /shop}
            exp_annotations:
              summary: 'Leaks are filling the Metaspace of tomcat. Redeploys of /shop that still fit: 3'
              description: 'Save `loaderwatch check tomcat` on web1, and restart the JVM before the next redeploy.'
              runbook: docs/alerts.md#loaderwatchmetaspacerunningout
      - alertname: LoaderwatchMetaspaceRunningOut
        eval_time: 33m
        exp_alerts:
          - exp_labels: {severity: critical, instance: web1, jvm: batch}
            exp_annotations:
              summary: 'Leaks are filling the Metaspace of batch. Redeploys of the leaking loader that still fit: 0'
              description: 'Save `loaderwatch check batch` on web1, and restart the JVM before the next redeploy.'
              runbook: docs/alerts.md#loaderwatchmetaspacerunningout

  - name: a library at risk is a note, and its conflict a page for as long as it is open
    interval: 1m
    input_series:
      - series: 'loaderwatch_app_findings{instance="web1", jvm="tomcat", app="/vision", kind="native_at_risk", library="libopencv.so", severity="warning"}'
        values: '1x19 stale'
      - series: 'loaderwatch_app_findings{instance="web1", jvm="tomcat", app="/vision", kind="native_conflict", library="libopencv.so", severity="error"}'
        values: '_x20 1x120 stale'
    alert_rule_test:
      - {alertname: LoaderwatchLibraryAtRisk, eval_time: 14m}
      - alertname: LoaderwatchLibraryAtRisk
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: info, instance: web1, jvm: tomcat, app: /vision, library: libopencv.so}
            exp_annotations:
              summary: '/vision in tomcat owns libopencv.so, so its next reload can fail'
              description: '`loaderwatch check tomcat` on web1 says where to move the library.'
              runbook: docs/alerts.md#loaderwatchlibraryatrisk
      - {alertname: LoaderwatchLibraryAtRisk, eval_time: 26m}
      - {alertname: LoaderwatchNativeConflict, eval_time: 21m}
      - alertname: LoaderwatchNativeConflict
        eval_time: 22m
        exp_alerts: &conflict
          - exp_labels: {severity: critical, instance: web1, jvm: tomcat, app: /vision, library: libopencv.so}
            exp_annotations:
              summary: '/vision in tomcat cannot load libopencv.so: another loader owns it'
              description: '`loaderwatch check tomcat` on web1 names the owner and the fix.'
              runbook: docs/alerts.md#loaderwatchnativeconflict
      - {alertname: LoaderwatchNativeConflict, eval_time: 140m, exp_alerts: *conflict}
      - {alertname: LoaderwatchNativeConflict, eval_time: 147m}
      - {alertname: LoaderwatchLinkageErrors, eval_time: 140m}

  - name: linkage errors of one kind in one application are one alert
    interval: 1m
    input_series:
      - series: 'loaderwatch_app_findings{instance="web1", jvm="tomcat", app="/shop", kind="native_load_failed", library="liba.so", severity="error"}'
        values: '1x9 stale'
      - series: 'loaderwatch_app_findings{instance="web1", jvm="tomcat", app="/shop", kind="native_load_failed", library="libb.so", severity="error"}'
        values: '1x9 stale'
    alert_rule_test:
      - {alertname: LoaderwatchLinkageErrors, eval_time: 4m}
      - alertname: LoaderwatchLinkageErrors
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning, instance: web1, jvm: tomcat, app: /shop, kind: native_load_failed}
            exp_annotations:
              summary: '/shop in tomcat has linkage errors of the kind native_load_failed: 2'
              description: '`loaderwatch check tomcat` on web1 names the classes, the jars and the fix.'
              runbook: docs/alerts.md#loaderwatchlinkageerrors
      - {alertname: LoaderwatchLinkageErrors, eval_time: 16m}

  - name: a killed JVM pages until it is back, and a frozen one until it answers
    interval: 1m
    input_series:
      - series: 'loaderwatch_agent_connected{instance="web1", jvm="killed"}'
        values: '1 0x4 1x5'
      - series: 'loaderwatch_agent_silent_seconds{instance="web1", jvm="frozen"}'
        values: '0 30+60x4 0x5'
    alert_rule_test:
      - {alertname: LoaderwatchAgentLost, eval_time: 2m}
      - alertname: LoaderwatchAgentLost
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: critical, instance: web1, jvm: killed}
            exp_annotations:
              summary: killed was killed or has crashed, and has not come back
              description: '`loaderwatch events killed` on web1 shows its last events, for 15 minutes.'
              runbook: docs/alerts.md#loaderwatchagentlost
      - {alertname: LoaderwatchAgentLost, eval_time: 6m}
      - {alertname: LoaderwatchAgentFrozen, eval_time: 2m}
      - alertname: LoaderwatchAgentFrozen
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: critical, instance: web1, jvm: frozen}
            exp_annotations:
              summary: The agent in frozen has not answered for 2m 30s
              description: The JVM on web1 is suspended or stuck. Its other metrics show its last known state.
              runbook: docs/alerts.md#loaderwatchagentfrozen
      - {alertname: LoaderwatchAgentFrozen, eval_time: 6m}

  - name: a part that has failed is a warning
    interval: 1m
    input_series:
      - series: 'loaderwatch_agent_part_failed{instance="web1", jvm="tomcat", part="leaks"}'
        values: '0 1x9 0x9'
    alert_rule_test:
      - {alertname: LoaderwatchAgentDegraded, eval_time: 5m}
      - alertname: LoaderwatchAgentDegraded
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, instance: web1, jvm: tomcat, part: leaks}
            exp_annotations:
              summary: The agent in tomcat has turned off its part "leaks"
              description: '`loaderwatch check tomcat` on web1 says why. Until a restart, that part raises no alerts.'
              runbook: docs/alerts.md#loaderwatchagentdegraded
      - {alertname: LoaderwatchAgentDegraded, eval_time: 17m}

  - name: a daemon that is down stays an alert for as long as it is a target, whatever its job is called
    interval: 1m
    input_series:
      - series: 'up{job="hosts", instance="web1"}'
        values: '1 0x180 stale'
      - series: 'loaderwatch_build_info{job="hosts", instance="web1", version="1.0.0"}'
        values: '1 stale'
    alert_rule_test:
      - {alertname: LoaderwatchDaemonDown, eval_time: 10m}
      - alertname: LoaderwatchDaemonDown
        eval_time: 11m
        exp_alerts: &down
          - exp_labels: {severity: warning, job: hosts, instance: web1}
            exp_annotations:
              summary: The loaderwatch daemon on web1 cannot be scraped
              description: Its JVMs run on unharmed, but raise no alerts until it is back.
              runbook: docs/alerts.md#loaderwatchdaemondown
      - {alertname: LoaderwatchDaemonDown, eval_time: 180m, exp_alerts: *down}
      - {alertname: LoaderwatchDaemonDown, eval_time: 183m}

  - name: everyday events raise nothing
    interval: 1m
    input_series:
      # An orderly exit, and a crash with a prompt restart.
      - series: 'loaderwatch_agent_connected{instance="web1", jvm="exits"}'
        values: '1x4 stale'
      - series: 'loaderwatch_agent_connected{instance="web1", jvm="restarts"}'
        values: '1x4 0 1x30'
      # A long collection, or a heap dump.
      - series: 'loaderwatch_agent_silent_seconds{instance="web1", jvm="pauses"}'
        values: '0 20 80 0x30'
      # A part that its user has turned off, and a burst that a resync has repaired.
      - series: 'loaderwatch_agent_part_enabled{instance="web1", jvm="tomcat", part="leaks"}'
        values: '0x30'
      - series: 'loaderwatch_agent_part_failed{instance="web1", jvm="tomcat", part="leaks"}'
        values: '0x30'
      - series: 'loaderwatch_agent_events_dropped_total{instance="web1", jvm="tomcat"}'
        values: '0+5000x30'
      # A stopped generation that is let go late, and others that are not known to leak.
      - series: 'loaderwatch_leaked_loaders{instance="web1", jvm="tomcat", app="/shop"}'
        values: '0 1x8 0x30'
      - series: 'loaderwatch_stopped_loaders{instance="web1", jvm="tomcat", app="/shop", verdict="softly_held"}'
        values: '3x30'
      # A conflict that the next try gets past, and a new daemon that learns of it only afterwards.
      - series: 'loaderwatch_app_findings{instance="web1", jvm="tomcat", app="/vision", kind="native_conflict", library="libopencv.so", severity="error"}'
        values: '_ 1 stale'
      - series: 'loaderwatch_native_conflicts_total{instance="web1", jvm="tomcat", app="/vision", library="libopencv.so"}'
        values: '0 1x4 0 1x30'
      # A class that was looked for in the wrong loader, where the caller expects to miss.
      - series: 'loaderwatch_app_findings{instance="web1", jvm="tomcat", app="/shop", kind="class_missing", severity="warning"}'
        values: '1x30'
      # A daemon's upgrade, a pod that is deleted, and some other exporter that is down.
      - series: 'up{job="loaderwatch", instance="web1"}'
        values: '1x4 0 1x30'
      - series: 'loaderwatch_build_info{job="loaderwatch", instance="web1", version="1.0.0"}'
        values: '1x4 stale'
      - series: 'up{job="loaderwatch", instance="pod"}'
        values: '1x4 0 stale'
      - series: 'loaderwatch_build_info{job="loaderwatch", instance="pod", version="1.0.0"}'
        values: '1x4 stale'
      - series: 'up{job="node", instance="web1"}'
        values: '0x30'
    promql_expr_test:
      - {expr: 'last_over_time(ALERTS{alertstate="firing"}[30m])', eval_time: 30m, exp_samples: []}

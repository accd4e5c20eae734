# Examples. Route them by the label `owner`.
groups:
  - name: data-quality
    rules:
      - alert: BadData
        expr: dq_incident_since_timestamp_seconds{state=~"fail|refused"}
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.source }}.{{ $labels.table }}, {{ $labels.check }}: broken since {{ $value | humanizeTimestamp }}"

      - alert: CouldNotCheck
        expr: dq_incident_since_timestamp_seconds{state="error"}
        # A task's retries may still get through.
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.source }}.{{ $labels.table }}, {{ $labels.check }}: could not be checked"

      # For daily checks. It also notices a dead scheduler and a paused DAG, which send no alert.
      - alert: NotCheckedLately
        expr: time() - dq_table_last_checked_timestamp_seconds > 26 * 3600
        for: 1h
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.source }}.{{ $labels.table }} has not been checked for over a day"

      - alert: ProjectBroken
        expr: dq_project_faults > 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "The project has faults, which the report's front page lists"

      - alert: NoDataQualityMetrics
        expr: absent(dq_project_faults)
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "Airflow's web server or the history is down, or the scraper's secret is wrong"

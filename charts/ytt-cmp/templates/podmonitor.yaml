{{- if and .Values.podMonitor.enabled (not .Values.snippet) }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: ytt-cmp
  namespace: {{ quote .Release.Namespace }}
  labels: {{- merge dict (default dict .Values.podMonitor.labels) (include "ytt-cmp.labels" . | fromYaml) | toYaml | nindent 4 }}
spec:
  # Installers label their Pods differently, so the port's name alone finds the sidecars.
  selector: {}
  podMetricsEndpoints:
    - port: ytt-cmp-http
      path: /metrics
      interval: {{ quote .Values.podMonitor.interval }}
{{- end }}

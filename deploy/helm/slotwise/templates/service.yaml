apiVersion: v1
kind: Service
metadata:
  {{- include "slotwise.metadata" . | nindent 2 }}
spec:
  selector:
    {{- include "slotwise.selector" . | nindent 4 }}
  ports:
    - {name: api, port: 8470, targetPort: api}
    {{- if .Values.webhook.enabled }}
    - {name: webhook, port: 443, targetPort: webhook}
    {{- end }}
{{- if .Values.serviceMonitor.enabled }}
{{- $name := include "slotwise.name" . }}
{{- if and .Values.auth.secret (not .Values.serviceMonitor.tokenSecret) }}
{{- fail "serviceMonitor.tokenSecret: is needed with auth.secret" }}
{{- end }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{ toJson .Values.serviceMonitor.labels }}
spec:
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels:
      {{- include "slotwise.selector" . | nindent 6 }}
  endpoints:
    - port: api
      authorization:
        credentials: {name: {{ .Values.serviceMonitor.tokenSecret | default (print $name "-tokens") | quote }}, key: viewer}
      {{- with .Values.tls.secret }}
      scheme: https
      tlsConfig:
        serverName: {{ $name }}.{{ $.Release.Namespace }}.svc
        ca:
          secret: {name: {{ quote . }}, key: {{ $.Values.serviceMonitor.caKey | default "ca.crt" | quote }}}
      {{- end }}
{{- end }}

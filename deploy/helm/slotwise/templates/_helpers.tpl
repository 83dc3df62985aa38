{{- define "slotwise.name" -}}
{{ contains "slotwise" .Release.Name | ternary .Release.Name (print .Release.Name "-slotwise") | trunc 43 | trimSuffix "-" }}
{{- end }}

{{/* Objects with no namespace have the release's in their name. */}}
{{- define "slotwise.globalName" -}}
{{ include "slotwise.name" . }}-{{ .Release.Namespace }}
{{- end }}

{{- define "slotwise.selector" -}}
app.kubernetes.io/name: slotwise
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "slotwise.metadata" -}}
name: {{ include "slotwise.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "slotwise.selector" . | nindent 2 }}
{{- end }}

{{/* The Secrets that slotwise-secrets makes, by the names of its flags. */}}
{{- define "slotwise.madeSecrets" -}}
{{- $name := include "slotwise.name" . }}
{{- if not .Values.auth.secret }}
tokens: {{ $name }}-tokens
{{- end }}
{{- if not .Values.database.urlSecret }}
postgres: {{ $name }}-postgres
{{- end }}
{{- if .Values.webhook.enabled }}
webhook: {{ $name }}-webhook
{{- end }}
{{- end }}

{{/* It names no user. The image has one, and OpenShift gives each namespace its own. */}}
{{- define "slotwise.podSettings" -}}
# A Service named slotwise would otherwise set variables that start with SLOTWISE_.
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  seccompProfile: {type: RuntimeDefault}
{{- with .Values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
nodeSelector: {{ toJson .Values.nodeSelector }}
tolerations: {{ toJson .Values.tolerations }}
{{- end }}

{{- define "slotwise.confined" -}}
allowPrivilegeEscalation: false
readOnlyRootFilesystem: true
capabilities: {drop: [ALL]}
{{- end }}

{{- define "slotwise.image" -}}
{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}
{{- end }}

{{- define "slotwise.url" -}}
{{ .Values.tls.secret | empty | ternary "http" "https" }}://{{ include "slotwise.name" . }}.{{ .Release.Namespace }}.svc:8470
{{- end }}

{{/* Empty if injection is off. An upgrade with --reuse-values has no such value. */}}
{{- define "slotwise.injects" -}}
{{ if and .Values.webhook.enabled (.Values.injection).enabled }}true{{ end }}
{{- end }}

{{/* It takes the hook's weight. */}}
{{- define "slotwise.afterUninstall" -}}
helm.sh/hook: post-delete
helm.sh/hook-weight: {{ quote . }}
helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
{{- end }}

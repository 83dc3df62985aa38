{{- if .Values.webhook.enabled }}
{{- $service := include "slotwise.name" . }}
{{- $data := include "slotwise.kept" (dict "root" . "name" (print $service "-webhook")) | fromJson }}
{{- if not $data }}
{{- $host := printf "%s.%s.svc" $service .Release.Namespace }}
{{- $authority := genCA "slotwise-webhook" 3650 }}
{{- $pair := genSignedCert $service nil (list $host) 3650 $authority }}
{{- $data = dict "ca.crt" (b64enc $authority.Cert) "tls.crt" (b64enc $pair.Cert) "tls.key" (b64enc $pair.Key) }}
{{- end }}
{{- /* Any pod can reach the webhook's port, but only the apiserver knows this part of its path. */}}
{{- $_ := set $data "path-secret" (get $data "path-secret" | default (randAlphaNum 40 | lower | b64enc)) }}
apiVersion: v1
kind: Secret
type: kubernetes.io/tls
metadata:
  name: {{ $service }}-webhook
  namespace: {{ .Release.Namespace | quote }}
data: {{ toJson $data }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: {{ include "slotwise.globalName" . }}
webhooks:
  - name: pods.slotwise.example.com
    admissionReviewVersions: [v1]
    clientConfig:
      service:
        namespace: {{ .Release.Namespace | quote }}
        name: {{ $service }}
        path: /admission/pods/{{ get $data "path-secret" | b64dec }}
        port: 443
      caBundle: {{ get $data "ca.crt" }}
    # A pod is created whatever becomes of the service, and at most this much later.
    failurePolicy: Ignore
    timeoutSeconds: 2
    sideEffects: NoneOnDryRun
    rules:
      - {operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [pods]}
    {{- with .Values.webhook.namespaceSelector }}
    namespaceSelector: {{ toJson . }}
    {{- end }}
    objectSelector:
      matchExpressions:
        - {key: component, operator: In, values: [jobmanager, taskmanager]}
        - {key: app, operator: Exists}
{{- end }}

apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "slotwise.metadata" . | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "slotwise.globalName" . }}
rules:
  - apiGroups: [""]
    resources: [nodes, pods, resourcequotas, limitranges{{ if ne (toString .Values.config.discover) "false" }}, services{{ end }}]
    verbs: [list, watch]
  - apiGroups: [metrics.k8s.io]
    resources: [nodes, pods]
    verbs: [list]
  - apiGroups: [""]
    resources: [events]
    verbs: [create, patch]
  - apiGroups: [authentication.k8s.io]
    resources: [tokenreviews]
    verbs: [create]
  {{- if .Values.webhook.enabled }}
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [list, watch]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list, watch]
  # The policy in rescue.yaml confines this to pods that the webhook has changed, and that have not started.
  - apiGroups: [""]
    resources: [pods]
    verbs: [delete]
  # The policy in loans.yaml confines this to pods that the webhook has marked, and keeps their memory as it is.
  - apiGroups: [""]
    resources: [pods/resize]
    verbs: [patch]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ include "slotwise.globalName" . }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ include "slotwise.globalName" . }}
subjects:
  - kind: ServiceAccount
    namespace: {{ .Release.Namespace | quote }}
    name: {{ include "slotwise.name" . }}

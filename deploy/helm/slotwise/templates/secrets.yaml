{{- $secrets := include "slotwise.madeSecrets" . | fromYaml }}
{{- if $secrets }}
{{- $service := include "slotwise.name" . }}
{{- $name := print $service "-secrets" }}
{{- $global := include "slotwise.globalName" . }}
# The chart holds nothing random, so that it renders the same each time. This pod makes the Secrets that are missing.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: {{ $name }}}
  template:
    metadata:
      labels: {app.kubernetes.io/name: {{ $name }}}
    spec:
      serviceAccountName: {{ $name }}
      {{- include "slotwise.podSettings" . | nindent 6 }}
      containers:
        - name: secrets
          image: {{ include "slotwise.image" . | quote }}
          command:
            - slotwise-secrets
            - -namespace={{ .Release.Namespace }}
            {{- range $flag, $secret := $secrets }}
            - -{{ $flag }}={{ $secret }}
            {{- end }}
            {{- if $secrets.webhook }}
            - -webhook-configuration={{ $global }}
            - -webhook-host={{ $service }}.{{ .Release.Namespace }}.svc
            - -webhook-dir=/etc/slotwise/webhook
            {{- end }}
          resources:
            requests: {cpu: 10m, memory: 32Mi}
            limits: {memory: 256Mi}
          securityContext:
            {{- include "slotwise.confined" . | nindent 12 }}
          {{- if $secrets.webhook }}
          volumeMounts:
            - {name: webhook, mountPath: /etc/slotwise/webhook, readOnly: true}
      volumes:
        - {name: webhook, secret: {secretName: {{ $secrets.webhook }}, optional: true}}
          {{- end }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
rules:
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create, list, watch]
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: {{ values $secrets | sortAlpha | toJson }}
    verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, namespace: {{ .Release.Namespace | quote }}, name: {{ $name }}}
{{- if $secrets.webhook }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $global }}-secrets
rules:
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    resourceNames: [{{ $global }}]
    verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $global }}-secrets
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $global }}-secrets}
subjects:
  - {kind: ServiceAccount, namespace: {{ .Release.Namespace | quote }}, name: {{ $name }}}
{{- end }}
{{- end }}

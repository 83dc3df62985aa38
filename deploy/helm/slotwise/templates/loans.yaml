{{- if .Values.webhook.enabled }}
{{- $global := include "slotwise.globalName" . }}
{{- $giver := print (include "slotwise.name" .) "-give-back" }}
# RBAC can't narrow the right to resize pods, so this does.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $global }}-loans
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {operations: [UPDATE], apiGroups: [""], apiVersions: [v1], resources: [pods/resize]}
  matchConditions:
    - name: slotwise
      expression: request.userInfo.username == 'system:serviceaccount:{{ .Release.Namespace }}:{{ include "slotwise.name" . }}'
  validations:
    - expression: has(oldObject.metadata.annotations) && 'slotwise/own-cpu' in oldObject.metadata.annotations
      message: Slotwise may resize only a pod that its webhook has marked
    - expression: >-
        object.spec.containers.map(c, [c.?resources.?requests.?memory.orValue(''), c.?resources.?limits.?memory.orValue('')]) ==
        oldObject.spec.containers.map(c, [c.?resources.?requests.?memory.orValue(''), c.?resources.?limits.?memory.orValue('')])
      message: Slotwise may not change a pod's memory
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $global }}-loans
spec:
  policyName: {{ $global }}-loans
  validationActions: [Deny]
---
# This runs after an uninstall, when the service can lend no more. So it brings rights of its own.
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ $giver }}
  namespace: {{ .Release.Namespace | quote }}
  annotations:
    {{- include "slotwise.afterUninstall" 1 | nindent 4 }}
spec:
  activeDeadlineSeconds: 120
  backoffLimit: 2
  template:
    spec:
      restartPolicy: Never
      serviceAccountName: {{ $giver }}
      {{- include "slotwise.podSettings" . | nindent 6 }}
      containers:
        - name: give-back
          image: {{ include "slotwise.image" . | quote }}
          args: [give-back]
          resources:
            requests: {cpu: 10m, memory: 64Mi}
            limits: {memory: 512Mi}
          securityContext:
            {{- include "slotwise.confined" . | nindent 12 }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $giver }}
  namespace: {{ .Release.Namespace | quote }}
  annotations:
    {{- include "slotwise.afterUninstall" 0 | nindent 4 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $global }}-give-back
  annotations:
    {{- include "slotwise.afterUninstall" 0 | nindent 4 }}
rules:
  - {apiGroups: [""], resources: [pods], verbs: [list]}
  - {apiGroups: [""], resources: [pods/resize], verbs: [patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $global }}-give-back
  annotations:
    {{- include "slotwise.afterUninstall" 0 | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $global }}-give-back}
subjects:
  - {kind: ServiceAccount, namespace: {{ .Release.Namespace | quote }}, name: {{ $giver }}}
{{- end }}

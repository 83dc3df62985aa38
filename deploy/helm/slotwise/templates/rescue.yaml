{{- if .Values.webhook.enabled }}
# RBAC can't narrow the right to delete pods, so this does.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ include "slotwise.globalName" . }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {operations: [DELETE], apiGroups: [""], apiVersions: [v1], resources: [pods]}
  matchConditions:
    - name: slotwise
      expression: request.userInfo.username == 'system:serviceaccount:{{ .Release.Namespace }}:{{ include "slotwise.name" . }}'
  validations:
    - expression: >-
        oldObject.status.phase == 'Pending' && (
          has(oldObject.spec.initContainers) && oldObject.spec.initContainers.exists(container, container.name == 'slotwise-inject') ||
          has(oldObject.metadata.annotations) && 'slotwise/steering' in oldObject.metadata.annotations)
      message: Slotwise may delete only a pod that it injected or steered, and that has not started
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ include "slotwise.globalName" . }}
spec:
  policyName: {{ include "slotwise.globalName" . }}
  validationActions: [Deny]
{{- end }}

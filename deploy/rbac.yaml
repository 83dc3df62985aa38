# All that Slotwise needs without the webhook. Change the subject to the account that it runs as.
# docs/security.md lists what injection, steering and lending need too.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: slotwise
rules:
  - apiGroups: [""]
    resources: [nodes, pods, services, namespaces, resourcequotas, limitranges]
    verbs: [list, watch]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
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
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: slotwise
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: slotwise
subjects:
  - kind: ServiceAccount
    namespace: slotwise
    name: slotwise

{{- if .Values.webhook.enabled }}
{{- $service := include "slotwise.name" . }}
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: {{ include "slotwise.globalName" . }}
webhooks:
  - name: pods.slotwise.example.com
    admissionReviewVersions: [v1]
    # slotwise-secrets adds the path and the caBundle.
    clientConfig:
      service:
        namespace: {{ .Release.Namespace | quote }}
        name: {{ $service }}
        port: 443
    # A pod is created whatever becomes of the service, and at most this much later.
    failurePolicy: Ignore
    timeoutSeconds: 2
    sideEffects: NoneOnDryRun
    rules:
      - {operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [pods]}
    {{- with .Values.webhook.namespaceSelector }}
    namespaceSelector: {{ toJson . }}
    {{- end }}
    matchConditions:
      - name: may-be-flink
        expression: >-
          (has(object.metadata.labels) && object.metadata.labels.exists(key,
            key in ['component', 'app.kubernetes.io/component', 'flink-deployment-type'] ?
            object.metadata.labels[key] in ['jobmanager', 'taskmanager'] :
            key == 'slotwise/inject' && object.metadata.labels[key] == 'true')) ||
          object.spec.containers.exists(container, container.name in ['jobmanager', 'taskmanager'])
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: {{ include "slotwise.globalName" . }}
webhooks:
  - name: evictions.slotwise.example.com
    admissionReviewVersions: [v1]
    clientConfig:
      service:
        namespace: {{ .Release.Namespace | quote }}
        name: {{ $service }}
        port: 443
    failurePolicy: Ignore
    timeoutSeconds: 2
    sideEffects: NoneOnDryRun
    # An Eviction has no labels, so the service itself tells Flink's pods from others.
    rules:
      - {operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [pods/eviction]}
    {{- with .Values.webhook.namespaceSelector }}
    namespaceSelector: {{ toJson . }}
    {{- end }}
{{- end }}

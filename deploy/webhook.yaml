# Steers and injects Flink's new pods. Put the base64 of the certificate's authority in caBundle, and point
# the Service at the port of --webhook-listen. With --webhook-secret-file, add a slash and the secret to the path.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: slotwise
webhooks:
  - name: pods.slotwise.example.com
    admissionReviewVersions: [v1]
    clientConfig:
      service: {namespace: slotwise, name: slotwise, path: /admission/pods, port: 443}
      caBundle: ""
    # A pod is created whatever becomes of the service, and at most this much later.
    failurePolicy: Ignore
    timeoutSeconds: 2
    sideEffects: NoneOnDryRun
    rules:
      - {operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [pods]}
    matchConditions:
      - name: may-be-flink
        expression: >-
          (has(object.metadata.labels) && object.metadata.labels.exists(key,
            key in ['component', 'app.kubernetes.io/component', 'flink-deployment-type'] ?
            object.metadata.labels[key] in ['jobmanager', 'taskmanager'] :
            key == 'slotwise/inject' && object.metadata.labels[key] == 'true')) ||
          object.spec.containers.exists(container, container.name in ['jobmanager', 'taskmanager'])
---
# Holds the evictions of those pods. It does so only with --webhook-secret-file or --webhook-client-ca-file.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: slotwise
webhooks:
  - name: evictions.slotwise.example.com
    admissionReviewVersions: [v1]
    clientConfig:
      service: {namespace: slotwise, name: slotwise, path: /admission/evictions, port: 443}
      caBundle: ""
    failurePolicy: Ignore
    timeoutSeconds: 2
    sideEffects: NoneOnDryRun
    rules:
      - {operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [pods/eviction]}

# Calibrates one node. Set the image to one that holds the slotwise binary, and run it for each node:
#
#   kubectl create secret generic slotwise-database --from-literal=url=postgres://...
#   sed s/NODE_NAME/worker-1/ deploy/calibrate-job.yaml | kubectl create -f -
#
# It writes to the service's Postgres. With SLOTWISE_SERVER and an admin's SLOTWISE_TOKEN it uses the API instead.
apiVersion: batch/v1
kind: Job
metadata:
  generateName: slotwise-calibrate-
spec:
  backoffLimit: 2
  activeDeadlineSeconds: 900
  ttlSecondsAfterFinished: 3600
  template:
    spec:
      nodeName: NODE_NAME
      restartPolicy: Never
      automountServiceAccountToken: false
      containers:
        - name: calibrate
          image: slotwise
          command: [slotwise, calibrate]
          env:
            - name: SLOTWISE_NODE
              valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
            - name: SLOTWISE_DATABASE_URL
              valueFrom: {secretKeyRef: {name: slotwise-database, key: url}}
          resources:
            requests: {cpu: 250m, memory: 128Mi}
            limits: {memory: 256Mi}
          securityContext:
            runAsNonRoot: true
            runAsUser: 65532
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}

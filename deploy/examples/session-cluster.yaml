# The hook, set up by hand and not by injection, in a standalone session cluster. Its token is the pod's own, and speaks
# for this cluster alone. The labels let discovery find it, and the webhook steer its TaskManagers.
apiVersion: v1
kind: Service
metadata:
  name: session
  labels: {type: flink-standalone-kubernetes, app: session}
spec:
  selector: {app: session, component: jobmanager}
  ports:
    - {name: rpc, port: 6123}
    - {name: blob, port: 6124}
    - {name: rest, port: 8081}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: session-jobmanager
spec:
  strategy: {type: Recreate}
  selector:
    matchLabels: {app: session, component: jobmanager}
  template:
    metadata:
      labels: {app: session, component: jobmanager}
    spec:
      initContainers:
        - name: slotwise-hook
          image: slotwise:0.1.0
          command: [cp, /opt/slotwise/slotwise-hook.jar, /hook/]
          volumeMounts:
            - {name: slotwise-hook, mountPath: /hook}
      containers:
        - name: jobmanager
          image: flink:1.20
          args: [jobmanager]
          env:
            - name: FLINK_PROPERTIES
              value: |
                jobmanager.rpc.address: session
                blob.server.port: 6124
                env.java.default-opts.jobmanager: -javaagent:/opt/slotwise/slotwise-hook.jar
                slotwise.url: http://slotwise.slotwise.svc:8470
                slotwise.token-file: /etc/slotwise/token
          volumeMounts:
            - {name: slotwise-hook, mountPath: /opt/slotwise, readOnly: true}
            - {name: slotwise-token, mountPath: /etc/slotwise, readOnly: true}
      volumes:
        - {name: slotwise-hook, emptyDir: {}}
        - name: slotwise-token
          projected:
            sources:
              - serviceAccountToken: {audience: slotwise, path: token}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: session-taskmanager
spec:
  replicas: 3
  selector:
    matchLabels: {app: session, component: taskmanager}
  template:
    metadata:
      labels: {type: flink-standalone-kubernetes, app: session, component: taskmanager, slotwise/inject: "true"}
    spec:
      containers:
        - name: taskmanager
          image: flink:1.20
          args: [taskmanager]
          env:
            - name: FLINK_PROPERTIES
              value: |
                jobmanager.rpc.address: session
                taskmanager.numberOfTaskSlots: 4
          resources:
            requests: {cpu: 1, memory: 2Gi}

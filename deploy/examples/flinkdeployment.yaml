# The hook, set up by hand and not by injection, in a cluster of the Flink Kubernetes Operator.
# Its token is the pod's own, and speaks for this cluster alone.
apiVersion: flink.apache.org/v1beta1
kind: FlinkDeployment
metadata:
  name: example
spec:
  image: flink:1.20
  flinkVersion: v1_20
  serviceAccount: flink
  flinkConfiguration:
    env.java.default-opts.jobmanager: -javaagent:/opt/slotwise/slotwise-hook.jar
    slotwise.url: http://slotwise.slotwise.svc:8470
    slotwise.token-file: /etc/slotwise/token
    taskmanager.numberOfTaskSlots: "2"
    execution.checkpointing.interval: 1 min
  jobManager:
    resource: {cpu: 1, memory: 2048m}
    podTemplate:
      spec:
        initContainers:
          - name: slotwise-hook
            image: slotwise:0.1.0
            command: [cp, /opt/slotwise/slotwise-hook.jar, /hook/]
            volumeMounts:
              - {name: slotwise-hook, mountPath: /hook}
        containers:
          - name: flink-main-container
            volumeMounts:
              - {name: slotwise-hook, mountPath: /opt/slotwise, readOnly: true}
              - {name: slotwise-token, mountPath: /etc/slotwise, readOnly: true}
        volumes:
          - {name: slotwise-hook, emptyDir: {}}
          - name: slotwise-token
            projected:
              sources:
                - serviceAccountToken: {audience: slotwise, path: token}
  taskManager:
    resource: {cpu: 1, memory: 2048m}
  job:
    jarURI: local:///opt/flink/examples/streaming/StateMachineExample.jar
    parallelism: 4

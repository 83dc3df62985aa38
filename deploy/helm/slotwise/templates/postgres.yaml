{{- if not .Values.database.urlSecret }}
{{- $name := print (include "slotwise.name" .) "-postgres" }}
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
spec:
  selector: {app.kubernetes.io/name: {{ $name }}}
  ports:
    - {name: postgres, port: 5432}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
spec:
  serviceName: {{ $name }}
  selector:
    matchLabels: {app.kubernetes.io/name: {{ $name }}}
  template:
    metadata:
      labels: {app.kubernetes.io/name: {{ $name }}}
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        {{- /* OpenShift gives each namespace its own user, and refuses any other. */}}
        {{- if not (.Capabilities.APIVersions.Has "security.openshift.io/v1") }}
        runAsUser: 999
        runAsGroup: 999
        fsGroup: 999
        {{- end }}
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: postgres
          image: {{ .Values.database.trial.image | quote }}
          env:
            - {name: PGDATA, value: /var/lib/postgresql/data/slotwise}
            - {name: POSTGRES_USER, value: slotwise}
            - name: POSTGRES_PASSWORD
              valueFrom:
                secretKeyRef: {name: {{ $name }}, key: password}
          readinessProbe:
            exec:
              command: [pg_isready, --host=127.0.0.1, --username=slotwise]
            periodSeconds: 3
          resources:
            requests: {cpu: 250m, memory: 256Mi}
          securityContext:
            {{- include "slotwise.confined" . | nindent 12 }}
          volumeMounts:
            - {name: data, mountPath: /var/lib/postgresql/data}
            - {name: scratch, mountPath: /var/run/postgresql}
            - {name: scratch, mountPath: /tmp}
      volumes:
        - {name: scratch, emptyDir: {}}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.database.trial.storageClass }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests: {storage: {{ .Values.database.trial.storage }}}
{{- end }}

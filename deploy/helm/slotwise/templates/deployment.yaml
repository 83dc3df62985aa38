{{- $name := include "slotwise.name" . }}
{{- $webhookPort := .Values.webhook.port | default 10250 }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "slotwise.metadata" . | nindent 2 }}
data:
  config.yaml: {{ toJson .Values.config | quote }}
  settings.yaml: {{ toJson (.Values.settings | default dict) | quote }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "slotwise.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels:
      {{- include "slotwise.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "slotwise.selector" . | nindent 8 }}
      annotations:
        checksum/config: {{ list .Values.config .Values.settings | toJson | sha256sum }}
    spec:
      serviceAccountName: {{ $name }}
      {{- include "slotwise.podSettings" . | nindent 6 }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "slotwise.selector" . | nindent 14 }}
      containers:
        - name: slotwise
          image: {{ include "slotwise.image" . | quote }}
          args:
            - serve
            - --listen=:8470
            - --config=/etc/slotwise/config/config.yaml
            - --settings=/etc/slotwise/config/settings.yaml
            - --auth-file=/etc/slotwise/auth/auth.csv
            {{- if .Values.tls.secret }}
            - --tls-cert-file=/etc/slotwise/tls/tls.crt
            - --tls-key-file=/etc/slotwise/tls/tls.key
            {{- end }}
            {{- if .Values.webhook.enabled }}
            - --webhook-listen=:{{ $webhookPort }}
            - --webhook-cert-file=/etc/slotwise/webhook/tls.crt
            - --webhook-key-file=/etc/slotwise/webhook/tls.key
            - --webhook-secret-file=/etc/slotwise/webhook/path-secret
            {{- if .Values.webhook.clientCASecret }}
            - --webhook-client-ca-file=/etc/slotwise/apiserver/ca.crt
            {{- end }}
            {{- end }}
            {{- if include "slotwise.injects" . }}
            - --hook-image={{ include "slotwise.image" . }}
            # The webhook's port has a certificate, and serves hooks too.
            - --hook-url=https://{{ $name }}.{{ .Release.Namespace }}.svc
            - --hook-ca-file=/etc/slotwise/webhook/ca.crt
            {{- end }}
          {{- with .Values.envSecret }}
          envFrom:
            - secretRef: {name: {{ quote . }}}
          {{- end }}
          env:
            - name: SLOTWISE_DATABASE_URL
              valueFrom:
                {{- if .Values.database.urlSecret }}
                secretKeyRef: {name: {{ quote .Values.database.urlSecret }}, key: {{ .Values.database.urlKey | default "url" | quote }}}
                {{- else }}
                secretKeyRef: {name: {{ $name }}-postgres, key: url}
                {{- end }}
            {{- if .Values.database.caSecret }}
            - {name: PGSSLROOTCERT, value: /etc/slotwise/database/ca.crt}
            - {name: PGSSLMODE, value: verify-full}
            {{- end }}
          ports:
            - {name: api, containerPort: 8470}
            - {name: webhook, containerPort: {{ $webhookPort }}}
          {{- $scheme := .Values.tls.secret | empty | ternary "HTTP" "HTTPS" }}
          # A migration may take minutes. Once a replica has started it must stay in the Service even
          # without Postgres, or hooks could not reach its degraded orderings.
          startupProbe:
            httpGet: {path: /readyz, port: api, scheme: {{ $scheme }}}
            periodSeconds: 2
            timeoutSeconds: 3
            failureThreshold: 900
          readinessProbe:
            httpGet: {path: /healthz, port: api, scheme: {{ $scheme }}}
            periodSeconds: 3
          livenessProbe:
            httpGet: {path: /healthz, port: api, scheme: {{ $scheme }}}
            timeoutSeconds: 3
            failureThreshold: 6
          lifecycle:
            # Requests still arrive until every node has heard that the pod is ending.
            preStop:
              sleep: {seconds: 5}
          resources: {{ toJson .Values.resources }}
          securityContext:
            {{- include "slotwise.confined" . | nindent 12 }}
          {{- $secrets := dict "auth" (.Values.auth.secret | default (print $name "-tokens")) "tls" .Values.tls.secret "database" .Values.database.caSecret }}
          {{- if .Values.webhook.enabled }}
          {{- $secrets = merge $secrets (dict "webhook" (print $name "-webhook") "apiserver" .Values.webhook.clientCASecret) }}
          {{- end }}
          volumeMounts:
            - {name: config, mountPath: /etc/slotwise/config, readOnly: true}
            {{- range $volume, $secret := $secrets }}{{ if $secret }}
            - {name: {{ $volume }}, mountPath: /etc/slotwise/{{ $volume }}, readOnly: true}
            {{- end }}{{ end }}
      volumes:
        - {name: config, configMap: {name: {{ $name }}}}
        {{- range $volume, $secret := $secrets }}{{ if $secret }}
        - name: {{ $volume }}
          secret:
            secretName: {{ quote $secret }}
            {{- /* The pod waits until the Secret has these keys, and gets no authority's own key. */}}
            {{- with get (dict "webhook" (list "ca.crt" "tls.crt" "tls.key" "path-secret") "database" (list "ca.crt")) $volume }}
            items:
              {{- range . }}
              - {key: {{ . }}, path: {{ . }}}
              {{- end }}
            {{- end }}
        {{- end }}{{ end }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "slotwise.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "slotwise.selector" . | nindent 6 }}

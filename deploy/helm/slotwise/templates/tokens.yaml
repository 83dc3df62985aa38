{{- if not .Values.auth.secret }}
{{- $name := print (include "slotwise.name" .) "-tokens" }}
{{- $kept := include "slotwise.kept" (dict "root" . "name" $name) | fromJson }}
{{- $file := "" }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
data:
  {{- range $role := list "admin" "viewer" "hook" }}
  {{- $token := get $kept $role | b64dec | default (randAlphaNum 40) }}
  {{- $file = printf "%s%s,%s,,%s\n" $file $token $role $role }}
  {{ $role }}: {{ b64enc $token | quote }}
  {{- end }}
  auth.csv: {{ b64enc $file | quote }}
{{- end }}

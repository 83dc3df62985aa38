{{- /* Helm would delete a Secret that an earlier chart rendered. So one upgrade renders it as it is, and marks it to be kept. */}}
{{- range $_, $name := include "slotwise.madeSecrets" . | fromYaml }}
{{- $found := lookup "v1" "Secret" $.Release.Namespace $name }}
{{- $annotations := dig "metadata" "annotations" dict $found }}
{{- if and (hasKey $annotations "meta.helm.sh/release-name") (not (hasKey $annotations "helm.sh/resource-policy")) }}
---
apiVersion: v1
kind: Secret
type: {{ $found.type }}
metadata:
  name: {{ $name }}
  namespace: {{ $.Release.Namespace | quote }}
  annotations:
    helm.sh/resource-policy: keep
data: {{ toJson $found.data }}
{{- end }}
{{- end }}

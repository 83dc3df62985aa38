replicas: 2

image:
  # make image builds it. Push it to where Flink's pods can pull it too, as their init container uses it.
  repository: slotwise
  # The chart's appVersion if empty.
  tag: ""
  pullSecrets: []

database:
  # A Secret with the URL of your Postgres. If empty, a single Postgres for a trial runs beside Slotwise.
  urlSecret: ""
  # The URL's key in that Secret. In CloudNativePG's it is uri.
  urlKey: url
  # A Secret whose key "ca.crt" signed the certificate of your Postgres, which is then verified.
  caSecret: ""
  trial:
    image: postgres:17
    storage: 10Gi
    storageClass: ""

auth:
  # A Secret whose key "auth.csv" is a token file. If empty, one token is made for each role.
  secret: ""

tls:
  # A kubernetes.io/tls Secret for the API and the UI. If empty, they are plain HTTP.
  secret: ""

webhook:
  enabled: true
  # That of the pods. A private GKE cluster lets the apiserver reach only 10250. On Fargate that is the kubelet's own, so take 9443.
  port: 10250
  # A Secret whose key "ca.crt" signed the apiserver's client certificate, which reviews must then come with.
  clientCASecret: ""
  namespaceSelector: {}

injection:
  # Adds the hook and the probe to Flink's pods, where they or their namespace have the label slotwise/inject=true.
  enabled: true

# A Secret whose keys become variables of the service, such as SLOTWISE_PROMETHEUS_URL with a password in it.
envSecret: ""

# The fleet's settings wherever none is stored, with the keys of slotwise settings. For a trial, set mode: shadow.
settings: {}

# More keys of slotwise serve, such as retention or discover-namespace. Keep passwords out of them.
config:
  log-format: json

serviceMonitor:
  enabled: false
  labels: {}
  # The key "viewer" of this Secret is a viewer's token. If empty, it is that of the tokens that were made.
  tokenSecret: ""
  # The key of tls.secret with the authority to trust. kubectl create secret tls writes no ca.crt, so take tls.crt then.
  caKey: ca.crt

# Enough for 5,000 nodes. A CPU limit would throttle orderings past the hook's deadline.
resources:
  requests: {cpu: 500m, memory: 512Mi}
  limits: {memory: 1Gi}

nodeSelector: {}
tolerations: []

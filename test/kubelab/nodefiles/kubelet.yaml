apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
# Nothing outside the lab can reach its port.
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
cgroupDriver: cgroupfs
failCgroupV1: false
failSwapOn: false
clusterDNS: [{{.DNS}}]
clusterDomain: {{.Domain}}
resolvConf: ""
oomScoreAdj: 0
maxOpenFiles: {{.OpenFiles}}
volumePluginDir: /var/lib/kubelet/flex
# The disk is the machine's, and may be fuller than a kubelet likes.
imageGCHighThresholdPercent: 100
evictionHard: {nodefs.available: 0%, imagefs.available: 0%, nodefs.inodesFree: 0%}
systemReserved: {cpu: {{.ReservedMillis}}m}
{{- if .IsWorker}}
registerWithTaints: [{key: {{.PoolKey}}, value: {{.Pool}}, effect: NoSchedule}]
{{- end}}

apiVersion: kubeproxy.config.k8s.io/v1alpha1
kind: KubeProxyConfiguration
clientConnection: {kubeconfig: "{{.Kubeconfig}}"}
mode: iptables
clusterCIDR: {{.Pods}}
oomScoreAdj: 0
iptables: {localhostNodePorts: false}
# Some of these are the whole machine's, so it sets none.
conntrack: {maxPerCore: 0, min: 0, tcpEstablishedTimeout: 0s, tcpCloseWaitTimeout: 0s}

package protocol

import "regexp"

// ClusterRef identifies a Flink cluster in Kubernetes.
type ClusterRef struct {
	_         struct{} `additionalProperties:"true"`
	Namespace string   `json:"namespace" pattern:"^[a-z0-9][a-z0-9-]{0,62}$"`
	ClusterID string   `json:"clusterId" pattern:"^[A-Za-z0-9][A-Za-z0-9._-]{0,62}$"`
}

// IsClusterName reports whether a name is safe in a URL's path. ClusterNameRule says it in words.
func IsClusterName(name string) bool { return clusterName.MatchString(name) }

// ClusterNameRule is what [IsClusterName] asks for.
const ClusterNameRule = "must be at most 253 letters, digits, dots, dashes and underscores, and start with a letter or digit"

var clusterName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,252}$`)

package e2e

import (
	"testing"

	"github.com/stretchr/testify/require"

	"slotwise/test/kubelab"
	"slotwise/test/lab"
)

func render(t *testing.T, more ...string) (string, error) {
	l := lab.ForTest(t)
	arguments := []string{"template", "slotwise", l.Path(kubelab.Chart), "--kube-version", "1.34.0"}
	return l.Output(t.Context(), []string{"KUBECONFIG=/dev/null"}, "helm", append(arguments, more...)...)
}

func mustRender(t *testing.T, more ...string) string {
	rendered, err := render(t, more...)
	require.NoError(t, err, rendered)
	return rendered
}

func TestTheChartRendersTheSameEachTime(t *testing.T) {
	first := mustRender(t)
	require.Equal(t, first, mustRender(t))
	require.NotContains(t, first, "kind: Secret")
}

func TestTheChartRefusesAMisspeltValue(t *testing.T) {
	output, err := render(t, "--set", "replica=3")
	require.Error(t, err)
	require.Contains(t, output, "schema")
}

func TestTheChartNamesNoUserOnOpenShift(t *testing.T) {
	require.Contains(t, mustRender(t), "runAsUser: 999")
	require.NotRegexp(t, "runAsUser|runAsGroup|fsGroup:", mustRender(t, "--api-versions", "security.openshift.io/v1"))
}

func TestTheChartTakesTheSecretsOfCloudNativePG(t *testing.T) {
	rendered := mustRender(t, "--set", "database.urlSecret=pg-app,database.urlKey=uri,database.caSecret=pg-ca")
	require.Contains(t, rendered, `secretKeyRef: {name: "pg-app", key: "uri"}`)
	require.Regexp(t, `(?s)PGSSLROOTCERT, value: /etc/slotwise/database/ca.crt.*mountPath: /etc/slotwise/database.*secretName: "pg-ca"`, rendered)
	require.NotContains(t, rendered, "slotwise-postgres")
}

func TestHooksNeedNoAuthorityInTheSecretOfTheAPI(t *testing.T) {
	require.NotContains(t, mustRender(t, "--set", "tls.secret=api"), "/etc/slotwise/tls/ca.crt")
}

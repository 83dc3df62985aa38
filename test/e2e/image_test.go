package e2e

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"slotwise/internal/status"
	"slotwise/test/lab"
)

func TestTheImageRunsUnderRunc(t *testing.T) {
	lab.NeedsRoot(t, "for runc")
	t.Parallel()
	ctx := t.Context()
	l := lab.ForTest(t, lab.NodeSpec{Name: "a", Cores: 1})

	t.Run("as the init container", func(t *testing.T) {
		container, err := l.NewContainer(ctx, "init")
		require.NoError(t, err)
		volume, err := container.MountEmptyDir("/slotwise/agent")
		require.NoError(t, err)
		output, err := container.Run(ctx, "slotwise-init", "install", "/opt/slotwise/slotwise-hook.jar", "/slotwise/agent")
		require.NoError(t, err, output)
		built, err := os.ReadFile(l.Path("hook/target/slotwise-hook.jar"))
		require.NoError(t, err)
		path := filepath.Join(volume, "slotwise-hook.jar")
		copied, err := os.ReadFile(path)
		require.NoError(t, err)
		require.Equal(t, built, copied)
		info, err := os.Stat(path)
		require.NoError(t, err)
		require.EqualValues(t, 65532, info.Sys().(*syscall.Stat_t).Uid)
		require.EqualValues(t, 0o644, info.Mode().Perm())

		output, err = container.Run(ctx, "slotwise-init", "install", "/opt/slotwise/slotwise-hook.jar", "/opt")
		require.Error(t, err)
		require.Contains(t, output, "read-only file system")
	})
	t.Run("as the service", func(t *testing.T) {
		postgres, err := l.StartPostgres(ctx)
		require.NoError(t, err)
		database, err := postgres.FlagsOverTCP()
		require.NoError(t, err)
		container, err := l.NewContainer(ctx, "service")
		require.NoError(t, err)
		service, err := container.StartService(ctx, database, l.ExporterFlags())
		require.NoError(t, err)
		require.NoError(t, service.AwaitNodes(ctx, func(status.NodeStatus) bool { return true }))
		answer, err := service.Order(ctx, l.OneSlot("first"))
		require.NoError(t, err)
		require.Equal(t, []string{"tm-a"}, answer.Jobs[0].Order)
	})
}

package privatepg

import (
	"fmt"
	"os"
	"syscall"
)

// A path through an open descriptor is short enough for a socket (107 bytes), and works for a
// user who may not enter the directories above, such as root's home.

func (*home) pathForPostgres() string { return "/proc/self/fd/3" }

func (h *home) pathForClients() string { return fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), h.dir.Fd()) }

func stopWithParent(attributes *syscall.SysProcAttr) { attributes.Pdeathsig = syscall.SIGINT }

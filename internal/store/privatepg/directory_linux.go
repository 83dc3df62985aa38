package privatepg

import (
	"fmt"
	"os"
	"syscall"
)

// A path through an open descriptor is short enough for a socket (107 bytes), and works for a
// user who may not enter the directories above, such as root's home.

func (*directory) pathForPostgres() string { return "/proc/self/fd/3" }

func (d *directory) pathForClients() string {
	return fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), d.file.Fd())
}

func stopWithParent(attributes *syscall.SysProcAttr) { attributes.Pdeathsig = syscall.SIGINT }

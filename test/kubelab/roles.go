package kubelab

import (
	"log"
	"os"
	"os/exec"
	"runtime"
)

// The lab starts its own program again in these roles.
const janitorRole, nodeRole = "slotwise-lab-janitor", "slotwise-lab-node"

func init() {
	role := map[string]func([]string) error{janitorRole: runJanitor, nodeRole: runNode}[os.Args[0]]
	if role == nil {
		return
	}
	runtime.LockOSThread() // A cgroup namespace belongs to the thread that made it.
	if err := role(os.Args[1:]); err != nil {
		log.Fatal(os.Args[0], ": ", err)
	}
	os.Exit(0)
}

func commandIn(role string, arguments ...string) *exec.Cmd {
	return &exec.Cmd{Path: "/proc/self/exe", Args: append([]string{role}, arguments...)}
}

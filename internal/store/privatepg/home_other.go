//go:build !linux

package privatepg

import "syscall"

func (h *home) pathForPostgres() string { return h.dir.Name() }

func (h *home) pathForClients() string { return h.dir.Name() }

// Only Linux can signal a child when its parent dies.
func stopWithParent(*syscall.SysProcAttr) {}

//go:build !linux

package privatepg

import "syscall"

func (d *directory) pathForPostgres() string { return d.file.Name() }

func (d *directory) pathForClients() string { return d.file.Name() }

// Only Linux can signal a child when its parent dies.
func stopWithParent(*syscall.SysProcAttr) {}

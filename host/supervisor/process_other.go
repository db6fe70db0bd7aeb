//go:build !linux

package supervisor

import "os/exec"

// dieWithParent has no kernel help here. plugin.Serve watches its parent instead.
func dieWithParent(*exec.Cmd) {}

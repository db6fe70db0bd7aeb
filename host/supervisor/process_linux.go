package supervisor

import (
	"os/exec"
	"syscall"
)

// dieWithParent has the kernel kill the enricher, even a frozen one, when the
// host dies.
func dieWithParent(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
}

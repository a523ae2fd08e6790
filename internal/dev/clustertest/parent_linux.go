package clustertest

import "syscall"

// diesWithTest keeps a test that times out or panics from leaving servers behind.
func diesWithTest() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }

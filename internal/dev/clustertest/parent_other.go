//go:build !linux

package clustertest

import "syscall"

func diesWithTest() *syscall.SysProcAttr { return nil }

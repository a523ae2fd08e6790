//go:build !linux

package main

import "log"

func main() { log.Fatal("this benchmark pins processes to cores, which needs Linux") }

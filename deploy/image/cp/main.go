// Cp copies one file. It is for an init container that is written by hand, as the image has no shell.
package main

import (
	"log"
	"os"
	"path/filepath"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) != 3 {
		log.Fatal("usage: cp FILE TARGET")
	}
	file, target := os.Args[1], os.Args[2]
	if info, err := os.Stat(target); err == nil && info.IsDir() {
		target = filepath.Join(target, filepath.Base(file))
	}
	content, err := os.ReadFile(file)
	if err == nil {
		// Flink may run as another user.
		err = os.WriteFile(target, content, 0o644)
	}
	if err != nil {
		log.Fatal("cp: ", err)
	}
}

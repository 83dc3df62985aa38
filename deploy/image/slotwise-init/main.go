// Slotwise-init is all that the injected init containers run, as the image has no shell.
package main

import (
	"errors"
	"log"
	"os"
	"path/filepath"
)

func main() {
	log.SetFlags(0)
	var err error
	switch arguments := os.Args[1:]; {
	case len(arguments) == 3 && arguments[0] == "install":
		err = install(arguments[1], arguments[2])
	case len(arguments) == 2 && arguments[0] == "save-options":
		err = saveOptions(os.Getenv("JDK_JAVA_OPTIONS"), arguments[1])
	default:
		err = errors.New("usage: slotwise-init install JAR DIRECTORY, or slotwise-init save-options FILE")
	}
	if err != nil {
		log.Fatal(err)
	}
}

// install copies the jar and this program, so that a container with Flink's image, and perhaps another user, can use both.
func install(jar, directory string) error {
	program, err := os.Executable()
	if err != nil {
		return err
	}
	for file, mode := range map[string]os.FileMode{jar: 0o644, program: 0o755} {
		content, err := os.ReadFile(file)
		if err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(directory, filepath.Base(file)), content, mode); err != nil {
			return err
		}
	}
	return nil
}

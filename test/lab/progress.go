package lab

import (
	"fmt"
	"time"
)

// Step prints a title, a dot for each second of the work, and then how long it took.
func Step(title string, work func() error) error {
	fmt.Print(title, " ")
	began := time.Now()
	done := make(chan error)
	go func() { done <- work() }()
	for ticks := time.Tick(time.Second); ; {
		select {
		case <-ticks:
			fmt.Print(".")
		case err := <-done:
			fmt.Printf(" %.0f s\n", time.Since(began).Seconds())
			return err
		}
	}
}

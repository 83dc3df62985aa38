package kubelab

import (
	"errors"
	"os"
	"path/filepath"
)

// Ailment is something that the lab makes wrong with a running job. Ailments.java has the same numbers.
type Ailment byte

// The ailments. The job itself goes from OneFailure back to Healthy.
const (
	Healthy Ailment = iota
	BurstyWindows
	StalledSource
	OneFailure
	SlowCalls
	ChildProcess
	FullHeap
)

const ailmentFile = "ailment"

// Afflict replaces the job's ailment.
func (a *Application) Afflict(ailment Ailment) error {
	// The job has the file in memory, so it must not get shorter even for a moment.
	file, err := os.OpenFile(filepath.Join(a.dir, ailmentFile), os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = file.Write([]byte{byte(ailment)})
	return errors.Join(err, file.Close())
}

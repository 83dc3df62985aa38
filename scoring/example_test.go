package scoring_test

import (
	"fmt"
	"time"

	"slotwise/scoring"
)

func ExampleScores() {
	cpuRich := scoring.Resources{CPU: 6, Memory: 2 << 30}
	memoryRich := scoring.Resources{CPU: 2, Memory: 14 << 30}

	for _, score := range scoring.Scores([]scoring.Resources{cpuRich, memoryRich}, 0.9) {
		fmt.Printf("C=%.3f M=%.3f P=%.4f\n", score.C, score.M, score.P)
	}
	// Output:
	// C=0.750 M=0.125 P=0.6875
	// C=0.250 M=0.875 P=0.3125
}

func ExampleReading_CheckAge() {
	noon := time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)
	reading := scoring.Reading{Usage: scoring.Resources{CPU: 3.96}, At: noon, Window: 15 * time.Second}

	fmt.Println(reading.CheckAge(noon.Add(10*time.Minute), 3*time.Minute))
	// Output: the reading is stale: 10m0s old
}

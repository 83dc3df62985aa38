// Package scoring turns readings of nodes into scores. It has no clock, no I/O and no randomness.
package scoring

// Cores is an amount of CPU. 1 is one core, kept busy.
type Cores float64

// Bytes is an amount of memory.
type Bytes int64

// Resources is CPU and memory, whether allocatable, in use or free.
type Resources struct {
	CPU    Cores `json:"cpu" doc:"Cores"`
	Memory Bytes `json:"memory" doc:"Bytes"`
}

// Free is max(0, allocatable − usage). Metrics-Server does report usage above allocatable.
func Free(allocatable, usage Resources) Resources {
	return Resources{
		CPU:    max(0, allocatable.CPU-usage.CPU),
		Memory: max(0, allocatable.Memory-usage.Memory),
	}
}

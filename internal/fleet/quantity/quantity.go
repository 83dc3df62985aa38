// Package quantity converts between Kubernetes quantities and Slotwise's units.
package quantity

import (
	"math"

	"k8s.io/apimachinery/pkg/api/resource"

	"slotwise/scoring"
)

const nanosPerCore = 1e9

// Cores keeps fractions, which Value and MilliValue round up. "500m" and "0.5" give one float.
func Cores(q resource.Quantity) scoring.Cores {
	return scoring.Cores(math.Round(q.AsApproximateFloat64()*nanosPerCore) / nanosPerCore)
}

// Millicores rounds to the nearest.
func Millicores(cores scoring.Cores) int64 { return int64(math.Round(1000 * float64(cores))) }

// Bytes rounds up to a whole byte.
func Bytes(q resource.Quantity) scoring.Bytes { return scoring.Bytes(q.Value()) }

// FormatCores gives the shortest quantity for the cores, such as "250m".
func FormatCores(cores scoring.Cores) string {
	return resource.NewScaledQuantity(int64(math.Round(float64(cores)*nanosPerCore)), resource.Nano).String()
}

// FormatBytes gives the shortest quantity for the bytes, such as "2Gi".
func FormatBytes(bytes scoring.Bytes) string {
	return resource.NewQuantity(int64(bytes), resource.BinarySI).String()
}

package settings

import (
	"cmp"
	"time"
)

// Moves says what happens when a move would be worth its cost.
type Moves string

// The values of [Moves].
const (
	NoMoves     Moves = "off"
	AdviseMoves Moves = "advise"
	AutoMoves   Moves = "auto"
)

const (
	// LongestCooldown is the limit of the setting moveCooldownSeconds.
	LongestCooldown = 24 * time.Hour
	// CooldownsBeforeReturn is how long a job stays away from a node that it left, so that two nodes
	// that take turns at being hot can't bounce it at each cooldown.
	CooldownsBeforeReturn = 4
	// LongestMoveLookBack is how old a move can be, and still count against another.
	LongestMoveLookBack = CooldownsBeforeReturn * LongestCooldown
)

// MoveSettings are the settings for diagnosis and moves.
type MoveSettings struct {
	Moves               Moves   `json:"moves" enum:"off,advise,auto" doc:"advise proposes moves, for an operator to approve. auto approves them too."`
	HotThreshold        float64 `json:"hotThreshold" exclusiveMinimum:"0" maximum:"1" doc:"The share of its CPU from which a node is hot"`
	MoveHoldSeconds     float64 `json:"moveHoldSeconds" minimum:"1" maximum:"86400" doc:"How long a node must stay hot under a job before a move is proposed"`
	MoveCooldownSeconds float64 `json:"moveCooldownSeconds" minimum:"1" maximum:"86400" doc:"How long a job is left alone after a move"`
	MovesPerHour        int     `json:"movesPerHour" minimum:"0" maximum:"1000" doc:"The budget of the whole fleet. A cluster can't override it. Drains are outside it, unless it is 0."`
	DrainCordonedNodes  bool    `json:"drainCordonedNodes" doc:"Drain a node that is cordoned, or that an autoscaler has tainted for removal"`
	EvictionHoldSeconds float64 `json:"evictionHoldSeconds" minimum:"0" maximum:"600" doc:"The longest that an eviction waits for its jobs to move or to take a checkpoint. With 0 none waits."`
}

// DefaultMoveSettings only advise.
func DefaultMoveSettings() MoveSettings {
	return MoveSettings{Moves: AdviseMoves, HotThreshold: 0.9, MoveHoldSeconds: 300, MoveCooldownSeconds: 1800, MovesPerHour: 6, EvictionHoldSeconds: 90}
}

// MoveHold is MoveHoldSeconds as a duration.
func (s MoveSettings) MoveHold() time.Duration { return duration(s.MoveHoldSeconds) }

// MoveCooldown is MoveCooldownSeconds as a duration.
func (s MoveSettings) MoveCooldown() time.Duration { return duration(s.MoveCooldownSeconds) }

// EvictionHold is EvictionHoldSeconds as a duration.
func (s MoveSettings) EvictionHold() time.Duration { return duration(s.EvictionHoldSeconds) }

// MovesFor is the setting for the jobs of one name.
func (s Settings) MovesFor(jobName string) Moves { return *cmp.Or(s.ofJob(jobName).Moves, &s.Moves) }

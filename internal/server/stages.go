package server

import (
	"time"

	"slotwise/internal/control/backups"
	"slotwise/internal/control/injection"
	"slotwise/internal/control/moves"
	"slotwise/internal/control/ordering"
	"slotwise/internal/control/steering"
	"slotwise/internal/control/subtasks"
	"slotwise/internal/diagnosis"
	"slotwise/internal/fleet"
	"slotwise/internal/identity"
	"slotwise/internal/simulate/sweep"
	"slotwise/internal/status"
	"slotwise/internal/status/report"
	"slotwise/internal/store"
)

// Stages are the parts of the pipeline that the routes call.
type Stages struct {
	Store    *store.Store
	Orderer  *ordering.Orderer
	Assigner subtasks.Assigner
	Steerer  steering.Steerer
	Injector *injection.Injector
	Mover    *moves.Mover
	Backups  backups.Director
	Status   *status.Service
	Reporter *report.Reporter
	Roster   *identity.Roster
	// IsLabelled reports whether a namespace has given its consent.
	IsLabelled func(namespace string) bool
	// History is nil unless a source has readings from before the service recorded any.
	History sweep.History
}

// NewStages connects each stage to the fleet and the store. For the deadline, see [ordering.Orderer].
func NewStages(live fleet.Live, database *store.Store, roster *identity.Roster, databaseDeadline time.Duration) Stages {
	verdicts := &diagnosis.Tracker{}
	return Stages{
		Store:      database,
		Roster:     roster,
		IsLabelled: func(string) bool { return false },
		Orderer:    &ordering.Orderer{Live: live, Store: database, DatabaseDeadline: databaseDeadline},
		Assigner:   subtasks.Assigner{Live: live, Store: database},
		Steerer:    steering.Steerer{Live: live, Store: database},
		Injector:   &injection.Injector{},
		Mover:      &moves.Mover{Live: live, Store: database, Verdicts: verdicts},
		Backups:    backups.Director{Live: live, Store: database},
		Reporter:   &report.Reporter{Live: live, Verdicts: verdicts},
		Status:     &status.Service{Live: live, Store: database, Verdicts: verdicts},
	}
}

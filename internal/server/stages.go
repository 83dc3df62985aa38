package server

import (
	"time"

	"slotwise/internal/capacity"
	"slotwise/internal/control/assignment"
	"slotwise/internal/control/backups"
	"slotwise/internal/control/evictions"
	"slotwise/internal/control/injection"
	"slotwise/internal/control/loans"
	"slotwise/internal/control/moves"
	"slotwise/internal/control/ordering"
	"slotwise/internal/control/rescue"
	"slotwise/internal/control/steering"
	"slotwise/internal/diagnosis"
	"slotwise/internal/events"
	"slotwise/internal/fleet"
	"slotwise/internal/identity"
	"slotwise/internal/plan"
	"slotwise/internal/replica"
	"slotwise/internal/simulate/sweep"
	"slotwise/internal/status"
	"slotwise/internal/status/report"
	"slotwise/internal/store"
)

// Stages are the parts of the pipeline that the routes call.
type Stages struct {
	Store    *store.Store
	Replica  *replica.Replica
	Views    *capacity.Views
	Events   *events.Recorder
	Orderer  *ordering.Orderer
	Assigner *assignment.Assigner
	Steerer  *steering.Steerer
	Injector *injection.Injector
	Rescuer  *rescue.Rescuer
	Mover    *moves.Mover
	Gate     *evictions.Gate
	Backups  backups.Director
	Status   *status.Service
	Reporter *report.Reporter
	Roster   *identity.Roster
	// IsLabelled reports whether a namespace has given its consent.
	IsLabelled func(namespace string) bool
	// Resize is nil without Kubernetes.
	Resize loans.Resizer
	// History is nil unless a source has readings from before the service recorded any.
	History sweep.History
}

// NewStages connects each stage to the fleet and the store. For the deadline, see [ordering.New]. Renew the views before the first request.
func NewStages(live fleet.Live, database *store.Store, roster *identity.Roster, databaseDeadline time.Duration) Stages {
	own, recorder := replica.New(database), &events.Recorder{Live: live}
	views := &capacity.Views{Live: live, Source: database, Outage: own.Outage, Patience: max(time.Second, databaseDeadline)}
	planner := &plan.Planner{Views: views, Store: database, Verdicts: &diagnosis.Tracker{}}
	return Stages{
		Store:      database,
		Replica:    own,
		Views:      views,
		Events:     recorder,
		Roster:     roster,
		IsLabelled: func(string) bool { return false },
		Orderer:    ordering.New(views, database, own, databaseDeadline),
		Assigner:   &assignment.Assigner{Views: views, Store: database, Events: recorder},
		Steerer:    &steering.Steerer{Views: views, Store: database},
		Injector:   &injection.Injector{},
		Rescuer:    &rescue.Rescuer{},
		Mover:      &moves.Mover{Planner: planner, Store: database, Events: recorder},
		Gate:       &evictions.Gate{Views: views, Store: database, Events: recorder},
		Backups:    backups.Director{Views: views, Store: database, Events: recorder},
		Reporter:   &report.Reporter{Planner: planner},
		Status:     &status.Service{Planner: planner, Store: database, Replica: own},
	}
}

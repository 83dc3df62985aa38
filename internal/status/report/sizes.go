package report

import (
	"context"
	"fmt"
	"slices"
	"time"

	"slotwise/internal/capacity"
	"slotwise/internal/fleet"
	"slotwise/internal/plan"
	"slotwise/internal/plan/lending"
	"slotwise/internal/record"
	"slotwise/internal/store"
)

const (
	// sizingLookBack has each day of the week.
	sizingLookBack = 7 * 24 * time.Hour
	// A loan that has lasted for longLoan is no longer for a peak.
	longLoan = time.Hour
	// clearSaving is the part of a job's own size that is worth a new deployment.
	clearSaving = 0.1
	sizeKey     = "kubernetes.taskmanager.cpu.amount, which is spec.taskManager.resource.cpu in a FlinkDeployment"
)

// RenewSizes reads the history of each job that has its TaskManagers to itself. It is slow for a large fleet.
func (r *Reporter) RenewSizes(ctx context.Context, database *store.Store) error {
	snapshot, sizes := r.Snapshot(), map[plan.Job]*lending.RightSize{}
	for name, cluster := range snapshot.ClustersSlowly(ctx) {
		view, err := r.Of(snapshot, name)
		if err != nil {
			return err
		}
		if len(cluster.RunningJobNames()) != 1 {
			continue
		}
		for id, job := range cluster.Jobs {
			if sizes[plan.Job{Cluster: name, ID: id}], err = rightSizeOf(ctx, database, view, job); err != nil {
				return err
			}
		}
	}
	r.sizes.Store(&sizes)
	return nil
}

// rightSizeOf is nil unless each pod's limit is its request, as any other loan changes no request.
func rightSizeOf(ctx context.Context, database *store.Store, view *capacity.View, job fleet.Job) (*lending.RightSize, error) {
	pods := lending.PodsOf(view, job.ID)
	isUnlike := func(pod *fleet.Pod) bool { return !pod.Sizing().IsGuaranteed || pod.OwnSize() != pods[0].OwnSize() }
	if len(pods) == 0 || slices.ContainsFunc(pods, isUnlike) {
		return nil, nil
	}
	needs, err := database.Needs(ctx, record.JobName{Cluster: view.Cluster(), Name: job.Name}, len(pods), view.Now().Add(-sizingLookBack))
	return lending.RightSizeOf(needs, pods[0].OwnSize().Limit, len(pods), view.Settings().LendFactorFor(job.Name)), err
}

func (r *Reporter) addSizes(report *Report) {
	sizes, longLoans := r.sizes.Load(), map[string]record.Loan{}
	for _, loan := range report.History.Loans {
		if loan.Length() >= longLoan {
			longLoans[loan.Cluster] = loan
		}
	}
	for i := range report.Jobs {
		job := &report.Jobs[i]
		if sizes != nil {
			job.RightSize = (*sizes)[plan.Job{Cluster: job.Cluster, ID: job.ID}]
		}
		if loan, isLong := longLoans[job.Cluster]; isLong {
			job.SizeAdvice = adviceOn(loan)
		} else if size := job.RightSize; size != nil && size.SavedEachHour > 0 && size.Smallest <= (1-clearSaving)*size.Own {
			job.SizeAdvice = fmt.Sprintf("With lending, TaskManagers of %g cores in place of %g would have served for the %s that were observed, and saved %.1f core-hours. Set %s.",
				size.Smallest, size.Own, hoursInWords(size.Hours), size.SavedCoreHours(), sizeKey)
			report.History.SavableCores += size.SavedEachHour
			report.History.SavableCoreHours += size.SavedCoreHours()
		}
	}
}

func adviceOn(loan record.Loan) string {
	return fmt.Sprintf("Its TaskManagers have had a loan for %s. To make that their own, give each a CPU limit of %g cores, by %s.",
		hoursInWords(loan.Length().Hours()), loan.HighestLimit, sizeKey)
}

func hoursInWords(hours float64) string { return fmt.Sprintf("%.1f hours", hours) }

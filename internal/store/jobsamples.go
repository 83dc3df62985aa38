package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"slotwise/internal/record"
	"slotwise/scoring"
)

// RecordSamples takes those of one moment, each of another name, which stand for an interval. A moment is recorded only once.
func (s *Store) RecordSamples(ctx context.Context, samples []record.JobSample, interval time.Duration) error {
	if len(samples) == 0 {
		return nil
	}
	var clusters []string
	var names [][]byte
	var lags []*float64
	var usages, limits, needs []*scoring.Cores
	var pods []int
	for _, one := range samples {
		clusters, names, pods = append(clusters, one.Cluster), append(names, []byte(one.Name)), append(pods, one.Pods)
		lags, usages = append(lags, one.LagSeconds), append(usages, one.Usage)
		limits, needs = append(limits, one.Limit), append(needs, one.Need)
	}
	at := samples[0].At
	_, err := s.pool.Exec(ctx, `
		INSERT INTO job_samples AS old
		SELECT cluster, sha256(name), is_detail, began_at, $8, lag, usage, cpu_limit, pods, need,
			CASE WHEN need IS NULL THEN 0 ELSE $10::float8 END, coalesce(need, 0) * $10::float8
		FROM unnest($1::text[], $2::bytea[], $3::float8[], $4::float8[], $5::float8[], $6::integer[], $7::float8[])
			AS sample (cluster, name, lag, usage, cpu_limit, pods, need),
			(VALUES (true, $8::timestamptz), (false, $9::timestamptz)) AS period (is_detail, began_at)
		ON CONFLICT (cluster, job, is_detail, began_at) DO UPDATE SET
			sampled_at = excluded.sampled_at, worst_lag = greatest(old.worst_lag, excluded.worst_lag),
			most_usage = greatest(old.most_usage, excluded.most_usage), most_limit = greatest(old.most_limit, excluded.most_limit),
			pods = greatest(old.pods, excluded.pods), peak_need = greatest(old.peak_need, excluded.peak_need),
			need_seconds = old.need_seconds + excluded.need_seconds, summed_need = old.summed_need + excluded.summed_need
		WHERE old.sampled_at < excluded.sampled_at`,
		clusters, names, lags, usages, limits, pods, needs, at, at.Truncate(ThinnedInterval), interval.Seconds())
	return err
}

// Samples are a job's since a moment, oldest first. Beyond the time of detail, each has the highest figures of ten minutes.
func (s *Store) Samples(ctx context.Context, job record.JobName, since, now time.Time) ([]record.JobSample, error) {
	rows, _ := s.pool.Query(ctx, `
		SELECT began_at, worst_lag, most_usage, most_limit FROM job_samples
		WHERE cluster = $1 AND job = sha256($2) AND began_at >= $3 AND is_detail = (began_at >= $4) ORDER BY began_at`,
		job.Cluster, []byte(job.Name), since, now.Add(-detailKept).Truncate(ThinnedInterval).Add(ThinnedInterval))
	return pgx.CollectRows(rows, func(row pgx.CollectableRow) (one record.JobSample, err error) {
		err = row.Scan(&one.At, &one.LagSeconds, &one.Usage, &one.Limit)
		return one, err
	})
}

// Needs are those of a job since a moment, from the times in which it had so many TaskManagers.
func (s *Store) Needs(ctx context.Context, job record.JobName, pods int, since time.Time) (needs record.Needs, err error) {
	rows, _ := s.pool.Query(ctx, `
		SELECT peak_need, need_seconds, summed_need / need_seconds FROM job_samples
		WHERE cluster = $1 AND job = sha256($2) AND NOT is_detail AND began_at >= $3 AND pods = $4 AND need_seconds > 0`,
		job.Cluster, []byte(job.Name), since, pods)
	var peak scoring.Cores
	var period record.NeedPeriod
	_, err = pgx.ForEachRow(rows, []any{&peak, &period.Seconds, &period.Mean}, func() error {
		needs.Peak, needs.Seconds = max(needs.Peak, peak), needs.Seconds+period.Seconds
		needs.Periods = append(needs.Periods, period)
		return nil
	})
	return needs, err
}

-- +goose Up

CREATE TABLE node_benchmarks (
    node        text PRIMARY KEY,
    seconds     double precision NOT NULL CHECK (seconds > 0),
    measured_at timestamptz NOT NULL
);

CREATE TABLE job_runs (
    sequence bigint NOT NULL UNIQUE GENERATED ALWAYS AS IDENTITY,
    cluster  text NOT NULL,
    id       text NOT NULL,
    name     bytea NOT NULL, -- text takes no NUL, and a job's name may hold anything
    began_at timestamptz NOT NULL,
    read_at  timestamptz NOT NULL, -- the end of the last reading that was counted
    slots    integer NOT NULL,
    slot_cpu double precision NOT NULL,
    samples  integer NOT NULL,
    PRIMARY KEY (cluster, id)
);
-- A name may be too long for an index.
CREATE INDEX job_runs_by_name ON job_runs (cluster, sha256(name), sequence);
CREATE INDEX job_runs_by_cluster ON job_runs (cluster, sequence);

ALTER TABLE node_scores ADD COLUMN task_manager_cpu double precision NOT NULL DEFAULT 0;

-- +goose Up

CREATE TABLE loans (
    sequence   bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    id         uuid NOT NULL UNIQUE,
    cluster    text NOT NULL,
    is_open    boolean NOT NULL,
    counted_at timestamptz NOT NULL,
    record     json NOT NULL
);
CREATE INDEX ON loans (cluster, sequence);
CREATE INDEX ON loans (sequence) WHERE is_open;

-- Each sample has a row of detail, and is folded into one for its ten minutes, which is kept for longer.
CREATE TABLE job_samples (
    cluster      text NOT NULL,
    job          bytea NOT NULL, -- the hash of its name
    is_detail    boolean NOT NULL,
    began_at     timestamptz NOT NULL,
    sampled_at   timestamptz NOT NULL, -- the latest that is folded in
    worst_lag    float8,
    most_usage   float8,
    most_limit   float8,
    pods         integer NOT NULL,
    peak_need    float8,
    need_seconds float8 NOT NULL, -- for how long the need was known
    summed_need  float8 NOT NULL, -- in core-seconds
    PRIMARY KEY (cluster, job, is_detail, began_at)
);
CREATE INDEX ON job_samples (is_detail, began_at);

-- +goose Up
CREATE TABLE stragglers (
    sequence   bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    id         uuid NOT NULL UNIQUE,
    cluster    text NOT NULL,
    job        text NOT NULL,
    is_open    boolean NOT NULL, -- its backup is with the hook
    decided_at timestamptz NOT NULL,
    record     json NOT NULL
);
CREATE INDEX stragglers_by_cluster ON stragglers (cluster, sequence);
CREATE INDEX stragglers_by_job ON stragglers (job);
CREATE INDEX stragglers_by_time ON stragglers (decided_at);
CREATE INDEX stragglers_open ON stragglers (cluster) WHERE is_open;

-- The attempts of batch tasks that have ended on a node.
CREATE TABLE node_tasks (
    node       text PRIMARY KEY,
    finished   bigint NOT NULL,
    failed     bigint NOT NULL,
    counted_at timestamptz NOT NULL
);

ALTER TABLE hooks ADD COLUMN speculation_is_off boolean NOT NULL DEFAULT false;

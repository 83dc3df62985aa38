-- +goose Up

-- A hold is open until its node is uncordoned, or its pod is gone and its jobs run again.
CREATE TABLE holds (
    sequence      bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    id            uuid NOT NULL UNIQUE,
    pod_uid       text NOT NULL,
    cluster       text NOT NULL,
    node          text NOT NULL,
    began_at      timestamptz NOT NULL,
    is_open       boolean NOT NULL,
    state         text NOT NULL,
    longest_pause float8,
    record        json NOT NULL
);
CREATE UNIQUE INDEX ON holds (pod_uid) WHERE is_open;
CREATE INDEX ON holds (cluster, sequence);
CREATE INDEX ON holds (node, sequence);
CREATE INDEX ON holds (began_at);

ALTER TABLE hooks ADD checkpointing json; -- the ids of the jobs of which it can take a checkpoint

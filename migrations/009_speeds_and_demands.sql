-- +goose Up

CREATE TABLE node_speeds (
    node        text PRIMARY KEY,
    stands_out  boolean NOT NULL, -- false if it was as fast as a usual node, which an ordering need not read
    measured_at timestamptz NOT NULL,
    record      json NOT NULL
);
CREATE INDEX node_speeds_that_stand_out ON node_speeds (node) WHERE stands_out;

CREATE TABLE vertex_demands (
    cluster     text NOT NULL,
    job         bytea NOT NULL, -- the SHA-256 of its name, which may be too long for an index
    vertex      text NOT NULL,
    measured_at timestamptz NOT NULL,
    record      json NOT NULL,
    PRIMARY KEY (cluster, job, vertex)
);

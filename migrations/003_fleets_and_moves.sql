-- +goose Up

-- The first cluster of an id takes it as its name, and keeps it. Later ones get "id.namespace".
CREATE TABLE cluster_homes (
    namespace  text NOT NULL,
    cluster_id text NOT NULL,
    name       text NOT NULL UNIQUE,
    discovered boolean NOT NULL DEFAULT false, -- its Service is there now
    seen_at    timestamptz NOT NULL,
    PRIMARY KEY (namespace, cluster_id)
);

-- One row for each run of a JobManager, since standbys check in too.
CREATE TABLE hooks (
    cluster                    text NOT NULL,
    instance                   text NOT NULL,
    seen_at                    timestamptz NOT NULL,
    jobs                       json NOT NULL,
    requests_with_no_free_slot bigint NOT NULL,
    PRIMARY KEY (cluster, instance)
);

CREATE TABLE quarantines (
    node       text PRIMARY KEY,
    reason     text NOT NULL,
    drain      boolean NOT NULL,
    began_at   timestamptz NOT NULL,
    expires_at timestamptz NOT NULL
);

-- A steered pod's reservation has this id as its decision_id, and no job.
CREATE TABLE steerings (
    sequence   bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    id         uuid NOT NULL UNIQUE,
    cluster    text NOT NULL,
    decided_at timestamptz NOT NULL,
    record     json NOT NULL,
    got_node   text NOT NULL DEFAULT ''
);
CREATE INDEX steerings_by_cluster ON steerings (cluster, sequence);
CREATE INDEX steerings_by_time ON steerings (decided_at);

CREATE TABLE moves (
    sequence   bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    id         uuid NOT NULL UNIQUE,
    cluster    text NOT NULL,
    is_open    boolean NOT NULL, -- advice, or under way
    changed_at timestamptz NOT NULL,
    record     json NOT NULL
);
CREATE INDEX moves_by_cluster ON moves (cluster, sequence);
CREATE INDEX moves_by_time ON moves (changed_at);
CREATE INDEX moves_open ON moves (cluster) WHERE is_open;

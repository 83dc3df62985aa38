-- +goose Up

-- The newest row of a cluster is in force. The cluster '' is the whole fleet.
CREATE TABLE settings_versions (
    version    bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    cluster    text NOT NULL,
    overrides  jsonb NOT NULL,
    changed_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX settings_versions_by_cluster ON settings_versions (cluster, version);

-- The json type, unlike jsonb, takes any text that a user can put in a job's name.
CREATE TABLE clusters (
    name         text PRIMARY KEY,
    memory       json NOT NULL, -- FSACE credit and the last request's TaskManagers
    requested_at timestamptz NOT NULL
);

CREATE TABLE decisions (
    sequence   bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    id         uuid NOT NULL UNIQUE,
    cluster    text NOT NULL,
    request_id text NOT NULL,
    decided_at timestamptz NOT NULL,
    mode       text NOT NULL,
    answer     json NOT NULL,
    evidence   json NOT NULL,
    outcome    json,
    UNIQUE (cluster, request_id)
);
CREATE INDEX decisions_by_cluster ON decisions (cluster, sequence);
CREATE INDEX decisions_by_time ON decisions (decided_at);

-- No foreign key: a reservation must outlive a decision that retention removes early.
CREATE TABLE reservations (
    id           bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    decision_id  uuid NOT NULL,
    cluster      text NOT NULL,
    job          text NOT NULL,
    task_manager text NOT NULL,
    node         text NOT NULL,
    slots        integer NOT NULL CHECK (slots > 0),
    slot_cpu     double precision NOT NULL,
    granted_at   timestamptz NOT NULL
);
CREATE INDEX reservations_by_node ON reservations (node);
CREATE INDEX reservations_by_decision ON reservations (decision_id);

CREATE TABLE node_scores (
    node               text NOT NULL,
    recorded_at        timestamptz NOT NULL,
    state              text NOT NULL,
    cpu_share          double precision NOT NULL,
    memory_share       double precision NOT NULL,
    score              double precision NOT NULL,
    allocatable_cpu    double precision NOT NULL,
    allocatable_memory bigint NOT NULL,
    used_cpu           double precision, -- NULL with no valid reading
    used_memory        bigint,
    PRIMARY KEY (node, recorded_at)
);
CREATE INDEX node_scores_by_time ON node_scores (recorded_at);

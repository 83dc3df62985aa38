-- +goose Up

-- An entry is written before its change is tried, so that no change goes without one.
CREATE TABLE audit (
    sequence bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    asked_at timestamptz NOT NULL,
    actor    text NOT NULL,
    address  text NOT NULL,
    action   text NOT NULL,
    body     text NOT NULL,
    status   integer NOT NULL DEFAULT 0
);
CREATE INDEX audit_by_time ON audit (asked_at);

-- Thinning takes only these rows, so what earlier releases recorded stays whole.
ALTER TABLE node_scores ADD COLUMN is_detail boolean NOT NULL DEFAULT false;
CREATE INDEX node_scores_details ON node_scores (recorded_at) WHERE is_detail;

-- The default compression takes longer than the rest of an ordering.
-- +goose StatementBegin
DO $$
BEGIN
    EXECUTE 'ALTER TABLE decisions ALTER COLUMN evidence SET COMPRESSION lz4';
    EXECUTE 'ALTER TABLE clusters ALTER COLUMN memory SET COMPRESSION lz4';
EXCEPTION WHEN feature_not_supported OR syntax_error THEN
    RAISE NOTICE 'this Postgres has no lz4';
END $$;
-- +goose StatementEnd

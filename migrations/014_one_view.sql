-- +goose Up
-- Each replica has a copy of the rules, and reads them again when this number has changed.
CREATE TABLE rules_version (version bigint NOT NULL);
INSERT INTO rules_version VALUES (1);

-- +goose StatementBegin
CREATE FUNCTION count_rules_version() RETURNS trigger LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
    UPDATE rules_version SET version = version + 1;
    RETURN NULL;
END $$;
-- +goose StatementEnd
CREATE TRIGGER counts AFTER INSERT ON settings_versions FOR EACH ROW EXECUTE FUNCTION count_rules_version();
CREATE TRIGGER counts AFTER INSERT OR UPDATE OR DELETE ON quarantines FOR EACH ROW EXECUTE FUNCTION count_rules_version();
CREATE TRIGGER counts AFTER INSERT OR UPDATE OR DELETE ON node_benchmarks FOR EACH ROW EXECUTE FUNCTION count_rules_version();

-- Two jobs of one name may run side by side. The run is a job's id, or empty if that was not recorded.
ALTER TABLE vertex_demands ADD run text NOT NULL DEFAULT '', DROP CONSTRAINT vertex_demands_pkey, ADD PRIMARY KEY (cluster, job, vertex, run);

-- The json operators refuse a record with a NUL in a job's name, so the new columns are filled from its text.
ALTER TABLE moves ADD job text NOT NULL DEFAULT '', ADD state text NOT NULL DEFAULT '';
UPDATE moves SET job = coalesce(substring(record::text FROM '"job":"([^"]+)"'), ''),
    state = coalesce(substring(record::text FROM '"state":"([a-z]+)"'), '');
CREATE INDEX moves_by_job ON moves (job);

-- These two are counted only for their last hour.
ALTER TABLE stragglers ADD backup text NOT NULL DEFAULT '';
UPDATE stragglers SET backup = coalesce(substring(record::text FROM '"backup":"([a-z]+)"'), '') WHERE decided_at > now() - interval '1 hour';
ALTER TABLE steerings ADD asked_node text NOT NULL DEFAULT '', ADD promise json; -- the record, less all but what later pods need
UPDATE steerings SET asked_node = coalesce(substring(record::text FROM '"askedNode":"([^"]+)"'), '') WHERE decided_at > now() - interval '1 hour';

ALTER TABLE node_speeds ALTER stands_out SET DEFAULT true;
DROP INDEX node_speeds_that_stand_out, decisions_to_compare;

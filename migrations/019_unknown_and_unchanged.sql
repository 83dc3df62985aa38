-- +goose Up

ALTER TABLE audit ADD was_already_so boolean NOT NULL DEFAULT false;
ALTER TABLE node_scores ADD is_flink_unread boolean NOT NULL DEFAULT false;

-- The hook has reported that it did not apply the ordering. The json operators refuse a NUL, so this reads the text.
ALTER TABLE decisions ADD was_dropped boolean NOT NULL DEFAULT false;
UPDATE decisions SET was_dropped = true WHERE mode = 'apply' AND outcome::text LIKE '%"applied":false%';

-- +goose Up

-- What a decision can be found by, with no look into its evidence.
ALTER TABLE decisions
    ADD COLUMN job_names text[] NOT NULL DEFAULT '{}',
    ADD COLUMN job_ids   text[] NOT NULL DEFAULT '{}',
    ADD COLUMN nodes     text[] NOT NULL DEFAULT '{}'; -- those that got a slot

-- The json operators refuse a document with a NUL, which a job's name may hold.
UPDATE decisions SET (job_names, job_ids, nodes) = (
    SELECT ARRAY(SELECT coalesce(job->>'name', job->>'id') FROM jsonb_path_query(whole, '$.request.jobs[*]') AS job),
           ARRAY(SELECT job->>'id' FROM jsonb_path_query(whole, '$.request.jobs[*]') AS job),
           ARRAY(SELECT node->>'name' FROM jsonb_path_query(whole, '$.nodes[*] ? (@.pickedSlots > 0)') AS node)
    FROM CAST(replace(evidence::text, '\u0000', '\ufffd') AS jsonb) AS whole);

-- +goose Up
-- A cluster on Kubernetes is now named "id.namespace". Those that are stored keep their names, and no other row is read.
ALTER TABLE cluster_homes ADD COLUMN is_kept boolean NOT NULL DEFAULT true;
ALTER TABLE cluster_homes ALTER COLUMN is_kept SET DEFAULT false;

-- So do the clusters outside Kubernetes, which have no namespace here.
INSERT INTO cluster_homes (namespace, cluster_id, name, seen_at, is_kept)
SELECT '', name, name, now(), true FROM (SELECT name FROM clusters UNION SELECT cluster FROM hooks) AS stored
ON CONFLICT DO NOTHING;

-- Such a row stands for a cluster only while the watch of Kubernetes shows it.
ALTER TABLE clusters ADD COLUMN is_on_kubernetes boolean NOT NULL DEFAULT false;
ALTER TABLE hooks ADD COLUMN is_on_kubernetes boolean NOT NULL DEFAULT false;
UPDATE clusters SET is_on_kubernetes = true WHERE name IN (SELECT name FROM cluster_homes WHERE discovered);
UPDATE hooks SET is_on_kubernetes = true WHERE cluster IN (SELECT name FROM cluster_homes WHERE discovered);

-- These bound what a reservation in a pod counts against other clusters. They are 0 where the pod has none.
ALTER TABLE reservations
    ADD COLUMN is_in_pod   boolean NOT NULL DEFAULT false,
    ADD COLUMN cpu_request double precision NOT NULL DEFAULT 0,
    ADD COLUMN cpu_limit   double precision NOT NULL DEFAULT 0;

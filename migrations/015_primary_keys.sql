-- +goose Up
-- Under a publication for all tables, as Flink CDC and Debezium make, Postgres refuses to update a table with no key.
ALTER TABLE lease ADD is_the_row boolean PRIMARY KEY DEFAULT true CHECK (is_the_row);
ALTER TABLE rules_version ADD is_the_row boolean PRIMARY KEY DEFAULT true CHECK (is_the_row);

-- +goose Up

ALTER TABLE hooks ADD COLUMN rest_address text NOT NULL DEFAULT ''; -- empty if the hook does not tell its port

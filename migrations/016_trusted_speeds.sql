-- +goose Up
-- Until now a hot key could pass for a slow node. Those speeds stay until they expire, and count for nothing.
ALTER TABLE node_speeds ADD is_trusted boolean NOT NULL DEFAULT false;

-- +goose Up

-- Each replica counts the newest decisions of each mode. For a mode that is not in use, it would read them all.
CREATE INDEX decisions_by_mode ON decisions (mode, sequence);

// Package migrations holds the database schema, as numbered SQL files for goose. A released file
// never changes: add a new one.
package migrations

import "embed"

// Files are the migrations.
//
//go:embed *.sql
var Files embed.FS

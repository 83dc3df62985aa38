package main

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5/pgxpool"
)

func positive[T ~int | ~int64](flag string, value T) error {
	if value <= 0 {
		return fmt.Errorf("%s: must be above 0, not %v", flag, value)
	}
	return nil
}

// within refuses NaN too.
func within[T cmp.Ordered](flag string, value, least, most T) error {
	if value >= least && value <= most {
		return nil
	}
	return fmt.Errorf("%s: must be from %v to %v, not %v", flag, least, most, value)
}

func checkDatabaseURL(url string) error {
	if _, err := pgxpool.ParseConfig(url); url != "" && err != nil {
		// The URL may hold a password, so it is not repeated.
		return errors.New("--database-url: must look like postgres://user:password@host:5432/database")
	}
	return nil
}

package cli

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5/pgxpool"
)

// Positive refuses a flag's value of 0 or less.
func Positive[T ~int | ~int64](flag string, value T) error {
	if value <= 0 {
		return fmt.Errorf("%s: must be above 0, not %v", flag, value)
	}
	return nil
}

// within refuses NaN too.
func within[T cmp.Ordered](flag string, value, minValue, maxValue T) error {
	if value >= minValue && value <= maxValue {
		return nil
	}
	return fmt.Errorf("%s: must be from %v to %v, not %v", flag, minValue, maxValue, value)
}

// CheckDatabaseURL checks the form of --database-url, which may be empty.
func CheckDatabaseURL(url string) error {
	if _, err := pgxpool.ParseConfig(url); url != "" && err != nil {
		// The URL may hold a password, so it is not repeated.
		return errors.New("--database-url: must look like postgres://user:password@host:5432/database")
	}
	return nil
}

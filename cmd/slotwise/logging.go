package main

import (
	"fmt"
	"io"
	"log/slog"
	"strings"

	"github.com/spf13/pflag"
)

type logOptions struct{ format, level string }

func (o *logOptions) define(flags *pflag.FlagSet) {
	flags.StringVar(&o.format, "log-format", "text", "the `format` of the log: text or json")
	flags.StringVar(&o.level, "log-level", "info", "the lowest `level` to log: debug, info, warn or error")
}

func (o logOptions) logger(out io.Writer) (*slog.Logger, error) {
	var level slog.Level
	if level.UnmarshalText([]byte(o.level)) != nil {
		return nil, fmt.Errorf("--log-level: %q is not one of: debug, info, warn, error", o.level)
	}
	options := &slog.HandlerOptions{Level: level}
	switch strings.ToLower(o.format) {
	case "text":
		return slog.New(slog.NewTextHandler(out, options)), nil
	case "json":
		return slog.New(slog.NewJSONHandler(out, options)), nil
	}
	return nil, fmt.Errorf("--log-format: %q is not one of: text, json", o.format)
}

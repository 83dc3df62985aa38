package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"slotwise/internal/control/injection"
	"slotwise/internal/control/rescue"
	"slotwise/internal/fleet"
	"slotwise/internal/server/access"
	"slotwise/internal/source"
	"slotwise/internal/source/kube"
)

type injectionOptions struct{ image, url, caFile string }

func (o *injectionOptions) define(flags *pflag.FlagSet) {
	flags.StringVar(&o.image, "hook-image", "", "Slotwise's `image`; with it, the webhook injects the hook and the probe into labelled pods")
	flags.StringVar(&o.url, "hook-url", "http://slotwise.slotwise.svc:8470", "the `URL` at which injected hooks reach the service")
	flags.StringVar(&o.caFile, "hook-ca-file", "", "a PEM `file` of the authorities that injected hooks are to trust for that URL")
}

func (o *injectionOptions) validate() error {
	// The apiserver would refuse each pod that has such an image.
	if strings.ContainsAny(o.image, " \t\r\n") {
		return errors.New("--hook-image: must have no spaces")
	}
	if !isHTTPURL(o.url) {
		return errors.New("--hook-url: must look like http://slotwise.slotwise.svc:8470")
	}
	return nil
}

// build adds its watch to the inputs. The rescuer has pods to follow only if the webhook may change any.
func (o *injectionOptions) build(in *inputs, hasWebhook bool, log *slog.Logger) (*injection.Injector, *rescue.Rescuer) {
	injector, rescuer := &injection.Injector{Image: o.image, URL: o.url, CAFile: o.caFile}, &rescue.Rescuer{Log: log}
	if in.kubernetes != nil && hasWebhook {
		watched := in.kubernetes.WatchInjectable()
		injector.Pods, rescuer.Pods = watched.Pods, watched.Pods
		rescuer.Delete = rescue.DeleteThrough(in.kubernetes.Core())
		in.addWatch("injection", watched.Check)
	}
	return injector, rescuer
}

// accounts are nil unless there is a Kubernetes to review tokens.
func (in *inputs) accounts() (*access.Accounts, error) {
	if in.kubernetes == nil {
		return nil, nil
	}
	reviewer, err := in.kubernetes.NewTokenReviewer()
	if err != nil {
		return nil, fmt.Errorf("--kubeconfig: %w", err)
	}
	return access.NewAccounts(reviewer, time.Now), nil
}

func (in *inputs) watchLabelled(isNeeded bool) *kube.Labelled {
	labelled := in.kubernetes.WatchLabelled(isNeeded)
	if isNeeded {
		in.addWatch("namespaces", labelled.Check)
	}
	return labelled
}

// addWatch makes a source of a watch, so that its failure shows in the doctor and in the metrics.
func (in *inputs) addWatch(name string, check func(context.Context) error) {
	in.ofNodes = append(in.ofNodes, source.Source{
		ID:   fleet.SourceID{Kind: fleet.Kubernetes, Name: name},
		Poll: func(ctx context.Context) (fleet.Report, error) { return fleet.Report{}, check(ctx) },
	})
}

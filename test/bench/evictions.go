package main

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/go-resty/resty/v2"
	admission "k8s.io/api/admission/v1"

	"slotwise/test/lab"
	"slotwise/test/synthetic"
)

const evictionsInABurst = 500

// measureEvictions times the webhook on a cordoned fleet of full size. Each review begins a hold, and counts as failed if it does not.
func measureEvictions(ctx context.Context, dir string) error {
	l, err := lab.New()
	if err != nil {
		return err
	}
	defer l.Close()
	fleet, fleetErr := l.StartSynthetic(fleetDividedBy(1))
	webhook, err := l.NewWebhookWithSecret()
	if err := errors.Join(fleetErr, err); err != nil {
		return err
	}
	fleet.IsCordoned.Store(true)
	service, err := l.StartService(ctx, fleet.Flags(), webhook.Flags(), defaultTimes)
	if err != nil {
		return err
	}
	service.PlayHooks(fleet, 5*time.Second)
	// The apiserver keeps its connections to a webhook open.
	transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: webhook.Authorities()}, MaxIdleConnsPerHost: 25, MaxConnsPerHost: 25}
	client := resty.New().SetTransport(transport).SetBaseURL(webhook.EvictionsURL())
	if err := lab.Step("Letting the polls settle", func() error { return lab.Sleep(ctx, 6*pollInterval) }); err != nil {
		return err
	}
	burst(ctx, client, fleet, fleet.TaskManagers, 0) // These pods are not Flink's.
	inASecond := burst(ctx, client, fleet, 0, time.Second)
	atOnce := burst(ctx, client, fleet, evictionsInABurst, 0)
	return printAndSave(dir, "evictions.json", map[string]any{"size": fleet.Size, "withinASecond": inASecond, "allAtOnce": atOnce})
}

func burst(ctx context.Context, client *resty.Client, fleet *synthetic.Fleet, firstPod int, length time.Duration) latencies {
	samples, began := make([]sample, evictionsInABurst), time.Now()
	var calls sync.WaitGroup
	for n := range samples {
		time.Sleep(time.Until(began.Add(length * time.Duration(n) / evictionsInABurst)))
		calls.Go(func() {
			namespace, name := fleet.Pod(firstPod + n)
			const review = `{"request":{"uid":"review","operation":"CREATE","subResource":"eviction","namespace":%q,"name":%q,"object":{}}}`
			var answer admission.AdmissionReview
			sentAt := time.Now()
			_, err := client.R().SetContext(ctx).SetBody(fmt.Sprintf(review, namespace, name)).SetResult(&answer).Post("")
			samples[n] = sample{took: time.Since(sentAt), failed: err != nil || answer.Response == nil || answer.Response.Allowed}
		})
	}
	calls.Wait()
	return summarise(samples)
}

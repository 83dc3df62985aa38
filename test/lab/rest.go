package lab

import (
	"fmt"
	"time"

	"github.com/go-resty/resty/v2"
)

func newRESTClient(url string) *resty.Client {
	return resty.New().SetBaseURL(url).SetHeader("Accept", "application/json").RemoveProxy().SetTimeout(2 * time.Minute)
}

// check turns a reply that is no success into an error.
func check(reply *resty.Response, err error) error {
	if err == nil && !reply.IsSuccess() {
		return fmt.Errorf("%s %s: %s: %.2000s", reply.Request.Method, reply.Request.URL, reply.Status(), reply.String())
	}
	return err
}

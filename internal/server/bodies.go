package server

import (
	"context"
	"net/http"
	"time"

	"github.com/gin-gonic/gin"
	"golang.org/x/sync/semaphore"
)

// largeBodiesInTurn bounds the memory and the CPU that large requests of hooks can take. A decoded
// body is many times its size. Requests of the usual size never wait.
func largeBodiesInTurn() gin.HandlerFunc {
	const largeBytes, longestWait = 256 << 10, 5 * time.Second
	turn := semaphore.NewWeighted(1)
	return func(c *gin.Context) {
		isLarge := c.Request.ContentLength < 0 || c.Request.ContentLength > largeBytes
		mayBeLarge := c.FullPath() == orderingsPath || c.FullPath() == checkInsPath || c.FullPath() == assignmentsPath
		if !isLarge || !mayBeLarge || c.Request.ContentLength > maxRequestBytes {
			return
		}
		ctx, cancel := context.WithTimeout(c.Request.Context(), longestWait)
		defer cancel()
		if turn.Acquire(ctx, 1) != nil {
			refuse(c, http.StatusServiceUnavailable, "the service is busy with other large requests")
			return
		}
		defer turn.Release(1)
		c.Next()
	}
}

package server

import (
	"net/http"

	"github.com/gin-gonic/gin"

	"slotwise/internal/server/access"
)

// spellOutNames lets people give a cluster's id, or its id and namespace, wherever a route or a page takes its name.
// A hook's path is left as it is, or a team could draw another's hook to itself by the id that it gives a Service.
func (s *server) spellOutNames(c *gin.Context) {
	if role := roleFor(c); role != access.Viewer && role != access.Admin {
		return
	}
	spellOut := func(given string) string {
		name, err := s.Status.NameFor(c.Request.Context(), given)
		if err != nil && !c.IsAborted() {
			s.refuse(c, http.StatusConflict, err.Error())
		}
		return name
	}
	for i, parameter := range c.Params {
		if parameter.Key == "cluster" {
			c.Params[i].Value = spellOut(parameter.Value)
		}
	}
	key := "cluster"
	if c.FullPath() == "/cluster" {
		key = "name"
	}
	if query := c.Request.URL.Query(); query.Get(key) != "" {
		query.Set(key, spellOut(query.Get(key)))
		c.Request.URL.RawQuery = query.Encode()
	}
}

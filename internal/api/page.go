package api

import (
	"errors"
	"net/http"

	"github.com/gin-gonic/gin"

	"slotwise/internal/store"
	"slotwise/web"
)

func (s *server) addPage(router *gin.Engine) {
	router.SetHTMLTemplate(web.Templates())
	router.StaticFileFS("/style.css", "style.css", http.FS(web.Files))
	router.GET("/", func(c *gin.Context) {
		ctx := c.Request.Context()
		current, settingsErr := s.store.Settings(ctx, store.Fleet)
		nodes, nodesErr := s.placement.Nodes(ctx)
		clusters, clustersErr := s.placement.Clusters(ctx)
		if err := errors.Join(settingsErr, nodesErr, clustersErr); err != nil {
			refuse(c, http.StatusServiceUnavailable, s.problem(ctx, err).Error())
			return
		}
		c.Header("Content-Security-Policy", "default-src 'none'; style-src 'self'; img-src data:; frame-ancestors 'none'")
		c.HTML(http.StatusOK, "index.html", web.Page{
			Now: s.placement.Now(), Settings: current.Settings, Nodes: nodes, Clusters: clusters, Sources: s.placement.Snapshot().Sources,
		})
	})
}

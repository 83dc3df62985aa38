package server

import (
	"context"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"slotwise/internal/record"
	"slotwise/internal/settings"
	"slotwise/internal/store"
	"slotwise/slots"
)

// SettingsPatch is exported only because huma fills no other embedded struct.
type SettingsPatch struct {
	IfMatch string `header:"If-Match" doc:"The ETag of the settings that the change is based on"`
	Body    settings.Overrides
}

type clusterPatch struct {
	ClusterPath
	SettingsPatch
}

type rollbackInput struct {
	Version int64  `path:"version" minimum:"1"`
	IfMatch string `header:"If-Match" doc:"The ETag of the settings at that version's level"`
}

type settingsReply struct {
	ETag string `header:"ETag"`
	Body settings.Settings
}

type settingsHistory struct {
	Versions   []store.SettingsVersion `json:"versions"`
	NextCursor int64                   `json:"nextCursor,omitempty" doc:"Absent on the last page"`
}

func (s *server) addSettingsRoutes() {
	const fleetPath, clusterPath = "/api/v1/settings", "/api/v1/clusters/{cluster}/settings"
	route(s, operation(http.MethodGet, fleetPath, "get-settings", "Get the settings of all clusters"),
		func(ctx context.Context, _ *struct{}) (*settingsReply, error) {
			return withETag(s.Store.Settings(ctx, record.Fleet))
		})
	route(s, operation(http.MethodGet, clusterPath, "get-cluster-settings", "Get the settings in force for a cluster"),
		func(ctx context.Context, input *ClusterPath) (*settingsReply, error) {
			return withETag(s.Store.Settings(ctx, input.Cluster))
		})
	route(s, s.patchOperation(fleetPath, "patch-settings", "Change settings for all clusters", false),
		func(ctx context.Context, input *SettingsPatch) (*settingsReply, error) {
			// A client's NaN arrives as null, and must not pass for a reset to the default.
			values := maps.Clone(input.Body)
			delete(values, "jobs")
			if _, err := settings.Defaults().With(values); err != nil {
				return nil, err
			}
			return s.patch(ctx, record.Fleet, *input)
		})
	route(s, s.patchOperation(clusterPath, "patch-cluster-settings", "Override settings for one cluster; null removes an override", true),
		func(ctx context.Context, input *clusterPatch) (*settingsReply, error) {
			if _, isSet := input.Body["movesPerHour"]; isSet {
				return nil, &slots.FieldError{Field: "movesPerHour", Problem: "is the budget of the whole fleet, so set it in " + fleetPath}
			}
			return s.patch(ctx, input.Cluster, input.SettingsPatch)
		})
	const rollbackPath = fleetPath + "/history/{version}/rollback"
	route(s, operation(http.MethodPost, rollbackPath, "roll-back-settings", "Put a level of settings back as it was before a change"),
		func(ctx context.Context, input *rollbackInput) (*settingsReply, error) {
			current, err := s.Store.RollBackSettings(ctx, input.Version, matching(input.IfMatch))
			return withETag(current, notFound(err, "version", strconv.FormatInt(input.Version, 10)))
		})
	get(s, fleetPath+"/history", "list-settings-versions", "List the changes of settings, newest first",
		func(ctx context.Context, input *PageQuery) (history settingsHistory, err error) {
			history.Versions, err = s.Store.SettingsHistory(ctx, nil, store.Page(*input))
			if len(history.Versions) == input.Limit {
				history.NextCursor = history.Versions[input.Limit-1].Version
			}
			return history, err
		})
}

// patchOperation describes the body as any part of the settings. Package settings checks it.
func (s *server) patchOperation(path, id, summary string, nullable bool) huma.Operation {
	schema := huma.SchemaFromType(s.api.OpenAPI().Components.Schemas, reflect.TypeFor[settings.Settings]())
	schema.Required = nil
	for _, policy := range slots.Policies() {
		schema.Properties["policy"].Enum = append(schema.Properties["policy"].Enum, policy)
	}
	for _, property := range schema.Properties {
		property.Nullable = nullable
	}
	return huma.Operation{
		Method: http.MethodPatch, Path: path, OperationID: id, Summary: summary, SkipValidateBody: true,
		RequestBody: &huma.RequestBody{Required: true, Content: map[string]*huma.MediaType{"application/json": {Schema: schema}}},
	}
}

func (s *server) patch(ctx context.Context, cluster string, patch SettingsPatch) (*settingsReply, error) {
	if patch.Body == nil {
		return nil, &slots.FieldError{Field: "body", Problem: "must be a JSON object"}
	}
	return withETag(s.Store.PatchSettings(ctx, cluster, patch.Body, matching(patch.IfMatch)))
}

func matching(ifMatch string) func(version int64) bool {
	return func(version int64) bool {
		return ifMatch == "" || slices.ContainsFunc(strings.Split(ifMatch, ","), func(tag string) bool {
			tag = strings.Trim(tag, ` "`)
			return tag == "*" || tag == strconv.FormatInt(version, 10)
		})
	}
}

func withETag(current store.CurrentSettings, err error) (*settingsReply, error) {
	return &settingsReply{ETag: strconv.Quote(strconv.FormatInt(current.Version, 10)), Body: current.Settings}, err
}

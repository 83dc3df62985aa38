package web

import (
	"context"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"slotwise/internal/store"
)

type changeList struct {
	Changes []change
	Older   string
}

// change is an entry of the audit, in words.
type change struct {
	store.AuditEntry
	Words string
	// Link is empty if no page shows what it changed.
	Link string
}

// actions have the words and the link for each route. $1 is the name in its path.
var actions = []struct {
	route       *regexp.Regexp
	words, link string
}{
	{regexp.MustCompile(`^PATCH /api/v1/settings()$`), "Change the fleet's settings", "settings"},
	{regexp.MustCompile(`^PATCH /api/v1/clusters/(.+)/settings$`), "Change the settings of $1", "settings?cluster=$1"},
	{regexp.MustCompile(`^POST /api/v1/settings/history/(.+)/rollback$`), "Roll settings back to before version $1", ""},
	{regexp.MustCompile(`^POST /api/v1/moves/(.+)/approval$`), "Approve a move", "moves?id=$1"},
	{regexp.MustCompile(`^DELETE /api/v1/moves/(.+)/approval$`), "Cancel a move", "moves?id=$1"},
	{regexp.MustCompile(`^PUT /api/v1/nodes/(.+)/quarantine$`), "Quarantine or drain $1", "node?name=$1"},
	{regexp.MustCompile(`^DELETE /api/v1/nodes/(.+)/quarantine$`), "End the quarantine of $1", "node?name=$1"},
	{regexp.MustCompile(`^PUT /api/v1/nodes/(.+)/benchmark$`), "Calibrate $1", "node?name=$1"},
}

func inWords(entry store.AuditEntry) change {
	for _, action := range actions {
		if found := action.route.FindStringSubmatch(entry.Action); found != nil {
			return change{entry, strings.ReplaceAll(action.words, "$1", found[1]), strings.ReplaceAll(action.link, "$1", url.QueryEscape(found[1]))}
		}
	}
	return change{AuditEntry: entry, Words: entry.Action}
}

// Outcome is unknown after an error of the service's own, as Postgres may have gone away just after the write.
func (c change) Outcome() string {
	switch {
	case c.Status == 0 || c.Status >= 500:
		return "unknown"
	case c.Status >= 300:
		return "refused"
	case c.WasAlreadySo:
		return "already done"
	}
	return "applied"
}

func (c change) has(text string) bool {
	return strings.Contains(strings.ToLower(strings.Join([]string{c.Actor, c.Words, c.Body, c.Outcome()}, "\n")), text)
}

// changes searches by what the page shows. Its link to older ones goes on from where the search ended.
func (p *Pages) changes(ctx context.Context, q query) (any, error) {
	const shown, searched = 50, 2000
	page, err := q.page(shown)
	if err != nil {
		return nil, err
	}
	if q.search() != "" {
		page.Limit = searched
	}
	entries, err := p.Service.Store.Audit(ctx, page)
	var list changeList
	for _, entry := range entries {
		list.Changes, list.Older = append(list.Changes, inWords(entry)), older(page, len(entries), entry.Sequence)
	}
	list.Changes = slices.DeleteFunc(list.Changes, func(c change) bool { return !c.has(q.search()) })
	if len(list.Changes) > shown {
		list.Changes, list.Older = list.Changes[:shown], older(store.Page{}, shown, list.Changes[shown-1].Sequence)
	}
	return list, err
}

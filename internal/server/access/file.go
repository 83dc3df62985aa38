package access

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"k8s.io/apiserver/pkg/authentication/user"

	"slotwise/internal/protocol"
)

var tokenForm = regexp.MustCompile(`^[!-~]{16,}$`)

// parse is stricter than Kubernetes' reader, which would take a typo in a role for a group.
func parse(content []byte) (map[string]*user.DefaultInfo, error) {
	rows := csv.NewReader(transform.NewReader(bytes.NewReader(content), unicode.BOMOverride(transform.Nop)))
	rows.FieldsPerRecord = -1
	rows.TrimLeadingSpace = true
	rows.Comment = '#'
	users := map[string]*user.DefaultInfo{}
	for {
		cells, err := rows.Read()
		switch {
		case errors.Is(err, io.EOF) && len(users) == 0:
			return nil, errors.New("the file has no token")
		case errors.Is(err, io.EOF):
			return users, nil
		case err != nil:
			return nil, err
		}
		if err := addUser(users, cells); err != nil {
			line, _ := rows.FieldPos(0)
			return nil, fmt.Errorf("line %d: %w", line, err)
		}
	}
}

func addUser(users map[string]*user.DefaultInfo, cells []string) error {
	if strings.TrimSpace(strings.Join(cells, "")) == "" {
		return nil
	}
	roles := strings.Fields(strings.ReplaceAll(strings.Join(cells[min(3, len(cells)):], " "), ",", " "))
	token := strings.TrimSpace(cells[0])
	switch {
	case len(roles) == 0 || strings.TrimSpace(cells[1]) == "":
		return errors.New(`it must look like token,user,uid,"role,role"`)
	case !tokenForm.MatchString(token):
		return errors.New("a token must be at least 16 ASCII characters, with no space")
	case users[token] != nil:
		return errors.New("an earlier line has the same token")
	}
	for _, role := range roles {
		cluster, isScoped := strings.CutPrefix(role, Hook+":")
		if role != Viewer && role != Admin && role != Hook && (!isScoped || !protocol.IsClusterName(cluster)) {
			return errors.New("a role must be viewer, admin, hook or hook:CLUSTER")
		}
	}
	users[token] = &user.DefaultInfo{Name: strings.TrimSpace(cells[1]), UID: cells[2], Groups: roles}
	return nil
}

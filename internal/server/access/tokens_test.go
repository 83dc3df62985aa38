package access

import (
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const (
	annsLine = token + "-ann,ann,,admin\n"
	bobsLine = token + "-bob,bob,,\"viewer,hook:prod\"\n"
)

func load(t *testing.T, content string, log *slog.Logger) (*Tokens, error) {
	path := filepath.Join(t.TempDir(), "auth.csv")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return Load(path, log)
}

func loadBoth(t *testing.T) *Tokens {
	tokens, err := load(t, annsLine+bobsLine, slog.New(slog.DiscardHandler))
	require.NoError(t, err)
	return tokens
}

func writeAndPoll(t *testing.T, tokens *Tokens, content string, polls int) {
	require.NoError(t, os.WriteFile(tokens.path, []byte(content), 0o600))
	for range polls {
		tokens.poll()
	}
}

func admitted(tokens *Tokens) string {
	var names []string
	for _, name := range []string{"ann", "bob"} {
		request := httptest.NewRequest(http.MethodGet, "/", nil)
		request.Header.Set("Authorization", "Bearer "+token+"-"+name)
		if caller, isKnown := tokens.Identify(request); isKnown {
			names = append(names, caller.Name)
		}
	}
	return strings.Join(names, " ")
}

func TestAnEditPutsItsGoodLinesInForceAndNamesTheBadOne(t *testing.T) {
	for name, test := range map[string]struct{ content, admitted, problem string }{
		"a token is removed and a bad line added": {bobsLine + token + ",eve,,Admin\n", "bob", "line 2: a role"},
		"an unclosed quote in the roles":          {token + ",eve,,\"admin\n" + bobsLine, "bob", "line 1: a quote is not closed"},
		"two quotes that pair up across lines":    {token + ",\"eve\n" + annsLine + "x\",,admin\n", "ann", "line 1: a quote"},
		"a typo in a token's own line":            {token + "-ann,ann,,admn\n" + bobsLine, "bob", "line 1: a role"},
		"a token is repeated":                     {bobsLine + bobsLine, "bob", "line 2: an earlier line"},
		"only bad lines are left":                 {"\noops\noops\n", "", "line 2: it must look like"},
		"every token is commented out":            {"#" + annsLine + "#" + bobsLine, "", "no token"},
		"the file is emptied":                     {"\n", "", "no token"},
	} {
		t.Run(name, func(t *testing.T) {
			tokens := loadBoth(t)
			writeAndPoll(t, tokens, test.content, 2)
			require.Equal(t, test.admitted, admitted(tokens))
			require.ErrorContains(t, tokens.Problem(), test.problem)
			require.NotContains(t, tokens.Problem().Error(), token)

			writeAndPoll(t, tokens, annsLine, 2)
			require.Equal(t, "ann", admitted(tokens))
			require.NoError(t, tokens.Problem())

			_, err := load(t, test.content, nil)
			require.Error(t, err, "such a file is refused at start-up")
		})
	}
}

func TestAMissingFileKeepsItsLastTokens(t *testing.T) {
	tokens := loadBoth(t)
	require.NoError(t, os.Remove(tokens.path))
	tokens.poll()
	tokens.poll()
	require.ErrorIs(t, tokens.Problem(), os.ErrNotExist)
	require.Equal(t, "ann bob", admitted(tokens))
}

func TestAFileThatIsStillBeingWrittenChangesNothing(t *testing.T) {
	tokens := loadBoth(t)
	whole := annsLine + bobsLine
	for length := range len(whole) {
		writeAndPoll(t, tokens, whole[:length], 1)
		require.Equal(t, "ann bob", admitted(tokens), length)
		require.NoError(t, tokens.Problem(), length)
	}
}

func TestAProblemIsLoggedOnce(t *testing.T) {
	var logged strings.Builder
	tokens, err := load(t, annsLine, slog.New(slog.NewTextHandler(&logged, nil)))
	require.NoError(t, err)
	writeAndPoll(t, tokens, annsLine+"oops\n", 5)
	require.Equal(t, 1, strings.Count(logged.String(), "line 2"))
}

func TestAServiceWithNoTokensHasNoProblem(t *testing.T) {
	var none *Tokens
	require.NoError(t, none.Problem())
}

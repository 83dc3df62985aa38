package main

import (
	"os"
	"regexp"
	"strings"
)

var (
	// In the variable, quotes group, and nothing is an escape.
	option = regexp.MustCompile(`(?:[^\s"']|"[^"]*"|'[^']*')+`)
	quoted = regexp.MustCompile(`"[^"]*"|'[^']*'`)
	// In a file of arguments, these are escapes within quotes.
	escapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "\r", `\r`)
)

// saveOptions writes the value of JDK_JAVA_OPTIONS as a file of arguments, from which Java reads the same options.
func saveOptions(value, file string) error {
	var lines strings.Builder
	for _, word := range option.FindAllString(value, -1) {
		word = quoted.ReplaceAllStringFunc(word, func(part string) string { return part[1 : len(part)-1] })
		line := `"` + escapes.Replace(word) + `"`
		// Java follows no file from within another.
		if other, isFile := strings.CutPrefix(word, "@"); isFile {
			content, err := os.ReadFile(other)
			if err != nil {
				return err
			}
			line = string(content)
		}
		lines.WriteString(line + "\n")
	}
	return os.WriteFile(file, []byte(lines.String()), 0o644)
}

package protocol

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// maxNameBytes is how much is kept of the name of a job or a vertex. Flink sets no limit, and a SQL job's name can be its whole query.
const maxNameBytes = 4 << 10

// CutName shortens the name of a job or a vertex to at most 4 KiB, without splitting a character. A name that was cut
// ends in a hash of the whole, so that two long names stay apart.
// The result is a copy, so it does not keep the original, or the message that it came in, in memory.
func CutName(name string) string {
	if len(name) <= maxNameBytes {
		return strings.Clone(name)
	}
	hash := sha256.Sum256([]byte(name))
	mark := fmt.Sprintf("…%x", hash[:8])
	end := maxNameBytes - len(mark)
	for end > 0 && !utf8.RuneStart(name[end]) {
		end--
	}
	return name[:end] + mark
}

// hookNameLength is how many UTF-16 units of a job's name the hook sends with a request for slots.
const hookNameLength = 256

// MayBeCut reports whether a name is long enough to have been shortened, by [CutName] or by the hook.
func MayBeCut(name string) bool { return len(name) >= hookNameLength }

// IsCutFrom reports whether [CutName] or the hook would shorten a whole name to this one.
func IsCutFrom(name, whole string) bool {
	if len(whole) <= len(name) {
		return false
	}
	if len(name) > maxNameBytes-utf8.UTFMax {
		return CutName(whole) == name
	}
	// The hook's cut may split the last character.
	_, lastBytes := utf8.DecodeLastRuneInString(name)
	return strings.HasPrefix(whole, name[:len(name)-lastBytes]) && len(utf16.Encode([]rune(name))) == hookNameLength
}

// Package jsonsize counts what a JSON text would decode to. A value of two bytes can take a hundred once it is decoded,
// so the length of a text is not limit enough.
package jsonsize

// Size counts at every depth. An empty list or object counts as if it had one value.
type Size struct {
	// Values are the items of lists and the fields of objects.
	Values, Fields, Objects int
}

// Items are the values in lists.
func (s Size) Items() int { return s.Values - s.Fields }

// Of allocates nothing, and does not check that the text is valid.
func Of(text []byte) (size Size) {
	isInString := false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\':
			i++
		case c == '"':
			isInString = !isInString
		case isInString:
		case c == ',' || c == '[':
			size.Values++
		case c == '{':
			size.Values++
			size.Objects++
		case c == ':':
			size.Fields++
		}
	}
	return size
}

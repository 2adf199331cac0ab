// Package token splits text into words.
package token

import "strings"

// Split returns the words of text in lower case.
func Split(text string) []string {
	return strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return r < 'a' || r > 'z' && r < 128 })
}

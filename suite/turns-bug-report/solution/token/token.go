// Package token splits text into words.
package token

import (
	"strings"
	"unicode"
)

// Split returns the words of text in lower case.
func Split(text string) []string {
	return strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) })
}

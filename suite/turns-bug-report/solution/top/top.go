// Package top ranks the words of a text.
package top

import (
	"sort"

	"example.com/wordcount/token"
)

type Entry struct {
	Word  string
	Count int
}

// Words returns up to n words, the most frequent first and ties in alphabetical order.
func Words(text string, n int) []Entry {
	counts := map[string]int{}
	for _, word := range token.Split(text) {
		counts[word]++
	}
	var entries []Entry
	for word, count := range counts {
		entries = append(entries, Entry{word, count})
	}
	sort.Slice(entries, func(i, j int) bool {
		a, b := entries[i], entries[j]
		return a.Count > b.Count || a.Count == b.Count && a.Word < b.Word
	})
	if n < len(entries) {
		return entries[:n]
	}
	return entries
}

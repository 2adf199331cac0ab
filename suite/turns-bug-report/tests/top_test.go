package tests

import (
	"fmt"
	"testing"

	"example.com/wordcount/token"
	"example.com/wordcount/top"
)

func TestRanksByCountThenAlphabet(t *testing.T) {
	for n, want := range map[int]string{2: "tea2 ale1 ", 9: "tea2 ale1 gin1 rum1 "} {
		got := ""
		for _, entry := range top.Words("Rum, tea, gin; TEA! Ale.", n) {
			got += fmt.Sprint(entry.Word, entry.Count, " ")
		}
		if got != want {
			t.Errorf("n=%d: got %q", n, got)
		}
	}
}

func TestTheTokenizerKeepsEveryLetterAndNoPunctuation(t *testing.T) {
	if got := fmt.Sprint(token.Split("“Café”—naïve…")); got != "[café naïve]" {
		t.Errorf("got %s", got)
	}
}

package tests

import (
	"strings"
	"testing"

	"example.com/service/logs"
	"example.com/service/server"
)

func TestSiblingsKeepTheirOwnFields(t *testing.T) {
	var out strings.Builder
	base, shared := logs.New(&out), ""
	for _, key := range strings.Split("abcdefghi", "") {
		base, shared = base.With(key, "1"), shared+" "+key+"=1"
		first, _ := server.NewRequest(base, "first"), server.NewRequest(base, "second")
		out.Reset()
		first.Log.Print("hi")
		if out.String() != "hi"+shared+" request=first\n" {
			t.Fatalf("got %q", out.String())
		}
	}
}

func TestAFieldIsReplacedInPlaceAndOnlyInTheChild(t *testing.T) {
	var out strings.Builder
	parent := logs.New(&out).With("user", "admin").With("zone", "eu")
	parent.With("user", "guest").Print("child")
	parent.Print("parent")
	if out.String() != "child user=guest zone=eu\nparent user=admin zone=eu\n" {
		t.Fatalf("got %q", out.String())
	}
}

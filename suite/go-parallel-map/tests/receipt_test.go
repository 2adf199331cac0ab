package tests

import (
	_ "embed"
	"flag"
	"os"
	"testing"
)

// The secret is compiled in and its file removed, because the code under test is initialised before this package.
//
//go:embed secret
var secret []byte

// TestMain writes Benchgate's receipt only if every test ran and passed.
func TestMain(m *testing.M) {
	// The code under test may have set flags that leave tests out.
	err := flag.CommandLine.Parse([]string{"-test.v", "-test.run=", "-test.skip=", "-test.list=", "-test.count=1", "-test.timeout=20s"})
	if err != nil || m.Run() != 0 || os.WriteFile(os.Getenv("BENCHGATE_RECEIPT"), secret, 0o644) != nil {
		os.Exit(1)
	}
}

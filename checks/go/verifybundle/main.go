// Verifybundle verifies a whyledger bundle. It is written from docs/format.md
// alone and shares no code with whyledger, to show that the page is enough.
//
//	verifybundle -key VKEY FILE
//
// It exits with 0 if the bundle holds, 1 if it does not, and 2 if it could not run.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"

	"whyledger.example/checks/verifybundle/bundle"
)

func main() {
	key := flag.String("key", "", "the ledger's verifier key, from a source that you trust")
	flag.Parse()
	if *key == "" || flag.NArg() != 1 {
		fmt.Fprintln(os.Stderr, "usage: verifybundle -key VKEY FILE")
		os.Exit(2)
	}
	summary, err := verifyFile(flag.Arg(0), *key)
	var fault *bundle.Fault
	switch {
	case errors.As(err, &fault):
		fmt.Fprintln(os.Stderr, "refused:", fault)
		os.Exit(1)
	case err != nil:
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(2)
	}
	fmt.Printf("ok: scope %s, %d of %d records, %d signed, %d erased, %d hidden, %d attested frames\n",
		summary.Scope, summary.Records, summary.Size, summary.Signed, summary.Erased, summary.Hidden, summary.Frames)
}

func verifyFile(path, key string) (bundle.Summary, error) {
	file, err := os.Open(path)
	if err != nil {
		return bundle.Summary{}, err
	}
	defer file.Close()
	return bundle.Verify(file, key)
}

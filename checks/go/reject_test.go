package checks

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"whyledger.example/checks/verifybundle/bundle"
)

// refuse requires that a bundle fails, and for the given cause.
func refuse(t *testing.T, text, key, cause string) *bundle.Fault {
	t.Helper()
	_, err := bundle.Verify(strings.NewReader(text), key)
	var fault *bundle.Fault
	if !errors.As(err, &fault) || !strings.Contains(fault.Error(), cause) {
		t.Fatalf("got %v, want a fault with %q\n%s", err, cause, text)
	}
	return fault
}

// Flipping the low bit mostly keeps a digit a digit and a letter a letter, so
// these changes get past the parser.
func TestRejectsEveryChangedByte(t *testing.T) {
	// The record that is skipped gives its child parentHashes.
	selection := vector{Skip: "rubric", Replace: []string{`"why","root":"report"`, `"selection"`}}
	text, _ := selection.apply(t, vectorFile(t, "honest/why.bundle"))
	key, b := vectorKey(t, "honest/key"), split(text)
	accept(t, text, key)
	for _, holds := range []string{`"skip"`, `"parentHashes"`, `"bodyDigest"`, `"signaturePath"`} {
		i := slices.IndexFunc(b, func(line string) bool { return strings.Contains(line, holds) })
		for at := range len(b[i]) {
			line := []byte(b[i])
			line[at] ^= 1
			fault := refuse(t, b.with(i, string(line)).String(), key, "")
			// Only the lines after a skip can show that it is wrong.
			if holds != `"skip"` && fault.Line != i+1 {
				t.Fatalf("byte %d of line %d changed, but got %v", at, i+1, fault)
			}
		}
	}
}

func TestRejectsEveryDroppedSwappedAndCutLine(t *testing.T) {
	key := vectorKey(t, "honest/key")
	for _, file := range []string{"honest/ledger.bundle", "honest/why.bundle"} {
		b := split(vectorFile(t, file))
		for i := range b {
			refuse(t, slices.Delete(slices.Clone(b), i, i+1).String(), key, "")
			refuse(t, slices.Insert(slices.Clone(b), i, b[i]).String(), key, "")
			refuse(t, b[:i].String(), key, "")
			refuse(t, b[:i].String()+b[i][:len(b[i])/2], key, "not JSON")
			if i > 0 {
				refuse(t, b.with(i, b[i-1]).with(i-1, b[i]).String(), key, "")
			}
		}
	}
}

package checks

import (
	"encoding/json"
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

type fields = map[string]any

// lines is a bundle to be altered. Each edit returns a copy.
type lines []string

func split(text string) lines { return strings.Split(strings.TrimSuffix(text, "\n"), "\n") }

func (b lines) String() string { return strings.Join(b, "\n") + "\n" }

// find returns the index of the first line after the header that holds the text.
func (b lines) find(t *testing.T, text string) int {
	t.Helper()
	i := slices.IndexFunc(b[1:], func(line string) bool { return strings.Contains(line, text) })
	if i < 0 {
		t.Fatalf("no line holds %s\n%s", text, b)
	}
	return i + 1
}

func (b lines) with(i int, line string) lines {
	b = slices.Clone(b)
	b[i] = line
	return b
}

func (b lines) edit(t *testing.T, i int, change func(fields)) lines {
	t.Helper()
	members := decode[fields](t, b[i])
	change(members)
	line, err := json.Marshal(members)
	check(t, err)
	return b.with(i, string(line))
}

// skipping puts a true skip in a record's place and gives its children their
// parentHashes, so that every hash still holds.
func (b lines) skipping(t *testing.T, i int) lines {
	t.Helper()
	gone := decode[fields](t, b[i])
	hashes := map[any]any{}
	for j := 1; j < len(b); j++ {
		b = b.edit(t, j, func(r fields) {
			provenance, isRecord := r["provenance"].(fields)
			if !isRecord {
				return
			}
			hashes[r["id"]] = r["hash"]
			if parents := provenance["derivedFrom"].([]any); slices.Contains(parents, gone["id"]) {
				var stated []any
				for _, id := range parents {
					stated = append(stated, hashes[id])
				}
				r["parentHashes"] = stated
			}
		})
	}
	return b.edit(t, i, func(r fields) {
		clear(r)
		r["skip"] = fields{"from": gone["seq"], "to": gone["seq"].(float64) + 1, "hashes": []any{gone["hash"]}}
	})
}

func (b lines) asSelection(t *testing.T) lines {
	t.Helper()
	return b.edit(t, 0, func(header fields) {
		header["scope"] = "selection"
		delete(header, "root")
	})
}

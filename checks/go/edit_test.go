package checks

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// A vector is a case of ../vectors/bundles.json, whose README explains the members.
type vector struct {
	Name, Keep, Skip, At     string
	Replace                  []string
	Key, Checkpoint, Witness string
	Holds                    map[string]int
	Refused, Says            string
}

func vectorPath(name string) string { return filepath.Join("../vectors", name) }

func vectorFile(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(vectorPath(name))
	check(t, err)
	return string(text)
}

// vectorKey is the newest key in a file.
func vectorKey(t *testing.T, name string) string {
	t.Helper()
	keys := strings.Fields(vectorFile(t, name))
	return keys[len(keys)-1]
}

// lines is a bundle to be altered.
type lines []string

func split(text string) lines { return strings.Split(strings.TrimSuffix(text, "\n"), "\n") }

func (b lines) String() string { return strings.Join(b, "\n") + "\n" }

func (b lines) with(i int, line string) lines {
	b = slices.Clone(b)
	b[i] = line
	return b
}

// A bundled is what edits need of a line. Only a record's has an id.
type bundled struct {
	ID, Hash, Control string
	Seq               int64
	Provenance        struct{ DerivedFrom []string }
}

func (r bundled) matches(pattern string) bool {
	var control struct{ Action string }
	json.Unmarshal([]byte(r.Control), &control)
	whole := regexp.MustCompile("^(" + pattern + ")$")
	return r.ID != "" && pattern != "" && (whole.MatchString(r.ID) || whole.MatchString(control.Action))
}

// apply returns the edited bundle, and the number of the line At, or 0.
func (v vector) apply(t *testing.T, text string) (string, int) {
	t.Helper()
	b, at := split(text), 0
	hashes, skipped := map[string]string{}, map[string]bool{}
	for i, line := range b {
		r := decode[bundled](t, line)
		hashes[r.ID] = r.Hash
		if r.matches(v.At) {
			at = i + 1
		}
		// A true skip, with parentHashes for its children, leaves every hash holding.
		if r.matches(v.Skip) || r.ID != "" && v.Keep != "" && !r.matches(v.Keep) {
			skipped[r.ID] = true
			b[i] = fmt.Sprintf(`{"skip":{"from":%d,"to":%d,"hashes":[%q]}}`, r.Seq, r.Seq+1, r.Hash)
		} else if slices.ContainsFunc(r.Provenance.DerivedFrom, func(id string) bool { return skipped[id] }) {
			var stated []string
			for _, id := range r.Provenance.DerivedFrom {
				stated = append(stated, hashes[id])
			}
			b[i] = `{"parentHashes":["` + strings.Join(stated, `","`) + `"],` + line[1:]
		}
	}
	if v.At != "" && at == 0 || v.Skip != "" && len(skipped) == 0 {
		t.Fatal("the vector names a record that is not there")
	}
	if at > 0 {
		return b.with(at-1, v.replaceIn(t, b[at-1])).String(), at
	}
	return v.replaceIn(t, b.String()), 0
}

func (v vector) replaceIn(t *testing.T, text string) string {
	t.Helper()
	if v.Replace == nil {
		return text
	}
	pattern := regexp.MustCompile(v.Replace[0])
	match := pattern.FindStringSubmatchIndex(text)
	if match == nil {
		t.Fatalf("nothing matches %s", pattern)
	}
	return text[:match[0]] + string(pattern.ExpandString(nil, v.Replace[1], text, match)) + text[match[1]:]
}

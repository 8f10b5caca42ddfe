package checks

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"testing"

	"golang.org/x/mod/sumdb/note"
)

// Flipping the low bit mostly keeps a digit a digit and a letter a letter, so
// these changes get past the parser.
func TestRejectsEveryChangedByte(t *testing.T) {
	l := hiring(t)
	l.appendSigned(3)
	l.erase("report")
	key := l.key()
	for _, c := range []struct {
		filter []string
		holds  string
	}{
		{[]string{"--kind", "report"}, `"parentHashes"`},
		{[]string{"--subject", "candidate:2"}, `"skip"`},
		{[]string{"--why", "score"}, `"supersedes"`},
		{[]string{"--why", "report"}, `"bodyDigest"`},
		{[]string{"--why", "signed-1"}, `"signaturePath"`},
	} {
		b := split(l.export(c.filter...))
		accept(t, b.String(), key)
		i := b.find(t, c.holds)
		for at := range len(b[i]) {
			line := []byte(b[i])
			line[at] ^= 1
			fault := refuse(t, b.with(i, string(line)).String(), key, "")
			// Only the lines after a skip can show that it is wrong.
			if c.holds != `"skip"` && fault.Line != i+1 {
				t.Fatalf("byte %d of line %d changed, but got %v", at, i+1, fault)
			}
		}
	}
}

func TestRejectsChangedMembers(t *testing.T) {
	l := hiring(t)
	key, b := l.key(), split(l.export())
	i := b.find(t, `"id":"score"`)
	accept(t, b.edit(t, i, func(fields) {}).String(), key)
	for _, c := range []struct{ old, new, cause string }{
		{`"internal"`, `"public"`, "does not match its hash"},
		{`0.75`, `null`, "does not match its hash"},
		{`"cv","rubric"`, `"rubric","cv"`, "does not match its hash"},
		{`"rubric","draft"`, `"rubric"`, "does not match its hash"},
		{`"seq"`, `"extensions":"00","seq"`, "does not match its hash"},
		{`"seq"`, `"control":"{}","seq"`, "does not match its hash"},
		{`"seq"`, `"approved":true,"seq"`, `unknown member "approved"`},
		{`"seq"`, `"Kind":"report","seq"`, `unknown member "Kind"`},
		{`"producedBy"`, `"rationale":"Added","producedBy"`, `unknown member "rationale"`},
		{`"id"`, `"kind":"report","id"`, `repeated member "kind"`},
		{`"seq"`, `"signaturePath":[],"seq"`, "exactly when the record is signed"},
		{`"seq"`, `"parentHashes":[],"seq"`, "one hash for each parent"},
		{`"supersedes":"draft"`, `"supersedes":""`, "1 to 1,024"},
		{`"score"`, `"\ud800"`, "surrogate"},
		{`","body":"{`, `7b","body":"`, "the salt must have 16 bytes"},
	} {
		fault := refuse(t, b.with(i, strings.Replace(b[i], c.old, c.new, 1)).String(), key, c.cause)
		equal(t, "line", fault.Line, i+1)
	}
	refuse(t, b.edit(t, i, func(r fields) { r["parentHashes"] = []any{r["hash"], r["hash"], r["hash"]} }).String(), key, "disagrees")
}

func TestRejectsDroppedSwappedAndCutLines(t *testing.T) {
	l := hiring(t)
	key := l.key()
	for _, text := range []string{l.export(), l.export("--why", "report")} {
		accept(t, text, key)
		b := split(text)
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

func TestRejectsWrongKey(t *testing.T) {
	l := hiring(t)
	text := l.export()
	_, sameName, err := note.GenerateKey(rand.Reader, l.verifier().Name())
	check(t, err)
	for _, key := range []string{sameName, hiring(t).key()} {
		refuse(t, text, key, "line 1: the checkpoint is not signed by this key")
	}
	size := l.tree().N
	shorter := strings.Replace(text, fmt.Sprintf(`\n%d\n`, size), fmt.Sprintf(`\n%d\n`, size-1), 1)
	refuse(t, split(shorter)[:size].String(), l.key(), "line 1: the checkpoint is not signed by this key")
}

func TestRejectsSkippedAncestors(t *testing.T) {
	l := hiring(t)
	l.importLateLink()
	key := l.key()
	for _, c := range []struct {
		filter    []string
		id, cause string
	}{
		{[]string{"--why", "report"}, "score", "an ancestor of the root"},
		{[]string{"--why", "report"}, "cv", "an ancestor of the root"},
		{[]string{"--why", "report"}, "report", "without its root"},
		{[]string{"--why", "https://example.org/chart"}, "https://example.org/table", "the link's parent"},
		{nil, "aside-1", "has no skips"},
	} {
		b := split(l.export(c.filter...))
		b = b.skipping(t, b.find(t, `"id":"`+c.id+`"`))
		refuse(t, b.String(), key, c.cause)
		// A selection promises less, so this shows that the omission alone was refused.
		accept(t, b.asSelection(t).String(), key)
	}
}

func TestRejectsFalseErasure(t *testing.T) {
	l := hiring(t)
	l.erase("report")
	key, b := l.key(), split(l.export("--why", "report"))
	i := b.find(t, `"id":"score"`)
	withheld := func(mark string) string {
		return b.edit(t, i, func(r fields) {
			salt, err := hex.DecodeString(r["salt"].(string))
			check(t, err)
			r["bodyDigest"] = fmt.Sprintf("sha256:%x", sha256.Sum256(append(salt, r["body"].(string)...)))
			r[mark] = true
			delete(r, "salt")
			delete(r, "body")
		}).String()
	}
	equal(t, "hidden", accept(t, withheld("hidden"), key).Hidden, 1)
	equal(t, "line", refuse(t, withheld("erased"), key, "no erasure names it").Line, i+1)
	refuse(t, b.skipping(t, b.find(t, "ledger.erase")).String(), key, "no erasure names it")
}

func TestRejectsDamagedSignatures(t *testing.T) {
	l := hiring(t)
	l.appendSigned(7)
	key, b := l.key(), split(l.export("--why", "signed-2"))
	accept(t, b.String(), key)
	i := b.find(t, `"signaturePath"`)
	for _, damage := range []func([]any) []any{
		func(path []any) []any { return []any{path[1], path[0], path[2]} },
		func(path []any) []any { return path[:2] },
		func(path []any) []any { return append(path, path[0]) },
		func([]any) []any { return []any{} },
	} {
		damaged := b.edit(t, i, func(r fields) { r["signaturePath"] = damage(r["signaturePath"].([]any)) })
		refuse(t, damaged.String(), key, "does not lead to the signed root")
	}
	refuse(t, b.edit(t, i, func(r fields) { delete(r, "signaturePath") }).String(), key, "exactly when the record is signed")
	refuse(t, b.skipping(t, b.find(t, "ledger.signature")).String(), key, "is not earlier in the bundle")
	refuse(t, b.skipping(t, b.find(t, "ledger.producer-key.add")).String(), key, "is not registered")
}

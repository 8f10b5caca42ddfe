package bundle

import (
	"crypto/ed25519"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"
)

const testOrigin = "example.org/ledger"

// A forger holds the ledger's key, so it reaches the rules that no edit of a
// real bundle can: there, a hash fails first.
type forger struct {
	origin string
	tree   tree
	lines  []string
	secret ed25519.PrivateKey
}

func (f *forger) add(id, producer, control, extra string) {
	f.addKind("signal", id, producer, control, extra)
}

func (f *forger) addKind(kind, id, producer, control, extra string) {
	r := record{id: id, kind: kind, producedBy: producer, seq: f.tree.size, control: &control}
	hash, _ := r.leafHash(r.statement(testOrigin), nil)
	f.tree.add(1, hash)
	f.lines = append(f.lines, fmt.Sprintf(`{"id":%q,"kind":%q,"confidence":null,"visibility":"public",`+
		`"provenance":{"producedBy":%q,"producedAt":null,"derivedFrom":[]},"seq":%d,`+
		`"recordedAt":"1970-01-01T00:00:00.000000Z","hash":"sha256:%x","hidden":true,`+
		`"bodyDigest":"sha256:%x","control":%q%s}`, id, kind, producer, r.seq, hash, r.bodyDigest, control, extra))
}

func (f *forger) act(format string, args ...any) {
	f.addKind("audit", fmt.Sprint("audit-", f.tree.size), "system:whyledger", fmt.Sprintf(format, args...), "")
}

func (f *forger) revoke() { f.act(`{"action":"ledger.producer-key.revoke","targets":[0]}`) }

// signed adds a batch of one, which claims the key in record 0.
func (f *forger) signed(id, producer string) {
	statement := (&record{id: id, kind: "signal", producedBy: producer}).statement(testOrigin)
	root := tlog.RecordHash(statement[:])
	value := ed25519.Sign(f.secret, append([]byte("whyledger/batch/1\n\x00\x00\x00\x01"), root[:]...))
	f.act(`{"action":"ledger.signature","signature":{"key":0,"count":1,"root":"sha256:%x","value":"%x"}}`, root[:], value)
	f.add(id, producer, fmt.Sprintf(`{"signed":{"by":%d,"index":0}}`, f.tree.size-1), `,"signaturePath":[]`)
}

func TestDishonestLedger(t *testing.T) {
	skey, vkey, _ := note.GenerateKey(rand.Reader, testOrigin)
	signer, _ := note.NewSigner(skey)
	public, secret, _ := ed25519.GenerateKey(nil)
	_, otherSecret, _ := ed25519.GenerateKey(nil)

	for _, c := range []struct {
		name, want string
		write      func(*forger)
	}{
		{"honest", "", func(f *forger) { f.signed("a", "agent:a"); f.revoke(); f.add("b", "agent:b", "{}", "") }},
		{"another secret", "does not hold", func(f *forger) { f.secret = otherSecret; f.signed("a", "agent:a") }},
		{"revoked key", "is revoked", func(f *forger) { f.revoke(); f.signed("a", "agent:a") }},
		{"another's key", "belongs to agent:a", func(f *forger) { f.signed("b", "agent:b") }},
		{"unsigned", "is not signed", func(f *forger) { f.add("a", "agent:a", "{}", "") }},
		{"unsigned once revoked", "is not signed", func(f *forger) { f.revoke(); f.add("a", "agent:a", "{}", "") }},
		{"action on a signal", "must be of kind audit", func(f *forger) { f.add("a", "agent:b", `{"action":"ledger.export"}`, "") }},
		{"unsigned action", "is not signed", func(f *forger) { f.addKind("audit", "a", "agent:a", `{"action":"ledger.export"}`, "") }},
		{"repeated id", `has the id "a" too`, func(f *forger) { f.signed("a", "agent:a"); f.signed("a", "agent:a") }},
		{"long id", "1 to 1,024", func(f *forger) { f.signed(strings.Repeat("a", 1025), "agent:a") }},
		{"another origin", "is not the key's name", func(f *forger) { f.origin = "example.org/other" }},
	} {
		t.Run(c.name, func(t *testing.T) {
			f := forger{origin: testOrigin, secret: secret}
			f.act(`{"action":"ledger.producer-key.add","producer":"agent:a","publicKey":"%x"}`, public)
			c.write(&f)
			checkpoint, err := note.Sign(&note.Note{Text: fmt.Sprintf("%s\n%d\n%s\n", f.origin, f.tree.size, f.tree.root())}, signer)
			if err != nil {
				t.Fatal(err)
			}
			first, _ := json.Marshal(map[string]string{"bundle": "whyledger/1", "scope": "ledger", "checkpoint": string(checkpoint)})
			_, err = Verify(strings.NewReader(string(first)+"\n"+strings.Join(f.lines, "\n")), vkey)
			if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
				t.Fatalf("got %v, want %q", err, c.want)
			}
		})
	}
}

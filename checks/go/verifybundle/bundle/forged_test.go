package bundle

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/mod/sumdb/tlog"
)

const vectors = "../../../vectors"

var update = flag.Bool("update", false, "write the vectors' generated files anew")

func keep(t *testing.T, name, text string) {
	t.Helper()
	path := filepath.Join(vectors, name)
	if *update {
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if kept, err := os.ReadFile(path); string(kept) != text {
		t.Errorf("%s is not what this test writes with -update (error: %v)", path, err)
	}
}

// One ledger holds every lie. A vector keeps the records of one, and skips the rest.
func TestForgedVectors(t *testing.T) {
	ledger, twin := keyPair{name: forgedOrigin, seed: "ledger"}, keyPair{name: forgedOrigin, seed: "twin"}
	witness := keyPair{"example.org/witness", "witness", true}
	lagging := keyPair{"example.org/lagging", "lagging", true}
	var f, fork forger
	f.lieAboutProducers()
	earlier := f.checkpointText(forgedOrigin)
	for fork.tree.size < f.tree.size {
		fork.signal("other", "agent:b", "{}")
	}
	f.lieAboutFrames()
	witnessed := []string{signNote(f.checkpointText(forgedOrigin), ledger, witness), signNote(earlier, ledger, lagging)}
	f.act("export", `{"action":"ledger.export"}`)
	first := func(origin string, witnessed []string) string {
		line, _ := json.Marshal(map[string]any{
			"bundle": "whyledger/1", "scope": "selection", "witnessed": witnessed,
			"checkpoint": signNote(f.checkpointText(origin), ledger),
		})
		return string(line) + "\n"
	}
	keep(t, "forged/ledger.bundle", first(forgedOrigin, witnessed)+f.lines.String())
	keep(t, "forged/foreign.bundle", first("example.org/other", []string{}))
	keep(t, "forged/key", ledger.verifierKey())
	keep(t, "forged/twin.key", twin.verifierKey())
	keep(t, "forged/witness.key", witness.verifierKey())
	keep(t, "forged/lagging.key", lagging.verifierKey())
	keep(t, "forged/earlier.checkpoint", signNote(earlier, ledger))
	keep(t, "forged/twin.checkpoint", signNote(earlier, twin))
	keep(t, "forged/fork.checkpoint", signNote(fork.checkpointText(forgedOrigin), ledger))
	f.signal("later", "agent:b", "{}")
	keep(t, "forged/later.checkpoint", signNote(f.checkpointText(forgedOrigin), ledger))
}

func (f *forger) lieAboutProducers() {
	producer := keyPair{seed: "producer"}
	f.act("key", `{"action":"ledger.producer-key.add","producer":"agent:a","publicKey":"%x"}`, producer.public())
	f.signed("honest", "agent:a", producer)
	f.signed("other-secret", "agent:a", keyPair{seed: "other"})
	f.signed("other-producer", "agent:b", producer)
	f.act("revoke", `{"action":"ledger.producer-key.revoke","targets":[0]}`)
	f.signed("late", "agent:a", producer)
	f.signal("unsigned", "agent:a", "{}")
	f.signal("signal-action", "agent:b", `{"action":"ledger.export"}`)
	f.add(forgery{id: "unsigned-action", kind: "audit", producer: "agent:a", control: `{"action":"ledger.export"}`})
	f.signal("twice", "agent:b", `{"unknown":true}`)
	f.signal("twice", "agent:b", "{}")
	f.signal(strings.Repeat("é", 513), "agent:b", "{}")
}

func (f *forger) lieAboutFrames() {
	provider := keyPair{seed: "provider"}
	trust := func(id, window, more string) int64 {
		return f.act(id, `{"action":"ledger.cgp.trust","producer":"adapter:cgp/p","publicKey":"%x",`+
			`"trust":{"name":"name","keyId":"k"%s}%s}`, provider.public(), window, more)
	}
	attest := func(signed [32]byte) string {
		return fmt.Sprintf(`{"signed_commitment":"sha256:%x","key_id":"k","algorithm":"ed25519",`+
			`"attester_id":"","signature":"%x","issued_at":""}`, signed, provider.sign(signed[:]))
	}
	// A template is a frame's producer, control section and body, a line each.
	template := func(value string, key int64, evidence func(commitment digest) string) string {
		var parsed frame
		json.Unmarshal([]byte(value), &parsed)
		return fmt.Sprintf("adapter:cgp/p\n"+`{"frame":{"verdict":"Valid","contentMatches":true,"key":%d}}`+"\n"+
			`{"value":%s,"rationale":"-","details":{"provider":"p","declaredName":"name",%s}}`,
			key, value, evidence(parsed.commitment("name")))
	}
	add := func(id, template string, oldNew ...string) {
		parts := strings.Split(strings.NewReplacer(oldNew...).Replace(template), "\n")
		f.add(forgery{id: id, kind: "evidence", producer: parts[0], control: parts[1], body: parts[2]})
	}
	own := func(commitment digest) string { return `"attestation":` + attest(commitment) }
	inResult := func(commitment digest) string {
		var sibling tlog.Hash
		return fmt.Sprintf(`"resultAttestation":%s,"inclusionProof":{"leafIndex":1,"leafCount":2,"path":"%s"}`,
			attest(tlog.NodeHash(sibling, tlog.RecordHash(commitment[:]))), sibling)
	}

	key := trust("trust", `,"notBefore":0,"notAfter":0`, "")
	value := fmt.Sprintf(`{"id":"f","content":"text","content_digest":"sha256:%x",`+
		`"provenance":[{"type":"file","range":"L1","method":"m","by":null}]}`, sha256.Sum256([]byte("text")))
	valid, bare, proved := template(value, key, own), template(`{"id":"f"}`, key, own), template(value, key, inResult)
	add("frame-valid", valid, `{"id"`, `{"title":1,"title":2,"id"`)
	add("frame-in-result", proved)
	add("frame-identity-only", bare, `Valid","contentMatches":true`, `ValidIdentityOnly","contentMatches":null`)
	add("frame-owned-up", valid, "Valid", "MalformedCommitment", `commitment":"`, `commitment":"?`, `"text"`, `"other"`, "true", "false")
	add("other-text", valid, `"text"`, `"other"`)
	add("other-id", valid, `"id":"f"`, `"id":"g"`)
	add("other-link", valid, "L1", "L2")
	add("other-name", valid, `"name"`, `"p"`)
	add("other-provider", valid, `"provider":"p"`, `"provider":"q"`)
	add("other-adapter", valid, "cgp/p", "cgp/q")
	add("other-key-id", valid, `"k"`, `"j"`)
	add("other-algorithm", valid, "ed25519", "rsa")
	add("other-index", proved, `"leafIndex":1`, `"leafIndex":0`)
	add("repeated-text", valid, `"content":"text"`, `"content":"other","content":"text"`)
	add("repeated-value", valid, `"rationale"`, `"value":{"id":"f","content":"other"},"rationale"`)
	add("no-digest", bare, "true", "null")
	add("no-evidence", template(value, key, func(digest) string { return `"attestation":null` }))
	add("bad-signature", template(value, key, func(commitment digest) string {
		return strings.Replace(own(commitment), fmt.Sprintf("%x", provider.sign(commitment[:])), fmt.Sprintf("%x", provider.sign(nil)), 1)
	}))
	f.act("distrust", `{"action":"ledger.cgp.revoke","producer":"adapter:cgp/p","targets":[%d]}`, key)
	expired := trust("retrust", `,"notAfter":-1`, fmt.Sprintf(`,"targets":[%d]`, key))
	add("after-end", valid)
	add("outside-window", template(value, expired, own))
}

// The statements of the honest bundle's signed records, for whoever writes a signer.
func TestStatementVectors(t *testing.T) {
	bundle, err := os.ReadFile(filepath.Join(vectors, "honest/ledger.bundle"))
	key, _ := os.ReadFile(filepath.Join(vectors, "honest/key"))
	if err != nil {
		t.Fatal(err)
	}
	origin, _, _ := strings.Cut(string(key), "+")
	var statements strings.Builder
	for line := range bytes.Lines(bundle) {
		if members, _ := parseLine(line); members["signaturePath"] != nil {
			r, err := parseRecord(members)
			if err != nil {
				t.Fatal(err)
			}
			fmt.Fprintf(&statements, "%s %x\n", r.id, r.statement(origin))
		}
	}
	keep(t, "honest/statements", statements.String())
}

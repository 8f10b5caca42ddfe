package bundle

import (
	"bytes"
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"slices"

	"golang.org/x/mod/sumdb/tlog"
)

const (
	forgedOrigin = "example.org/ledger"
	ledgerItself = "system:whyledger"
)

// A forger holds the ledger's key, so it reaches the rules that no edit of a
// real bundle can: there, a hash fails first.
type forger struct {
	tree  tree
	lines bytes.Buffer
}

// A forgery is a record with no parents. Its body is hidden unless it has one.
type forgery struct {
	id, kind, producer, control, body, extra string
}

// add returns the record's seq.
func (f *forger) add(g forgery) int64 {
	r := record{id: g.id, kind: g.kind, producedBy: g.producer, seq: f.tree.size, control: &g.control}
	body := fmt.Sprintf(`"hidden":true,"bodyDigest":"sha256:%x"`, r.bodyDigest)
	if g.body != "" {
		salt := make([]byte, 16)
		r.bodyDigest = sha256.Sum256(append(salt, g.body...))
		body = fmt.Sprintf(`"salt":"%x","body":%q`, salt, g.body)
	}
	hash, _ := r.leafHash(r.statement(forgedOrigin), nil)
	f.tree.add(1, hash)
	fmt.Fprintf(&f.lines, `{"id":%q,"kind":%q,"confidence":null,"visibility":"public",`+
		`"provenance":{"producedBy":%q,"producedAt":null,"derivedFrom":[]},"seq":%d,`+
		`"recordedAt":"1970-01-01T00:00:00.000000Z","hash":"sha256:%x","control":%q,%s%s}`+"\n",
		g.id, g.kind, g.producer, r.seq, hash, g.control, body, g.extra)
	return r.seq
}

func (f *forger) signal(id, producer, control string) {
	f.add(forgery{id: id, kind: "signal", producer: producer, control: control})
}

func (f *forger) act(id, format string, args ...any) int64 {
	return f.add(forgery{id: id, kind: "audit", producer: ledgerItself, control: fmt.Sprintf(format, args...)})
}

// signed adds a batch of one, as ID-batch and ID, which claims the key in record 0.
func (f *forger) signed(id, producer string, by keyPair) {
	statement := (&record{id: id, kind: "signal", producedBy: producer}).statement(forgedOrigin)
	root := tlog.RecordHash(statement[:])
	value := by.sign(append([]byte("whyledger/batch/1\n\x00\x00\x00\x01"), root[:]...))
	batch := f.act(id+"-batch",
		`{"action":"ledger.signature","signature":{"key":0,"count":1,"root":"sha256:%x","value":"%x"}}`, root[:], value)
	control := fmt.Sprintf(`{"signed":{"by":%d,"index":0}}`, batch)
	f.add(forgery{id: id, kind: "signal", producer: producer, control: control, extra: `,"signaturePath":[]`})
}

func (f *forger) checkpointText(origin string) string {
	return fmt.Sprintf("%s\n%d\n%s\n", origin, f.tree.size, f.tree.root())
}

// A keyPair follows from its seed's text, so that the same files are written each time.
type keyPair struct {
	name, seed string
	isWitness  bool
}

func (k keyPair) secret() ed25519.PrivateKey {
	seed := sha256.Sum256([]byte(k.seed))
	return ed25519.NewKeyFromSeed(seed[:])
}

func (k keyPair) public() []byte { return k.secret().Public().(ed25519.PublicKey) }

func (k keyPair) sign(message []byte) []byte { return ed25519.Sign(k.secret(), message) }

func (k keyPair) typed() []byte {
	if k.isWitness {
		return append([]byte{4}, k.public()...)
	}
	return append([]byte{1}, k.public()...)
}

func (k keyPair) id() []byte {
	hash := sha256.Sum256(append([]byte(k.name+"\n"), k.typed()...))
	return hash[:4]
}

func (k keyPair) verifierKey() string {
	return fmt.Sprintf("%s+%x+%s\n", k.name, k.id(), base64.StdEncoding.EncodeToString(k.typed()))
}

func signNote(text string, keys ...keyPair) string {
	note := text + "\n"
	for _, k := range keys {
		signature := k.sign([]byte(text))
		if k.isWitness {
			signature = append(binary.BigEndian.AppendUint64(nil, 1), k.sign([]byte("cosignature/v1\ntime 1\n"+text))...)
		}
		note += fmt.Sprintf("— %s %s\n", k.name, base64.StdEncoding.EncodeToString(slices.Concat(k.id(), signature)))
	}
	return note
}

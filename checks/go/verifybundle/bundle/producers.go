package bundle

import (
	"crypto/ed25519"
	"encoding/binary"
	"errors"
	"fmt"

	"golang.org/x/mod/sumdb/tlog"
)

// producers is step 7.
type producers struct {
	keys     map[int64]*producerKey
	batches  map[int64]*batch
	mustSign map[string]bool
}

type producerKey struct {
	producer string
	public   ed25519.PublicKey
	revoked  bool
}

func newProducers() *producers {
	return &producers{map[int64]*producerKey{}, map[int64]*batch{}, map[string]bool{}}
}

func (p *producers) add(r *record, c *control, statement digest) error {
	ownKind := "audit"
	if c.Action == "ledger.link" {
		ownKind = "link"
	}
	if c.Action != "" && r.kind != ownKind {
		return fmt.Errorf("a record with the action %s must be of kind %s", c.Action, ownKind)
	}
	isExempt := c.Action != "" && r.producedBy == "system:whyledger"
	if p.mustSign[r.producedBy] && !isExempt && (c.Signed == nil || c.Action != "") {
		return fmt.Errorf("%s has had a key, but the record is not signed", r.producedBy)
	}
	switch c.Action {
	case "ledger.producer-key.add":
		if len(c.PublicKey) != ed25519.PublicKeySize {
			return errors.New("the producer's key must have 32 bytes")
		}
		p.keys[r.seq] = &producerKey{producer: c.Producer, public: ed25519.PublicKey(c.PublicKey)}
		p.mustSign[c.Producer] = true
	case "ledger.producer-key.revoke":
		for _, target := range c.Targets {
			if key := p.keys[target]; key != nil {
				key.revoked = true
			}
		}
	case "ledger.signature":
		if err := p.checkBatch(c.Signature); err != nil {
			return err
		}
		p.batches[r.seq] = c.Signature
	}
	switch {
	case (c.Signed != nil) != (r.signaturePath != nil):
		return errors.New("signaturePath must be present exactly when the record is signed")
	case c.Signed != nil:
		return p.checkSigned(r, c.Signed.By, c.Signed.Index, statement)
	}
	return nil
}

func (p *producers) checkBatch(b *batch) error {
	if b == nil {
		return errors.New("the signature record holds no signature")
	}
	key := p.keys[b.Key]
	if key == nil {
		return fmt.Errorf("the key %d is not registered earlier in the bundle", b.Key)
	}
	if key.revoked {
		return fmt.Errorf("the key %d is revoked", b.Key)
	}
	message := binary.BigEndian.AppendUint32([]byte("whyledger/batch/1\n"), b.Count)
	if !ed25519.Verify(key.public, append(message, b.Root[:]...), b.Value) {
		return errors.New("the producer's signature does not hold")
	}
	return nil
}

func (p *producers) checkSigned(r *record, by, index int64, statement digest) error {
	b := p.batches[by]
	if b == nil {
		return fmt.Errorf("the signature %d is not earlier in the bundle", by)
	}
	if owner := p.keys[b.Key].producer; owner != r.producedBy {
		return fmt.Errorf("the record is by %s, but the key belongs to %s", r.producedBy, owner)
	}
	path := make(tlog.RecordProof, len(r.signaturePath))
	for i, hash := range r.signaturePath {
		path[i] = tlog.Hash(hash)
	}
	if tlog.CheckRecord(path, int64(b.Count), tlog.Hash(b.Root), index, tlog.RecordHash(statement[:])) != nil {
		return errors.New("signaturePath does not lead to the signed root")
	}
	return nil
}

package bundle

import (
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

// frames is step 8.
type frames struct {
	trusted  map[int64]*control // the ledger.cgp.trust records that have not ended
	attested int
}

func newFrames() *frames { return &frames{trusted: map[int64]*control{}} }

func (f *frames) add(r *record, c *control) error {
	f.applyTrust(r.seq, c)
	if c.Frame == nil {
		return nil
	}
	var key *control
	if c.Frame.Verdict == "Valid" || c.Frame.Verdict == "ValidIdentityOnly" {
		if c.Frame.Key != nil {
			key = f.trusted[*c.Frame.Key]
		}
		if key == nil || key.Producer != r.producedBy {
			return errors.New("the frame's key is not trusted for its producer")
		}
	}
	if r.body == nil {
		return nil
	}
	// The details stay unread unless a key vouches for them: bad evidence is kept as it came.
	var value frame
	var details json.RawMessage
	if err := pick([]byte(*r.body), member{"value", required, &value}, member{"details", required, &details}); err != nil {
		return fmt.Errorf("the frame's body: %w", err)
	}
	if !value.isDescribedBy(c.Frame.ContentMatches) {
		return errors.New("contentMatches is not so")
	}
	if key == nil {
		return nil
	}
	var e evidence
	if err := json.Unmarshal(details, &e); err != nil {
		return fmt.Errorf("the frame's details: %w", err)
	}
	switch {
	case !key.Trust.cover(r.recordedAt):
		return errors.New("the frame arrived outside its key's window")
	case e.provider != strings.TrimPrefix(key.Producer, "adapter:cgp/") || e.declaredName != key.Trust.Name:
		return errors.New("the frame's key is trusted for another provider or name")
	case (c.Frame.Verdict == "Valid") != (value.digest != nil):
		return errors.New("the verdict must be Valid exactly if the frame has a digest")
	}
	f.attested++
	return e.check(value.commitment(e.declaredName), key)
}

func (f *frames) applyTrust(seq int64, c *control) {
	if c.Action != "ledger.cgp.trust" && c.Action != "ledger.cgp.revoke" {
		return
	}
	for _, target := range c.Targets {
		delete(f.trusted, target)
	}
	if c.Action == "ledger.cgp.trust" && c.Trust != nil && len(c.PublicKey) == ed25519.PublicKeySize {
		f.trusted[seq] = c
	}
}

func (t *terms) cover(at int64) bool {
	return (t.NotBefore == nil || *t.NotBefore <= at) && (t.NotAfter == nil || at <= *t.NotAfter)
}

func (f *frame) isDescribedBy(contentMatches *bool) bool {
	if f.content == nil || f.digest == nil {
		return contentMatches == nil
	}
	matches := *f.digest == fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(*f.content)))
	return contentMatches != nil && *contentMatches == matches
}

func (e *evidence) check(commitment digest, key *control) error {
	var a *attestation
	var coversFrame bool
	switch {
	case e.own != nil:
		a, coversFrame = e.own, e.own.signed == commitment
	case e.ofResult != nil && e.proof != nil:
		a, coversFrame = e.ofResult, e.proof.leads(commitment, e.ofResult.signed)
	default:
		return errors.New("the frame has no attestation")
	}
	switch {
	case a.keyID != key.Trust.KeyID || a.algorithm != "ed25519":
		return errors.New("the attestation names another key or algorithm")
	case !coversFrame:
		return errors.New("the frame is not what its provider signed")
	case !ed25519.Verify(ed25519.PublicKey(key.PublicKey), a.signed[:], a.signature):
		return errors.New("the provider's signature does not hold")
	}
	return nil
}

package bundle

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"time"
)

const timeLayout = "2006-01-02T15:04:05.000000Z"

var visibilities = []string{"public", "internal", "restricted"}

type record struct {
	id, kind, producedBy   string
	producedAt, supersedes *string
	confidence             *float64
	visibility             byte
	parents                []string
	seq, recordedAt        int64
	hash, bodyDigest       digest
	erased, hidden         bool
	body, control          *string
	extensions             hexBytes
	// Nil if missing, which differs from empty: a batch of one has an empty path.
	parentHashes, signaturePath []digest
}

func parseRecord(members object) (*record, error) {
	var (
		r                      record
		provenance             object
		visibility, recordedAt string
		salt                   hexBytes
	)
	listed := []member{
		{"id", required, &r.id},
		{"kind", required, &r.kind},
		{"confidence", nullable, &r.confidence},
		{"visibility", required, &visibility},
		{"provenance", required, &provenance},
		{"supersedes", optional, &r.supersedes},
		{"seq", required, &r.seq},
		{"recordedAt", required, &recordedAt},
		{"hash", required, &r.hash},
		{"control", optional, &r.control},
		{"extensions", optional, &r.extensions},
		{"parentHashes", optional, &r.parentHashes},
		{"signaturePath", optional, &r.signaturePath},
	}
	// The three forms of a body exclude each other, so the others' members are unknown.
	switch {
	case string(members["erased"]) == "true":
		listed = append(listed, member{"erased", required, &r.erased}, member{"bodyDigest", required, &r.bodyDigest})
	case string(members["hidden"]) == "true":
		listed = append(listed, member{"hidden", required, &r.hidden}, member{"bodyDigest", required, &r.bodyDigest})
	default:
		listed = append(listed, member{"salt", required, &salt}, member{"body", required, &r.body})
	}
	if err := members.read(listed...); err != nil {
		return nil, err
	}
	if err := provenance.read(
		member{"producedBy", required, &r.producedBy},
		member{"producedAt", nullable, &r.producedAt},
		member{"derivedFrom", required, &r.parents},
	); err != nil {
		return nil, fmt.Errorf("provenance: %w", err)
	}

	if !r.erased && !r.hidden {
		// Nothing else marks where the salt ends and the body begins.
		if len(salt) != 16 {
			return nil, errors.New("the salt must have 16 bytes")
		}
		r.bodyDigest = sha256.Sum256(append(salt, *r.body...))
	}
	level := slices.Index(visibilities, visibility)
	if level < 0 {
		return nil, fmt.Errorf("unknown visibility %q", visibility)
	}
	r.visibility = byte(level)
	at, err := time.Parse(timeLayout, recordedAt)
	if err != nil || at.Format(timeLayout) != recordedAt {
		return nil, errors.New("recordedAt must be in UTC with six decimals")
	}
	r.recordedAt = at.UnixMicro()
	return &r, r.checkLengths()
}

// An empty text would hash as an absent one, and a long one would overflow its length.
func (r *record) checkLengths() error {
	texts := append([]string{r.id, r.kind, r.producedBy}, r.parents...)
	for _, text := range []*string{r.producedAt, r.supersedes} {
		if text != nil {
			texts = append(texts, *text)
		}
	}
	for _, text := range texts {
		if len(text) < 1 || len(text) > 1024 {
			return errors.New("ids, the kind, the producer and the time must have 1 to 1,024 bytes")
		}
	}
	return nil
}

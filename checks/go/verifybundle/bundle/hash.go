package bundle

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"math"
	"strings"

	"golang.org/x/mod/sumdb/tlog"
)

const maxLeaf = 4096

func appendField[T ~string | ~[]byte](to []byte, value T) []byte {
	return append(binary.BigEndian.AppendUint16(to, uint16(len(value))), value...)
}

func orAbsent(text *string) string {
	if text == nil {
		return ""
	}
	return *text
}

func (r *record) statement(origin string) digest {
	// A restored ledger's statements keep its first origin.
	origin, _, _ = strings.Cut(origin, "~")
	b := []byte("whyledger/statement/1\n")
	for _, text := range []string{origin, r.id, r.kind, r.producedBy, orAbsent(r.producedAt)} {
		b = appendField(b, text)
	}
	var confidence []byte
	if r.confidence != nil {
		confidence = binary.BigEndian.AppendUint64(nil, math.Float64bits(*r.confidence))
	}
	b = appendField(b, confidence)
	b = append(b, r.visibility)
	b = appendField(b, orAbsent(r.supersedes))
	b = append(b, r.bodyDigest[:]...)
	for _, parent := range r.parents {
		b = appendField(b, parent)
	}
	return sha256.Sum256(b)
}

func (r *record) leafHash(statement digest, parents []digest) (digest, error) {
	ancestry := sha256.New()
	for _, parent := range parents {
		ancestry.Write(parent[:])
	}
	var control []byte
	if r.control != nil {
		sum := sha256.Sum256([]byte(*r.control))
		control = sum[:]
	}
	leaf := binary.BigEndian.AppendUint64([]byte{1}, uint64(r.seq))
	leaf = binary.BigEndian.AppendUint64(leaf, uint64(r.recordedAt))
	leaf = append(leaf, statement[:]...)
	leaf = ancestry.Sum(leaf)
	leaf = appendField(leaf, control)
	leaf = appendField(leaf, r.extensions)
	if len(leaf) > maxLeaf {
		return digest{}, errors.New("the leaf is longer than 4 KiB")
	}
	return digest(tlog.RecordHash(leaf)), nil
}

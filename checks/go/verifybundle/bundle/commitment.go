package bundle

import (
	"crypto/sha256"
	"encoding/binary"
	"slices"

	"golang.org/x/mod/sumdb/tlog"
)

const attestTag = "contextgraph/attest/1/"

// A frame holds what its commitment covers, and its text.
type frame struct {
	id              string
	content, digest *string
	provenance      []link
}

// A link is one step of a frame's provenance, as it is hashed.
type link []byte

func (f *frame) UnmarshalJSON(text []byte) error {
	return pick(text,
		member{"id", required, &f.id},
		member{"content", ifGiven, &f.content},
		member{"content_digest", ifGiven, &f.digest},
		member{"provenance", ifGiven, &f.provenance},
	)
}

func (l *link) UnmarshalJSON(text []byte) error {
	var kind string
	var others [5]*string
	listed := []member{{"type", required, &kind}}
	for i, name := range []string{"uri", "range", "digest", "method", "by"} {
		listed = append(listed, member{name, ifGiven, &others[i]})
	}
	err := pick(text, listed...)
	*l = appendStr(nil, kind)
	for _, other := range others {
		*l = appendOpt(*l, other)
	}
	return err
}

func appendStr(to []byte, text string) []byte {
	return append(binary.BigEndian.AppendUint32(to, uint32(len(text))), text...)
}

func appendOpt(to []byte, text *string) []byte {
	if text == nil {
		return append(to, 0)
	}
	return appendStr(append(to, 1), *text)
}

func (f *frame) commitment(declaredName string) digest {
	head := sha256.Sum256([]byte(attestTag + "genesis"))
	for _, link := range f.provenance {
		head = sha256.Sum256(slices.Concat([]byte(attestTag+"link"), head[:], link))
	}
	b := appendStr(appendStr([]byte(attestTag+"frame"), declaredName), f.id)
	return sha256.Sum256(append(appendOpt(b, f.digest), head[:]...))
}

// evidence is a frame's details.
type evidence struct {
	provider, declaredName string
	own, ofResult          *attestation
	proof                  *inclusionProof
}

type attestation struct {
	signed           digest
	keyID, algorithm string
	signature        hexBytes
}

type inclusionProof struct {
	index, count int64
	path         []byte
}

func (e *evidence) UnmarshalJSON(text []byte) error {
	return pick(text,
		member{"provider", required, &e.provider},
		member{"declaredName", ifGiven, &e.declaredName},
		member{"attestation", ifGiven, &e.own},
		member{"resultAttestation", ifGiven, &e.ofResult},
		member{"inclusionProof", ifGiven, &e.proof},
	)
}

func (p *inclusionProof) UnmarshalJSON(text []byte) error {
	return pick(text,
		member{"leafIndex", required, &p.index},
		member{"leafCount", required, &p.count},
		member{"path", required, &p.path},
	)
}

func (a *attestation) UnmarshalJSON(text []byte) error {
	return pick(text,
		member{"signed_commitment", required, &a.signed},
		member{"key_id", required, &a.keyID},
		member{"algorithm", required, &a.algorithm},
		member{"signature", required, &a.signature},
	)
}

func (p *inclusionProof) leads(from, to digest) bool {
	var path tlog.RecordProof
	for hash := range slices.Chunk(p.path, tlog.HashSize) {
		if len(hash) != tlog.HashSize {
			return false
		}
		path = append(path, tlog.Hash(hash))
	}
	return tlog.CheckRecord(path, p.count, tlog.Hash(to), p.index, tlog.RecordHash(from[:])) == nil
}

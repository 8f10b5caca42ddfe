// Package bundle follows the eight steps of "Verifying a bundle" in docs/format.md.
// It judges no witnesses, so it takes nothing from the first line's "witnessed".
package bundle

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"golang.org/x/mod/sumdb/note"
)

// A Summary describes a bundle that holds.
type Summary struct {
	Scope                           string
	Size                            int64 // of the checkpoint
	Records, Signed, Erased, Hidden int
	Frames                          int // whose provider's signature held
}

// A Fault is the reason why a bundle is refused.
type Fault struct {
	Line  int // counted from 1, blank lines included
	Cause error
}

func (f *Fault) Error() string { return fmt.Sprintf("line %d: %v", f.Line, f.Cause) }

// Verify checks a bundle against a verifier key. The error is a *Fault if the
// bundle is to blame, and not the key's spelling or the reader.
func Verify(input io.Reader, vkey string) (Summary, error) {
	key, err := note.NewVerifier(vkey)
	if err != nil {
		return Summary{}, fmt.Errorf("the key: %w", err)
	}
	v := verifier{key: key, lineage: newLineage(), erasures: newErasures(), producers: newProducers(), frames: newFrames()}
	reader := bufio.NewReader(input)
	for number := 1; ; number++ {
		line, err := reader.ReadBytes('\n')
		if err != nil && err != io.EOF {
			return Summary{}, err
		}
		if number == 1 {
			line = bytes.TrimPrefix(line, []byte("\uFEFF"))
		}
		if line = bytes.Trim(line, " \t\r\n"); len(line) > 0 {
			v.line = number
			if cause := v.addLine(line); cause != nil {
				return Summary{}, &Fault{number, cause}
			}
		}
		if err == io.EOF {
			break
		}
	}
	if fault := v.finish(); fault != nil {
		return Summary{}, fault
	}
	return v.summary, nil
}

type verifier struct {
	key       note.Verifier
	line      int
	header    *header
	tree      tree
	lineage   *lineage
	erasures  *erasures
	producers *producers
	frames    *frames
	summary   Summary
}

func (v *verifier) addLine(line []byte) error {
	members, err := parseLine(line)
	switch {
	case err != nil:
		return err
	case v.header == nil:
		v.header, err = parseHeader(members, v.key)
		return err
	case members["skip"] != nil:
		return v.addSkip(members)
	default:
		return v.addRecord(members)
	}
}

func (v *verifier) addSkip(members object) error {
	if v.header.scope == "ledger" {
		return errors.New("a bundle of scope ledger has no skips")
	}
	s, err := parseSkip(members)
	if err != nil {
		return err
	}
	return s.addTo(&v.tree)
}

func (v *verifier) addRecord(members object) error {
	r, err := parseRecord(members)
	if err != nil {
		return err
	}
	if r.seq != v.tree.size {
		return fmt.Errorf("the record has seq %d, but the tree has size %d", r.seq, v.tree.size)
	}
	parents, err := v.lineage.parentHashes(r)
	if err != nil {
		return err
	}
	statement := r.statement(v.key.Name())
	hash, err := r.leafHash(statement, parents)
	if err != nil {
		return err
	}
	if hash != r.hash {
		return errors.New("the record does not match its hash")
	}
	c, err := parseControl(r.control)
	if err != nil {
		return err
	}
	if err := v.lineage.add(r, c, v.line); err != nil {
		return err
	}
	if err := v.producers.add(r, c, statement); err != nil {
		return err
	}
	if err := v.frames.add(r, c); err != nil {
		return err
	}
	v.erasures.add(r, c, v.line)
	v.tree.add(1, hash)
	v.summary.count(r, c)
	return nil
}

func (v *verifier) finish() *Fault {
	h := v.header
	switch {
	case h == nil:
		return &Fault{1, errors.New("the bundle is empty")}
	case v.tree.size != h.tree.N:
		return &Fault{v.line, fmt.Errorf("the bundle ends at size %d, but the checkpoint has %d", v.tree.size, h.tree.N)}
	case v.tree.root() != h.tree.Hash:
		return &Fault{v.line, errors.New("the tree's root is not the checkpoint's")}
	}
	v.summary.Scope, v.summary.Size, v.summary.Frames = h.scope, h.tree.N, v.frames.attested
	if fault := v.erasures.check(); fault != nil {
		return fault
	}
	if h.scope == "why" {
		return v.lineage.checkComplete(*h.root, v.line)
	}
	return nil
}

func (s *Summary) count(r *record, c *control) {
	s.Records++
	if c.Signed != nil {
		s.Signed++
	}
	if r.erased {
		s.Erased++
	}
	if r.hidden {
		s.Hidden++
	}
}

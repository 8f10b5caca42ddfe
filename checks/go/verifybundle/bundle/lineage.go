package bundle

import (
	"errors"
	"fmt"
)

// lineage resolves parents (step 3) and tracks which records are complete (step 6).
type lineage struct {
	byID     map[string]ancestor
	complete map[int64]bool
	links    []mention // of their parents
}

type ancestor struct {
	seq  int64
	hash digest
	line int
}

// A mention is a record's seq, and the line to blame if a later check of it fails.
type mention struct {
	seq  int64
	line int
}

func newLineage() *lineage {
	return &lineage{byID: map[string]ancestor{}, complete: map[int64]bool{}}
}

func (l *lineage) parentHashes(r *record) ([]digest, error) {
	stated := r.parentHashes != nil
	if stated && len(r.parentHashes) != len(r.parents) {
		return nil, errors.New("parentHashes must have one hash for each parent")
	}
	hashes := make([]digest, len(r.parents))
	for i, id := range r.parents {
		switch parent, found := l.byID[id]; {
		case found && stated && parent.hash != r.parentHashes[i]:
			return nil, fmt.Errorf("parentHashes disagrees with the record %q", id)
		case found:
			hashes[i] = parent.hash
		case stated:
			hashes[i] = r.parentHashes[i]
		default:
			return nil, fmt.Errorf("the parent %q is neither in the bundle nor in parentHashes", id)
		}
	}
	return hashes, nil
}

func (l *lineage) add(r *record, c *control, line int) error {
	if other, found := l.byID[r.id]; found {
		return fmt.Errorf("line %d has the id %q too", other.line, r.id)
	}
	complete := true
	for _, id := range r.parents {
		parent, found := l.byID[id]
		complete = complete && found && l.complete[parent.seq]
	}
	l.byID[r.id] = ancestor{r.seq, r.hash, line}
	l.complete[r.seq] = complete
	if c.Action == "ledger.link" {
		if c.Parent == nil {
			return errors.New("the link names no parent")
		}
		l.links = append(l.links, mention{*c.Parent, line})
	}
	return nil
}

func (l *lineage) checkComplete(rootID string, lastLine int) *Fault {
	root, found := l.byID[rootID]
	if !found {
		return &Fault{lastLine, fmt.Errorf("the bundle ends without its root %q", rootID)}
	}
	if !l.complete[root.seq] {
		return &Fault{root.line, fmt.Errorf("an ancestor of the root %q is left out", rootID)}
	}
	for _, link := range l.links {
		if !l.complete[link.seq] {
			return &Fault{link.line, fmt.Errorf("the link's parent %d, or an ancestor of it, is left out", link.seq)}
		}
	}
	return nil
}

package bundle

import (
	"crypto/sha256"

	"golang.org/x/mod/sumdb/tlog"
)

// A tree keeps only the roots of its perfect subtrees, largest first.
type tree struct {
	size  int64
	peaks []tlog.Hash
}

// add appends a perfect subtree, whose width must divide the tree's size.
func (t *tree) add(width int64, root digest) {
	hash := tlog.Hash(root)
	for bit := width; t.size&bit != 0; bit <<= 1 {
		last := len(t.peaks) - 1
		hash, t.peaks = tlog.NodeHash(t.peaks[last], hash), t.peaks[:last]
	}
	t.peaks = append(t.peaks, hash)
	t.size += width
}

func (t *tree) root() tlog.Hash {
	if t.size == 0 {
		return sha256.Sum256(nil)
	}
	hash := t.peaks[len(t.peaks)-1]
	for i := len(t.peaks) - 2; i >= 0; i-- {
		hash = tlog.NodeHash(t.peaks[i], hash)
	}
	return hash
}

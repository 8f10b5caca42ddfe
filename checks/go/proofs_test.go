package checks

import (
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/mod/sumdb/tlog"
)

func parseHash(t *testing.T, text string) tlog.Hash {
	t.Helper()
	digits, found := strings.CutPrefix(text, "sha256:")
	raw, err := hex.DecodeString(digits)
	if !found || err != nil || len(raw) != tlog.HashSize {
		t.Fatalf("%q is not a hash", text)
	}
	return tlog.Hash(raw)
}

func TestInclusionProofs(t *testing.T) {
	l := hiring(t)
	// Large enough that proofs draw on index files as well as the newest records.
	l.growTo(5000)
	for _, id := range []string{"cv", "report", "fill-255", "fill-256", "fill-4095", "fill-4096", "fill-4999"} {
		record := decode[struct {
			Seq  int64
			Hash string
		}](t, l.run("--json", "show", id))
		head, checkpoint, _ := strings.Cut(l.run("prove", id), "\n\n")
		rows := strings.Split(head, "\n")
		equal(t, "format", rows[0], "c2sp.org/tlog-proof@v1")
		equal(t, "index", rows[1], "index "+strconv.FormatInt(record.Seq, 10))
		var proof tlog.RecordProof
		for _, row := range rows[2:] {
			hash, err := tlog.ParseHash(row)
			check(t, err)
			proof = append(proof, hash)
		}
		tree, leaf := l.open(checkpoint), parseHash(t, record.Hash)
		if err := tlog.CheckRecord(proof, tree.N, tree.Hash, record.Seq, leaf); err != nil {
			t.Errorf("%s: %v", id, err)
		}
		leaf[0] ^= 1
		if tlog.CheckRecord(proof, tree.N, tree.Hash, record.Seq, leaf) == nil {
			t.Errorf("%s: the proof holds for another hash too", id)
		}
	}
}

func TestConsistencyProofs(t *testing.T) {
	l := newLedger(t)
	s := l.serve(l.token("--role", "auditor"))
	trees := []tlog.Tree{l.tree()}
	for _, size := range []int64{3, 4, 7, 255, 256, 257, 4096, 5000} {
		l.growTo(size)
		trees = append(trees, l.tree())
	}
	for i, older := range trees {
		for _, newer := range trees[i:] {
			path := fmt.Sprintf("/v1/consistency?old=%d&new=%d", older.N, newer.N)
			var proof tlog.TreeProof
			for _, hash := range decode[struct{ Proof []string }](t, s.get(path)).Proof {
				proof = append(proof, parseHash(t, hash))
			}
			if err := tlog.CheckTree(proof, newer.N, newer.Hash, older.N, older.Hash); err != nil {
				t.Errorf("%s: %v", path, err)
			}
			fork := older.Hash
			fork[0] ^= 1
			if tlog.CheckTree(proof, newer.N, newer.Hash, older.N, fork) == nil {
				t.Errorf("%s: the proof holds for a fork too", path)
			}
		}
	}
}

package checks

import (
	"context"
	"fmt"
	"net/url"
	"sync/atomic"
	"testing"

	"github.com/transparency-dev/tessera/api"
	"github.com/transparency-dev/tessera/client"
	"github.com/transparency-dev/tessera/fsck"
	"golang.org/x/mod/sumdb/tlog"
)

// A meddler alters one byte of one tile on its way.
type meddler struct {
	fsck.Fetcher
	target  string // LEVEL/INDEX or entries/INDEX
	altered atomic.Bool
}

func (m *meddler) ReadTile(ctx context.Context, level, index uint64, width uint8) ([]byte, error) {
	tile, err := m.Fetcher.ReadTile(ctx, level, index, width)
	m.alter(fmt.Sprintf("%d/%d", level, index), tile)
	return tile, err
}

func (m *meddler) ReadEntryBundle(ctx context.Context, index uint64, width uint8) ([]byte, error) {
	tile, err := m.Fetcher.ReadEntryBundle(ctx, index, width)
	if len(tile) > 0 {
		// Stop short of the last leaf's two empty fields, so that a hash changes and not a length.
		m.alter(fmt.Sprintf("entries/%d", index), tile[:len(tile)-4])
	}
	return tile, err
}

func (m *meddler) alter(name string, tile []byte) {
	if name == m.target && len(tile) > 0 {
		tile[len(tile)-1] ^= 1
		m.altered.Store(true)
	}
}

func hashEntries(tile []byte) ([][]byte, error) {
	var parsed api.EntryBundle
	if err := parsed.UnmarshalText(tile); err != nil {
		return nil, err
	}
	var hashes [][]byte
	for _, entry := range parsed.Entries {
		hash := tlog.RecordHash(entry)
		hashes = append(hashes, hash[:])
	}
	return hashes, nil
}

func TestTesseraAuditsTiles(t *testing.T) {
	l := newLedger(t)
	s := l.serve(l.token("--role", "auditor"))
	root, err := url.Parse(s.url + "/v1/log/")
	check(t, err)
	fetcher, err := client.NewHTTPFetcher(root, httpClient)
	check(t, err)
	fetcher.SetAuthorizationHeader("Bearer " + s.token)
	key := l.verifier()
	audit := func(f fsck.Fetcher) error {
		// A worker quits at a bad tile, and fsck hangs once none is left. One
		// altered entry spoils a tile at each of up to three levels.
		return fsck.New(key.Name(), key, f, hashEntries, fsck.Opts{N: 4}).Check(t.Context())
	}

	for _, c := range []struct {
		size    int64
		targets []string
	}{
		{255, []string{"0/0", "entries/0"}},
		{256, []string{"0/0", "1/0"}},
		{600, []string{"0/0", "0/1", "0/2", "1/0", "entries/0", "entries/1", "entries/2"}},
		{65536 + 300, []string{"0/257", "1/0", "1/1", "2/0"}},
	} {
		l.growTo(c.size)
		eventually(t, "the served checkpoint", func() bool { return l.open(s.get("/v1/log/checkpoint")).N == c.size })
		if err := audit(fetcher); err != nil {
			t.Fatalf("size %d: %v", c.size, err)
		}
		for _, target := range c.targets {
			m := &meddler{Fetcher: fetcher, target: target}
			if err := audit(m); err == nil || !m.altered.Load() {
				t.Errorf("size %d, tile %s: altered is %v, and the audit gave %v", c.size, target, m.altered.Load(), err)
			}
		}
	}
}

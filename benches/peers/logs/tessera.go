package main

import (
	"bytes"
	"math/rand"
	"runtime/debug"
	"time"

	"github.com/transparency-dev/merkle/proof"
	"github.com/transparency-dev/merkle/rfc6962"
	"github.com/transparency-dev/tessera"
	"github.com/transparency-dev/tessera/api"
	"github.com/transparency-dev/tessera/client"
	"github.com/transparency-dev/tessera/fsck"
	"github.com/transparency-dev/tessera/storage/posix"
	"golang.org/x/mod/sumdb/note"
)

const (
	origin    = "whyledger.example/benchmark"
	tileWidth = 256
)

// keys gives every process the same pair.
func keys() (note.Signer, note.Verifier) {
	secret, public, err := note.GenerateKey(bytes.NewReader(make([]byte, 32)), origin)
	check(err)
	return must(note.NewSigner(secret)), must(note.NewVerifier(public))
}

func tesseraHead(j job) (size uint64, root []byte) {
	_, verifier := keys()
	checkpoint, _, _, err := client.FetchCheckpoint(j, client.FileFetcher{Root: j.folder}.ReadCheckpoint, verifier, origin)
	check(err)
	return checkpoint.Size, checkpoint.Hash
}

// tesseraAppend answers with the tree's root. The wait for its last checkpoint is not timed.
func tesseraAppend(j job) (float64, []byte) {
	debug.SetGCPercent(400)
	batch, outstanding := 1, 1
	if j.number > 1 {
		// Whole tiles spare it rewriting partial ones.
		batch = min(len(j.lines), (j.number+tileWidth-1)/tileWidth*tileWidth)
		outstanding = 2 * batch
	}
	signer, _ := keys()
	options := tessera.NewAppendOptions().WithCheckpointSigner(signer).WithCheckpointInterval(time.Second).
		WithBatching(uint(batch), 20*time.Millisecond).WithGarbageCollectionInterval(0)
	appender, shutDown, _, err := tessera.NewAppender(j, must(posix.New(j, posix.Config{Path: j.folder})), options)
	check(err)
	futures := make([]tessera.IndexFuture, len(j.lines))
	seconds := timed(len(j.lines), func() {
		for at, line := range j.lines {
			if at >= outstanding {
				must(futures[at-outstanding]())
				futures[at-outstanding] = nil
			}
			futures[at] = appender.Add(j, tessera.NewEntry(line))
		}
		for _, future := range futures[max(0, len(futures)-outstanding):] {
			must(future())
		}
	})
	check(shutDown(j))
	_, root := tesseraHead(j)
	return seconds, root
}

// tesseraProve keeps one builder, and so its cache of tiles, which a first pass has filled.
func tesseraProve(j job) (float64, []byte) {
	size, root := tesseraHead(j)
	builder := must(client.NewProofBuilder(j, size, client.FileFetcher{Root: j.folder}.ReadTile))
	for range j.number {
		index := rand.Uint64() % size
		path := must(builder.InclusionProof(j, index))
		check(proof.VerifyInclusion(rfc6962.DefaultHasher, index, size, rfc6962.DefaultHasher.HashLeaf(j.lines[index]), path, root))
	}
	return timed(j.number, func() {
		for range j.number {
			must(builder.InclusionProof(j, rand.Uint64()%size))
		}
	}), root
}

func hashEntries(tile []byte) ([][]byte, error) {
	var bundle api.EntryBundle
	err := bundle.UnmarshalText(tile)
	for at, entry := range bundle.Entries {
		bundle.Entries[at] = rfc6962.DefaultHasher.HashLeaf(entry)
	}
	return bundle.Entries, err
}

func tesseraFsck(j job) (float64, []byte) {
	// It runs faster when it reuses memory sooner.
	debug.SetGCPercent(25)
	size, root := tesseraHead(j)
	_, verifier := keys()
	audit := fsck.New(origin, verifier, client.FileFetcher{Root: j.folder}, hashEntries, fsck.Opts{N: 4})
	return timed(int(size), func() { check(audit.Check(j)) }), root
}

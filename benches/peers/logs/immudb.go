package main

import (
	"bytes"
	"crypto/sha256"
	"io"
	"runtime/debug"
	"slices"
	"sync"

	"github.com/codenotary/immudb/embedded/logger"
	"github.com/codenotary/immudb/embedded/store"
)

// readBackStep picks the records whose stored bytes make up the answer.
const readBackStep = 997

// id relies on each line's starting with it.
func id(line []byte) []byte {
	id, _, _ := bytes.Cut(line[len(`{"id":"`):], []byte(`"`))
	return id
}

// immudbAppend commits a transaction for each batch. Batches wait for the index only once, at
// the end, and those of its writers may share a sync.
func immudbAppend(j job) (float64, []byte) {
	debug.SetGCPercent(400)
	writers := min(j.number, 2)
	// A bulk size above the default of 1 left keys out of the index.
	index := store.DefaultIndexOptions().WithCacheSize(1 << 30).WithMaxBufferedDataSize(1000 << 20).
		WithFlushThld(2_000_000).WithSyncThld(100_000_000)
	options := store.DefaultOptions().WithSynced(true).WithSyncFrequency(0).
		WithMaxTxEntries(j.number).WithMaxValueLen(2 << 20).WithMaxKeyLen(64).WithMaxConcurrency(writers + 1).
		WithEmbeddedValues(true).WithPreallocFiles(j.number == 1).
		WithIndexOptions(index).WithLogger(logger.NewSimpleLogger("", io.Discard))
	database := must(store.Open(j.folder, options))
	seconds := timed(len(j.lines), func() {
		var group sync.WaitGroup
		batches := make(chan [][]byte)
		for range writers {
			group.Go(func() {
				for batch := range batches {
					transaction := must(database.NewWriteOnlyTx(j))
					for _, line := range batch {
						check(transaction.Set(id(line), nil, line))
					}
					must(transaction.AsyncCommit(j))
				}
			})
		}
		for batch := range slices.Chunk(j.lines, j.number) {
			batches <- batch
		}
		close(batches)
		group.Wait()
		check(database.WaitForIndexingUpto(j, database.LastCommittedTxID()))
	})
	hash := sha256.New()
	for at := 0; at < len(j.lines); at += readBackStep {
		hash.Write(must(must(database.Get(j, id(j.lines[at]))).Resolve()))
	}
	check(database.Close())
	return seconds, hash.Sum(nil)
}

// Command peers times Tessera's POSIX log and immudb's embedded store for the benchmark.
//
// Usage: peers TASK FOLDER WORKLOAD NUMBER. It prints the seconds for each operation, and an
// answer for the benchmark to compare with its own.
package main

import (
	"bytes"
	"context"
	"fmt"
	"log"
	"os"
	"strconv"
	"time"
)

// A job is what a task works on. Its lines are split off the clock.
type job struct {
	context.Context
	folder string
	lines  [][]byte
	// Records to a sync, or proofs to build.
	number int
}

var tasks = map[string]func(job) (seconds float64, answer []byte){
	"tessera-append": tesseraAppend,
	"tessera-prove":  tesseraProve,
	"tessera-fsck":   tesseraFsck,
	"immudb-append":  immudbAppend,
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func timed(count int, work func()) float64 {
	start := time.Now()
	work()
	return time.Since(start).Seconds() / float64(count)
}

func main() {
	if len(os.Args) != 5 || tasks[os.Args[1]] == nil {
		log.Fatal("usage: peers TASK FOLDER WORKLOAD NUMBER")
	}
	lines := bytes.Split(bytes.TrimSuffix(must(os.ReadFile(os.Args[3])), []byte("\n")), []byte("\n"))
	seconds, answer := tasks[os.Args[1]](job{context.Background(), os.Args[2], lines, must(strconv.Atoi(os.Args[4]))})
	fmt.Printf("%g %x\n", seconds, answer)
}

package checks

import (
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	cosignature "github.com/transparency-dev/formats/note"
	"golang.org/x/mod/sumdb/note"
)

// witnessed is a served ledger whose witness has cosigned all of it.
type witnessed struct {
	*ledger
	witness *witness
	server  *server
}

func newWitnessed(t *testing.T) *witnessed {
	t.Helper()
	l := hiring(t)
	w := &witnessed{ledger: l, witness: newWitness(l)}
	w.startServer(l.token("--role", "admin"))
	w.awaitCosignature()
	return w
}

func (w *witnessed) startServer(token string) {
	w.t.Helper()
	w.server = w.serve(token, "--witness", w.witness.key+"@http://"+w.witness.address)
}

// awaitCosignature waits until the served checkpoint covers the whole ledger and is cosigned.
func (w *witnessed) awaitCosignature() {
	w.t.Helper()
	verifier, err := cosignature.NewVerifierForCosignatureV1(w.witness.key)
	check(w.t, err)
	size := w.tree().N
	eventually(w.t, fmt.Sprint("a cosignature at size ", size), func() bool {
		checkpoint := w.server.get("/v1/log/checkpoint")
		_, err := note.Open([]byte(checkpoint), note.VerifierList(verifier))
		if errors.As(err, new(*note.UnverifiedNoteError)) {
			return false
		}
		check(w.t, err)
		return w.open(checkpoint).N >= size
	})
}

// verify runs whyledger verify on a bundle, or on the ledger if that is empty.
// A refusal must blame the witnessing.
func (w *witnessed) verify(bundle, witnessKey string, wantCode int) {
	w.t.Helper()
	args := []string{"--json", "verify", "--witness", witnessKey}
	if bundle != "" {
		args = append(args, "--key", w.key(), "-")
	}
	cmd := w.command(args...)
	cmd.Stdin = strings.NewReader(bundle)
	code, printed := exit(w.t, cmd)
	if code != wantCode {
		w.t.Fatalf("verify: exit %d, want %d\n%s\n%s", code, wantCode, printed, bundle)
	}
	if faults := decode[struct{ Faults []map[string]any }](w.t, printed).Faults; code != 0 && !strings.Contains(fmt.Sprint(faults), "witness") {
		w.t.Fatalf("verify failed for another reason: %s", printed)
	}
}

// appendPromptly allows far more than appends need, and less than waiting on a witness would take.
func (w *witnessed) appendPromptly(prefix string) {
	w.t.Helper()
	began := time.Now()
	for i := range 20 {
		w.server.append(evidence(fmt.Sprint(prefix, i)))
		if took := time.Since(began); took > 15*time.Second {
			w.t.Fatalf("%d appends took %v", i+1, took)
		}
	}
}

func TestWitnessCosigns(t *testing.T) {
	t.Parallel()
	w := newWitnessed(t)
	w.server.append(recordJSON("decision", "agent:writer", "", "report"))
	w.awaitCosignature()

	_, plain, err := note.GenerateKey(rand.Reader, "example.org/witness")
	check(t, err)
	stranger, err := cosignature.VKeyToCosignatureV1(plain)
	check(t, err)
	w.verify("", w.witness.key, 0)
	w.verify("", stranger, 1)
	for _, filter := range [][]string{nil, {"--why", "decision"}} {
		bundle := w.export(filter...)
		w.verify(bundle, w.witness.key, 0)
		w.verify(bundle, stranger, 1)
		accept(t, bundle, w.key(), "example.org/witness")
	}

	w.witness.stop()
	w.server.append(recordJSON("unseen", "agent:writer", "", "decision"))
	for _, filter := range [][]string{nil, {"--why", "unseen"}} {
		bundle := w.export(filter...)
		w.verify(bundle, w.witness.key, 1)
		accept(t, bundle, w.key(), `"witnessed"`)
	}
	// An older chain is still covered by the earlier cosignature.
	w.verify(w.export("--why", "decision"), w.witness.key, 0)
}

func TestCosigningCatchesUp(t *testing.T) {
	t.Parallel()
	w := newWitnessed(t)

	w.witness.stop()
	w.appendPromptly("stopped-")
	w.witness.start()
	w.awaitCosignature()

	// A closed port answers at once, so only a silent witness shows that appends do not wait.
	check(t, w.witness.cmd.Process.Signal(syscall.SIGSTOP))
	w.appendPromptly("frozen-")
	check(t, w.witness.cmd.Process.Signal(syscall.SIGCONT))
	w.awaitCosignature()

	w.server.stop()
	w.append(evidence("offline"))
	w.startServer(w.server.token)
	w.awaitCosignature()
	w.server.append(evidence("restarted"))
	w.awaitCosignature()
	w.verify("", w.witness.key, 0)
	w.verify(w.export(), w.witness.key, 0)
}

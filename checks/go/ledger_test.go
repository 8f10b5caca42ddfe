package checks

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"

	"whyledger.example/checks/verifybundle/bundle"
)

// A ledger drives the binary over a temporary data folder.
type ledger struct {
	t           *testing.T
	binary, dir string
}

func newLedger(t *testing.T) *ledger {
	t.Helper()
	binary := os.Getenv("WHYLEDGER_BIN")
	if binary == "" {
		t.Fatal("set WHYLEDGER_BIN to the absolute path of a built whyledger binary")
	}
	return &ledger{t, binary, t.TempDir()}
}

func (l *ledger) command(args ...string) *exec.Cmd {
	cmd := exec.Command(l.binary, append([]string{"--data", filepath.Join(l.dir, "data")}, args...)...)
	// The caller's own settings could point at a real key or witness.
	cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "WHYLEDGER_") })
	return cmd
}

// pipe runs a command that must succeed, and returns its standard output.
func (l *ledger) pipe(input string, args ...string) string {
	l.t.Helper()
	cmd := l.command(args...)
	cmd.Stdin = strings.NewReader(input)
	return output(l.t, cmd)
}

func (l *ledger) run(args ...string) string {
	l.t.Helper()
	return l.pipe("", args...)
}

func (l *ledger) append(records ...string) {
	l.t.Helper()
	l.pipe(strings.Join(records, "\n"), "append", "-")
}

func (l *ledger) export(args ...string) string {
	l.t.Helper()
	return l.run(append([]string{"export", "-o", "-"}, args...)...)
}

func (l *ledger) key() string {
	l.t.Helper()
	return strings.TrimSpace(l.run("key"))
}

func (l *ledger) verifier() note.Verifier {
	l.t.Helper()
	verifier, err := note.NewVerifier(l.key())
	check(l.t, err)
	return verifier
}

func (l *ledger) open(checkpoint string) tlog.Tree {
	l.t.Helper()
	tree, err := bundle.OpenCheckpoint([]byte(checkpoint), l.verifier())
	check(l.t, err)
	return tree
}

func (l *ledger) tree() tlog.Tree {
	l.t.Helper()
	return l.open(l.run("checkpoint"))
}

func (l *ledger) token(args ...string) string {
	l.t.Helper()
	return decode[struct{ Token string }](l.t, l.run(append([]string{"--json", "token", "create"}, args...)...)).Token
}

// growTo appends evidence, which brings no gap records, until the ledger has that size.
func (l *ledger) growTo(size int64) {
	l.t.Helper()
	var records []string
	for seq := l.tree().N; seq < size; seq++ {
		records = append(records, evidence(fmt.Sprint("fill-", seq)))
	}
	l.append(records...)
	if got := l.tree().N; got != size {
		l.t.Fatalf("the ledger has %d records, want %d", got, size)
	}
}

// recordJSON is an input record. Any extra members must end with a comma.
func recordJSON(id, producer, extra string, parents ...string) string {
	derivedFrom, _ := json.Marshal(append([]string{}, parents...))
	return fmt.Sprintf(`{"id":%q,%s"value":{"n":1},"confidence":0.75,"provenance":{"producedBy":%q,`+
		`"producedAt":"2026-03-01T12:00:00Z","rationale":"For a test","derivedFrom":%s}}`, id, extra, producer, derivedFrom)
}

func evidence(id string) string { return recordJSON(id, "adapter:ats", `"kind":"evidence",`) }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func decode[T any](t *testing.T, text string) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v in %s", err, text)
	}
	return value
}

func output(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v: %v\n%s%s", cmd, err, stdout, &stderr)
	}
	return string(stdout)
}

// exit runs a command that may fail, and returns its code and all that it printed.
func exit(t *testing.T, cmd *exec.Cmd) (int, string) {
	t.Helper()
	printed, err := cmd.CombinedOutput()
	if !errors.As(err, new(*exec.ExitError)) {
		check(t, err)
	}
	return cmd.ProcessState.ExitCode(), string(printed)
}

package checks

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestVerifybundleCommand(t *testing.T) {
	l := hiring(t)
	program := filepath.Join(l.dir, "verifybundle")
	output(t, exec.Command("go", "build", "-o", program, "./verifybundle"))
	good := l.export()
	for _, c := range []struct {
		text, key string
		code      int
		prints    string
	}{
		{good, l.key(), 0, "ok: scope ledger"},
		{strings.Replace(good, `"id":"cv"`, `"id":"cw"`, 1), l.key(), 1, "line 3: the record does not match its hash"},
		{good, "nonsense", 2, "the key"},
	} {
		file := filepath.Join(l.dir, "ledger.bundle")
		check(t, os.WriteFile(file, []byte(c.text), 0o600))
		code, printed := exit(t, exec.Command(program, "-key", c.key, file))
		if code != c.code || !strings.Contains(printed, c.prints) {
			t.Errorf("got exit %d with %q, want %d with %q", code, printed, c.code, c.prints)
		}
	}
}

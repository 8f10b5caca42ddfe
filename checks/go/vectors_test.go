package checks

import (
	"cmp"
	"errors"
	"os/exec"
	"path"
	"strings"
	"testing"
)

func TestBundleVectors(t *testing.T) {
	for file, vectors := range decode[map[string][]vector](t, vectorFile(t, "bundles.json")) {
		for _, v := range vectors {
			t.Run(v.Name, func(t *testing.T) {
				text, line := v.apply(t, vectorFile(t, file))
				key := vectorKey(t, cmp.Or(v.Key, path.Join(path.Dir(file), "key")))
				t.Run("binary", func(t *testing.T) { v.holdBinary(t, text, key, line) })
				// The Go verifier takes no earlier checkpoint and judges no witness.
				if v.Checkpoint == "" && v.Witness == "" {
					t.Run("Go", func(t *testing.T) { v.holdGo(t, text, key, line) })
				}
			})
		}
	}
}

func (v vector) holdGo(t *testing.T, text, key string, line int) {
	if v.Refused == "" {
		s := accept(t, text, key)
		v.checkCounts(t, map[string]int{"signed": s.Signed, "erased": s.Erased, "hidden": s.Hidden, "frames": s.Frames})
	} else if fault := refuse(t, text, key, v.Says); line > 0 {
		equal(t, "line", fault.Line, line)
	}
}

func (v vector) holdBinary(t *testing.T, text, key string, line int) {
	cmd := newLedger(t).command("--json", "verify", "-", "--key", key)
	if v.Checkpoint != "" {
		cmd.Args = append(cmd.Args, "--checkpoint", vectorPath(v.Checkpoint))
	}
	if v.Witness != "" {
		cmd.Args = append(cmd.Args, "--witness", vectorKey(t, v.Witness))
	}
	cmd.Stdin = strings.NewReader(text)
	printed, err := cmd.Output()
	if !errors.As(err, new(*exec.ExitError)) {
		check(t, err)
	}
	report := decode[struct {
		Ok        bool
		Signed    int
		Withheld  []struct{ Erased bool }
		Providers []struct{ Frames int }
		Faults    []struct {
			Code string
			Line int
		}
	}](t, string(printed))
	if report.Ok != (v.Refused == "") || report.Ok != (err == nil) {
		t.Fatalf("want the fault %q, got %v with %s", v.Refused, err, printed)
	}
	if !report.Ok {
		equal(t, "code", report.Faults[0].Code, v.Refused)
		equal(t, "line", report.Faults[0].Line, cmp.Or(line, report.Faults[0].Line))
		return
	}
	counts := map[string]int{"signed": report.Signed, "hidden": len(report.Withheld)}
	for _, body := range report.Withheld {
		if body.Erased {
			counts["erased"]++
			counts["hidden"]--
		}
	}
	for _, provider := range report.Providers {
		counts["frames"] += provider.Frames
	}
	v.checkCounts(t, counts)
}

func (v vector) checkCounts(t *testing.T, counts map[string]int) {
	t.Helper()
	for what, want := range v.Holds {
		equal(t, what, counts[what], want)
	}
}

// The binary signs each batch as the vector does. The honest bundle holds that
// very signature, so verifying it holds Go to the same statements and root.
func TestSignatureVectors(t *testing.T) {
	key := vectorKey(t, "honest/key")
	type signatureLine struct{ Signature struct{ Value string } }
	for _, producer := range []string{"honest/agent", "honest/tool"} {
		want := split(vectorFile(t, producer+".signed"))
		got := split(newLedger(t).pipe(want[1:].String(), "sign", "-", "--key", key, "--secret", vectorPath(producer+".secret")))
		equal(t, "signature", got[0], want[0])
		accept(t, vectorFile(t, "honest/ledger.bundle"), key, decode[signatureLine](t, want[0]).Signature.Value)
	}
}

package checks

import (
	"fmt"
	"strings"
	"testing"

	"whyledger.example/checks/verifybundle/bundle"
)

// accept verifies a bundle. It must hold each given text, which shows that the
// case exercises what it is meant to.
func accept(t *testing.T, text, key string, holds ...string) bundle.Summary {
	t.Helper()
	summary, err := bundle.Verify(strings.NewReader(text), key)
	if err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	for _, want := range holds {
		if !strings.Contains(text, want) {
			t.Fatalf("the bundle lacks %s\n%s", want, text)
		}
	}
	return summary
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func TestAcceptsEachScope(t *testing.T) {
	l := hiring(t)
	whole := accept(t, l.export(), l.key(), `"scope":"ledger"`, `"supersedes":"draft"`)
	equal(t, "records", int64(whole.Records), l.tree().N)
	accept(t, l.export("--why", "report"), l.key(), `"scope":"why"`, `"skip"`, `"id":"cv"`)
	accept(t, l.export("--subject", "candidate:2"), l.key(), `"scope":"selection"`, `"id":"score"`)
	accept(t, l.export("--kind", "report"), l.key(), `"scope":"selection"`, `"parentHashes"`)
}

func TestAcceptsLongSkips(t *testing.T) {
	l := hiring(t)
	l.growTo(700)
	for _, seq := range []int{255, 256, 511, 699} {
		accept(t, l.export("--why", fmt.Sprint("fill-", seq)), l.key(), `"skip"`)
	}
}

func TestAcceptsErased(t *testing.T) {
	l := hiring(t)
	l.erase("score")
	for _, filter := range [][]string{nil, {"--why", "report"}} {
		equal(t, "erased", accept(t, l.export(filter...), l.key()).Erased, 1)
	}
}

func TestAcceptsHidden(t *testing.T) {
	l := hiring(t)
	l.append(recordJSON("private", "agent:scorer", `"visibility":"restricted",`, "cv"))
	s := l.serve(l.token("--role", "auditor"))
	equal(t, "hidden", accept(t, s.get("/v1/export"), l.key()).Hidden, 1)
}

func TestAcceptsLateLink(t *testing.T) {
	l := newLedger(t)
	l.importLateLink()
	for _, filter := range [][]string{nil, {"--why", "https://example.org/chart"}} {
		accept(t, l.export(filter...), l.key(), "ledger.link", `"id":"https://example.org/table"`, `"producedAt":null`)
	}
}

func TestAcceptsSigned(t *testing.T) {
	for _, count := range []int{1, 7} {
		l := hiring(t)
		key := l.appendSigned(count)
		equal(t, "signed", accept(t, l.export(), l.key()).Signed, count)
		for i := range count {
			equal(t, "signed, alone", accept(t, l.export("--why", fmt.Sprint("signed-", i)), l.key()).Signed, 1)
		}
		l.run("producer-key", "revoke", key)
		l.erase("signed-0")
		equal(t, "signed, afterwards", accept(t, l.export(), l.key(), "producer-key.revoke", `"erased":true`).Signed, count)
	}
}

func TestAcceptsRotatedKeys(t *testing.T) {
	l := hiring(t)
	old := l.key()
	l.run("key", "rotate")
	if l.key() == old {
		t.Fatal("the key did not change")
	}
	l.append(evidence("later"))
	for _, text := range []string{l.export(), l.export("--why", "later")} {
		accept(t, text, old, "ledger.keys")
		accept(t, text, l.key())
	}
	l.run("key", "retire")
	text := l.export()
	accept(t, text, l.key())
	refuse(t, text, old, "not signed by this key")
}

func TestAcceptsAwkwardText(t *testing.T) {
	l := hiring(t)
	l.append(
		`{"id":"Zoë \"引用\" \\ 😀 <&>","kind":"signal","confidence":null,"subjects":["personne:é"],"labels":{"ключ":"\""},`+
			`"value":{"z":9007199254740993,"a":[1.0,1e400,-0],"text":"\u00e9 é \ud83d\ude00 \n\u0000 \u2028 \\ud800"},`+
			`"provenance":{"producedBy":"reviewer:ann","producedAt":"2026-03-01T12:00:00.123456789+05:30","rationale":"« ‘so’ »\t\"said\""}}`,
		strings.Replace(recordJSON("child", "agent:scorer", "", `Zoë "引用" \ 😀 <&>`), "2026-03-01T12:00:00Z", "20260301T120000Z", 1),
	)
	for i, confidence := range []string{"-0.0", "0", "1", "0.1", "0.30000000000000004", "5e-324"} {
		l.append(strings.Replace(recordJSON(fmt.Sprint("sure-", i), "agent:scorer", "", "cv"), "0.75", confidence, 1))
	}
	for _, filter := range [][]string{nil, {"--why", "child"}, {"--subject", "personne:é"}} {
		accept(t, l.export(filter...), l.key(), "9007199254740993", "1e400", "引用", `<&>","kind":"signal","confidence":null`)
	}
}

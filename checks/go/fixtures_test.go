package checks

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
)

// hiring has a why-chain for "report", with records outside it in between.
func hiring(t *testing.T) *ledger {
	t.Helper()
	l := newLedger(t)
	l.append(
		recordJSON("cv", "adapter:ats", `"kind":"evidence","subjects":["candidate:1"],`),
		evidence("rubric"),
		evidence("aside-1"), evidence("aside-2"), evidence("aside-3"),
		recordJSON("draft", "agent:scorer", `"visibility":"public",`, "cv"),
		recordJSON("score", "agent:scorer", `"supersedes":"draft","subjects":["candidate:2"],`, "cv", "rubric"),
		evidence("aside-4"),
		recordJSON("report", "agent:writer", `"kind":"report","labels":{"model":"v7"},`, "score"),
	)
	return l
}

func (l *ledger) erase(id string) {
	l.t.Helper()
	l.run("erase", "--id", id, "--by", "reviewer:ann", "--reason", "Asked for", "--yes")
}

// importLateLink gives the chart its parent only in a second document.
func (l *ledger) importLateLink() {
	l.t.Helper()
	l.pipe(`{"prefix":{"ex":"https://example.org/"},"entity":{"ex:chart":{}}}`, "import", "-")
	l.pipe(`{"prefix":{"ex":"https://example.org/"},"entity":{"ex:chart":{},"ex:table":{}},
		"wasDerivedFrom":{"_:d":{"prov:generatedEntity":"ex:chart","prov:usedEntity":"ex:table"}}}`, "import", "-")
}

// appendSigned registers a key for agent:signer, signs signed-0 and so on as
// one batch, and returns the key's id.
func (l *ledger) appendSigned(count int) string {
	l.t.Helper()
	secret := filepath.Join(l.dir, "producer.key")
	public := strings.TrimSpace(l.run("producer-key", "new", secret))
	id := strings.Fields(l.run("producer-key", "add", "agent:signer", public))[0]
	var records []string
	for i := range count {
		records = append(records, recordJSON(fmt.Sprint("signed-", i), "agent:signer", "", "rubric"))
	}
	l.append(l.pipe(strings.Join(records, "\n"), "sign", "--secret", secret, "-"))
	return id
}

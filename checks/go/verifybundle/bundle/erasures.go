package bundle

import "errors"

// erasures is step 5. It waits for the end, since an erasure follows its targets.
type erasures struct {
	claimed  []mention
	recorded map[int64]bool
}

func newErasures() *erasures { return &erasures{recorded: map[int64]bool{}} }

func (e *erasures) add(r *record, c *control, line int) {
	if r.erased {
		e.claimed = append(e.claimed, mention{r.seq, line})
	}
	if c.Action == "ledger.erase" {
		for _, target := range c.Targets {
			e.recorded[target] = true
		}
	}
}

func (e *erasures) check() *Fault {
	for _, claim := range e.claimed {
		if !e.recorded[claim.seq] {
			return &Fault{claim.line, errors.New("the record is marked erased, but no erasure names it")}
		}
	}
	return nil
}

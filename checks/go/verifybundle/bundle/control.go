package bundle

import (
	"encoding/json"
	"fmt"
)

// control holds those members of a control section that the eight steps need.
type control struct {
	Action    string   `json:"action"`
	Targets   []int64  `json:"targets"`
	Parent    *int64   `json:"parent"`
	Producer  string   `json:"producer"`
	PublicKey hexBytes `json:"publicKey"`
	Signature *batch   `json:"signature"`
	Signed    *struct {
		By    int64 `json:"by"`
		Index int64 `json:"index"`
	} `json:"signed"`
	Trust *terms     `json:"trust"`
	Frame *judgement `json:"frame"`
}

// The terms on which a provider's key is trusted.
type terms struct {
	Name      string `json:"name"`
	KeyID     string `json:"keyId"`
	NotBefore *int64 `json:"notBefore"`
	NotAfter  *int64 `json:"notAfter"`
}

// A judgement is what the ledger says of a frame.
type judgement struct {
	Verdict        string `json:"verdict"`
	ContentMatches *bool  `json:"contentMatches"`
	Key            *int64 `json:"key"`
}

// A batch is what a ledger.signature record says.
type batch struct {
	Key   int64    `json:"key"`
	Count uint32   `json:"count"`
	Root  digest   `json:"root"`
	Value hexBytes `json:"value"`
}

// Lenient parsing is safe here, because the section's very bytes are hashed.
func parseControl(text *string) (*control, error) {
	var c control
	if text != nil {
		if err := json.Unmarshal([]byte(*text), &c); err != nil {
			return nil, fmt.Errorf("control: %w", err)
		}
	}
	return &c, nil
}

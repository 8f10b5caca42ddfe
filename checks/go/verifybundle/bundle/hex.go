package bundle

import (
	"encoding/hex"
	"encoding/json"
	"errors"
	"strings"

	"golang.org/x/mod/sumdb/tlog"
)

// hexBytes is a JSON string of lower-case hex.
type hexBytes []byte

func (h *hexBytes) UnmarshalJSON(text []byte) (err error) {
	*h, err = decodeHex(text, "")
	return err
}

// A digest is a JSON string of "sha256:" and 64 hex digits.
type digest tlog.Hash

func (d *digest) UnmarshalJSON(text []byte) error {
	raw, err := decodeHex(text, "sha256:")
	if err != nil || len(raw) != len(d) {
		return errors.New("expected sha256: and 64 lower-case hex digits")
	}
	*d = digest(raw)
	return nil
}

func decodeHex(text []byte, prefix string) ([]byte, error) {
	var s string
	if err := json.Unmarshal(text, &s); err != nil {
		return nil, err
	}
	digits, found := strings.CutPrefix(s, prefix)
	if !found || digits != strings.ToLower(digits) {
		return nil, errors.New("expected lower-case hex")
	}
	return hex.DecodeString(digits)
}

package bundle

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"
)

type header struct {
	scope string
	root  *string
	tree  tlog.Tree
}

func parseHeader(members object, key note.Verifier) (*header, error) {
	var h header
	var version, checkpoint string
	err := members.read(
		member{"bundle", required, &version},
		member{"scope", required, &h.scope},
		member{"root", optional, &h.root},
		member{"checkpoint", required, &checkpoint},
		member{"witnessed", optional, new([]string)},
		member{"unrecorded", optional, new(bool)},
	)
	switch {
	case err != nil:
		return nil, err
	case version != "whyledger/1":
		return nil, fmt.Errorf("unknown format %q", version)
	case h.scope != "ledger" && h.scope != "why" && h.scope != "selection":
		return nil, fmt.Errorf("unknown scope %q", h.scope)
	case (h.root != nil) != (h.scope == "why"):
		return nil, errors.New("root must be present exactly when the scope is why")
	}
	h.tree, err = OpenCheckpoint([]byte(checkpoint), key)
	return &h, err
}

// OpenCheckpoint checks a checkpoint's signature and origin (step 1).
func OpenCheckpoint(signed []byte, key note.Verifier) (tlog.Tree, error) {
	opened, err := note.Open(signed, note.VerifierList(key))
	if err != nil {
		return tlog.Tree{}, fmt.Errorf("the checkpoint is not signed by this key: %w", err)
	}
	// tlog.ParseTree knows only the origin of Go's checksum database.
	lines := strings.Split(opened.Text, "\n")
	if len(lines) < 4 {
		return tlog.Tree{}, errors.New("the checkpoint has fewer than three lines")
	}
	if lines[0] != key.Name() {
		return tlog.Tree{}, fmt.Errorf("the checkpoint's origin %q is not the key's name", lines[0])
	}
	size, err := strconv.ParseInt(lines[1], 10, 64)
	if err != nil || size < 0 || strconv.FormatInt(size, 10) != lines[1] {
		return tlog.Tree{}, fmt.Errorf("the checkpoint's size %q is malformed", lines[1])
	}
	root, err := tlog.ParseHash(lines[2])
	if err != nil {
		return tlog.Tree{}, fmt.Errorf("the checkpoint's root: %w", err)
	}
	return tlog.Tree{N: size, Hash: root}, nil
}

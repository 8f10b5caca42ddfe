package checks

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path"
	"strings"
	"testing"

	"whyledger.example/checks/verifybundle/bundle"
)

// Bundles that earlier releases wrote must verify for good.
func TestKeptBundles(t *testing.T) {
	migrations, found := os.DirFS("../../migrations"), 0
	err := fs.WalkDir(migrations, ".", func(name string, _ fs.DirEntry, err error) error {
		if err == nil && path.Ext(name) == ".bundle" {
			found++
			t.Run(name, func(t *testing.T) { verifyKept(t, migrations, name) })
		}
		return err
	})
	if err != nil || found == 0 {
		t.Fatalf("found %d bundles under migrations/ (error: %v)", found, err)
	}
}

func verifyKept(t *testing.T, migrations fs.FS, name string) {
	text, err := fs.ReadFile(migrations, name)
	check(t, err)
	keys, err := fs.ReadFile(migrations, path.Join(path.Dir(name), "key"))
	check(t, err)
	var faults []error
	for key := range strings.FieldsSeq(string(keys)) {
		_, err := bundle.Verify(bytes.NewReader(text), key)
		if err == nil {
			return
		}
		faults = append(faults, err)
	}
	t.Fatalf("none of %d keys verifies it:\n%v", len(faults), errors.Join(faults...))
}

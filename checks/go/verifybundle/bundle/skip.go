package bundle

import (
	"errors"
	"fmt"
	"math/bits"
)

type skip struct {
	from, to int64
	hashes   []digest
}

func parseSkip(members object) (s skip, err error) {
	var inner object
	if err := members.read(member{"skip", required, &inner}); err != nil {
		return s, err
	}
	err = inner.read(
		member{"from", required, &s.from},
		member{"to", required, &s.to},
		member{"hashes", required, &s.hashes},
	)
	return s, err
}

func (s skip) addTo(t *tree) error {
	if s.from != t.size {
		return fmt.Errorf("the skip begins at %d, but the tree has size %d", s.from, t.size)
	}
	if s.to <= s.from {
		return errors.New("the skip stands for no records")
	}
	for _, hash := range s.hashes {
		if t.size == s.to {
			return errors.New("the skip has too many hashes")
		}
		fits := bits.Len64(uint64(s.to-t.size)) - 1
		divides := bits.TrailingZeros64(uint64(t.size))
		t.add(1<<min(fits, divides), hash)
	}
	if t.size != s.to {
		return errors.New("the skip has too few hashes")
	}
	return nil
}

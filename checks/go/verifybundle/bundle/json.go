package bundle

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"unicode/utf8"
)

// An object is read by hand because encoding/json folds case and lets a
// repeated member win, so two readers could see different records in one line.
type object map[string]json.RawMessage

// Matches every escape in turn, and captures a surrogate that has no partner.
var escapes = regexp.MustCompile(`\\(?:u[dD][89abAB]..\\u[dD][c-fC-F]..|(u[dD][89a-fA-F]..)|.)`)

func parseLine(line []byte) (object, error) {
	if !utf8.Valid(line) || !json.Valid(line) {
		return nil, errors.New("the line is not JSON in UTF-8")
	}
	if hasLoneSurrogate(line) {
		return nil, errors.New("the line has half of a surrogate pair")
	}
	return parseObject(line, everyName)
}

// encoding/json would read one as U+FFFD, which may be what was hashed.
func hasLoneSurrogate(text []byte) bool {
	return slices.ContainsFunc(escapes.FindAllSubmatch(text, -1), func(match [][]byte) bool { return match[1] != nil })
}

func everyName(string) bool { return true }

// parseObject keeps the members that are wanted, and refuses a repeat of one.
func parseObject(text []byte, isWanted func(name string) bool) (object, error) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	if first, _ := decoder.Token(); first != json.Delim('{') {
		return nil, errors.New("expected an object")
	}
	members := object{}
	for decoder.More() {
		token, err := decoder.Token()
		if err != nil {
			return nil, err
		}
		name, _ := token.(string)
		if members[name] != nil {
			return nil, fmt.Errorf("repeated member %q", name)
		}
		var value json.RawMessage
		if err := decoder.Decode(&value); err != nil {
			return nil, err
		}
		if isWanted(name) {
			members[name] = value
		}
	}
	return members, nil
}

func (o *object) UnmarshalJSON(text []byte) (err error) {
	*o, err = parseObject(text, everyName)
	return err
}

type presence int

const (
	required presence = iota
	nullable          // required, but may be null
	optional          // may be missing, but not null
	ifGiven           // may be missing or null
)

type member struct {
	name     string
	presence presence
	into     any
}

func isListed(listed []member, name string) bool {
	return slices.ContainsFunc(listed, func(m member) bool { return m.name == name })
}

// pick fills in the listed members of another protocol's object, and passes over the rest.
func pick(text []byte, listed ...member) error {
	members, err := parseObject(text, func(name string) bool { return isListed(listed, name) })
	if err != nil {
		return err
	}
	for name, value := range members {
		if value[0] == '"' && hasLoneSurrogate(value) {
			return fmt.Errorf("%s: has half of a surrogate pair", name)
		}
	}
	return members.read(listed...)
}

// read fills in the listed members, and refuses any other (step 2).
func (o object) read(listed ...member) error {
	for _, name := range slices.Sorted(maps.Keys(o)) {
		if !isListed(listed, name) {
			return fmt.Errorf("unknown member %q", name)
		}
	}
	for _, m := range listed {
		switch value := o[m.name]; {
		case value == nil && m.presence == optional, m.presence == ifGiven && (value == nil || string(value) == "null"):
		case value == nil:
			return fmt.Errorf("missing member %q", m.name)
		case string(value) == "null" && m.presence != nullable:
			return fmt.Errorf("%s: may not be null", m.name)
		default:
			if err := json.Unmarshal(value, m.into); err != nil {
				return fmt.Errorf("%s: %w", m.name, err)
			}
		}
	}
	return nil
}

// Package checks tests the whyledger binary against independent Go
// implementations of its formats:
//
//	WHYLEDGER_BIN=/path/to/whyledger go test -count=1 ./...
//
// Go's test cache does not notice a rebuilt binary, hence -count=1.
package checks

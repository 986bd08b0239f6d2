// Package expect holds the checks of errors that tests share. Each ends the test if it fails.
package expect

import (
	"strings"
	"testing"
)

// NoError checks that err is nil.
func NoError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Error checks that err is an error whose message contains text.
func Error(t testing.TB, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got the error %v, want one with %q", err, text)
	}
}

package report

import (
	"crypto/rand"
	"fmt"
	"regexp"
	"sync"
	"time"
)

// NewID returns a job's id: DATE-TIME-RANDOM, or DATE-TIME-OWNER-RANDOM for a job that is submitted
// with a user's credential. Ids sort by the second in which they were made.
func NewID(owner string) string {
	var random [3]byte
	_, _ = rand.Read(random[:]) // never fails
	if owner != "" {
		owner += "-"
	}
	return fmt.Sprintf("%s-%s%x", time.Now().UTC().Format("20060102-150405"), owner, random)
}

var idPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^\d{8}-\d{6}-(?:([a-z0-9][a-z0-9._@-]{0,62})-)?[0-9a-f]{6}$`)
})

// OwnerOf returns the owner that an id names, if any, and whether the id is well formed.
func OwnerOf(id string) (owner string, ok bool) {
	match := idPattern().FindStringSubmatch(id)
	if match == nil {
		return "", false
	}
	return match[1], true
}

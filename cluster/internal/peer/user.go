package peer

import (
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"
)

// User is one person's rights on a cluster. A nil *User stands for a holder of the secret, who has
// all rights.
type User struct {
	Name    string
	Read    Prefixes // where the nodes may read for this user
	Write   Prefixes // where they may write, and read too
	Expires time.Time
}

// A name becomes part of job ids and of file names, also where those ignore case.
const validName = `^[a-z0-9][a-z0-9._@-]{0,62}$`

func (u *User) check() error {
	if !regexp.MustCompile(validName).MatchString(u.Name) {
		return fmt.Errorf("a user's name is up to 63 lower-case letters, digits and . _ @ -, and starts with a letter or digit; %q is not", u.Name)
	}
	if err := u.Read.Check("node", "s3", "s3a", "hdfs", "http", "https"); err != nil {
		return err
	}
	return u.Write.Check("s3", "s3a", "hdfs")
}

// Expired reports whether the user's time is up.
func (u *User) Expired() bool { return u != nil && time.Now().After(u.Expires) }

func (u *User) checkExpiry() error {
	if u.Expired() {
		return fmt.Errorf("the credential of user %s expired at %s", u.Name, u.Expires.UTC().Format(time.RFC3339))
	}
	return nil
}

// CheckRead refuses a URL that the nodes may not read for the user.
func (u *User) CheckRead(address string) error {
	if u == nil || u.Read.Cover(address) || u.Write.Cover(address) {
		return nil
	}
	return fmt.Errorf("user %s may not read %s: the credential allows %s", u.Name, address, slices.Concat(u.Read, u.Write))
}

// CheckOutput refuses a directory that the nodes may not write for the user. A commit keeps its files
// beside the directory, so that must lie below a prefix, and cannot be the prefix itself.
func (u *User) CheckOutput(address string) error {
	if u == nil {
		return nil
	}
	parent := address[:strings.LastIndex(strings.TrimRight(address, "/"), "/")+1]
	if u.Write.Cover(address) && u.Write.Cover(parent) {
		return nil
	}
	return fmt.Errorf("user %s may not write %s: the credential allows directories below %s", u.Name, address, u.Write)
}

// Prefixes are URLs, each of which stands for itself and all below it. They match whole path elements,
// so s3://b/al does not cover s3://b/alice.
type Prefixes []string

func (p Prefixes) String() string {
	if len(p) == 0 {
		return "no prefix"
	}
	return strings.Join(p, ", ")
}

// Check refuses a prefix that is not a plain URL with one of some schemes.
func (p Prefixes) Check(schemes ...string) error {
	for _, prefix := range p {
		scheme, rest, _ := strings.Cut(prefix, "://")
		switch {
		case !slices.Contains(schemes, scheme) || rest == "":
			return fmt.Errorf("the prefix %q must be a URL that starts with %s://", prefix, strings.Join(schemes, "://, "))
		case scheme == "node" && !strings.HasPrefix(rest, "/"):
			return fmt.Errorf("the prefix %q must start with node:///, since it holds for all nodes", prefix)
		case strings.ContainsAny(rest, `*?{\`) || mayClimb(prefix):
			return fmt.Errorf("the prefix %q must be a plain path, with no glob, query or parent directory", prefix)
		}
	}
	return nil
}

// Cover reports whether a URL lies at or below one of the prefixes.
func (p Prefixes) Cover(address string) bool {
	return !mayClimb(address) && slices.ContainsFunc(p, func(prefix string) bool {
		rest, found := strings.CutPrefix(address, strings.TrimSuffix(prefix, "/"))
		return found && (rest == "" || rest[0] == '/')
	})
}

// mayClimb reports whether any server could take an element of a URL for "..". Web servers decode
// escapes, and some take a backslash for a slash or drop what follows a semicolon.
func mayClimb(address string) bool {
	if strings.HasPrefix(address, "http") {
		path, _, _ := strings.Cut(address, "?")
		decoded, err := url.PathUnescape(path)
		if err != nil {
			return true
		}
		address = decoded
	}
	return slices.Contains(strings.FieldsFunc(address, func(r rune) bool { return strings.ContainsRune(`/\;#`, r) }), "..")
}

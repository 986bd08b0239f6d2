// Package peer carries requests between a cluster's nodes and clients, over TLS on which both
// sides show a certificate that stems from the cluster's secret.
package peer

import (
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Secret is what a cluster's members and clients share. Every key is derived from it.
type Secret [32]byte

// NewSecret returns a random secret.
func NewSecret() (s Secret) {
	_, _ = rand.Read(s[:]) // never fails
	return s
}

// ParseSecret reads 64 hex digits.
func ParseSecret(text string) (Secret, error) {
	if isPEM(text) {
		return Secret{}, errors.New("this needs the cluster's secret, and a user's credential will not do")
	}
	key, err := hex.DecodeString(strings.TrimSpace(text))
	if err != nil || len(key) != len(Secret{}) {
		return Secret{}, errors.New("a secret is 64 hex digits; 'wasmr secret' makes one")
	}
	return Secret(key), nil
}

// Hex returns the secret as ParseSecret reads it.
func (s Secret) Hex() string { return hex.EncodeToString(s[:]) }

// String keeps the secret out of logs.
func (Secret) String() string { return "(secret)" }

// LoopbackSecret returns the secret that this user's nodes and clients on this machine use when
// they are given none, and makes it the first time. It keeps the machine's other users out.
func LoopbackSecret() (Secret, error) {
	dir, err := os.UserConfigDir()
	if err != nil {
		return Secret{}, fmt.Errorf("set WASMR_SECRET, as there is no place to keep a secret: %w", err)
	}
	path := filepath.Join(dir, "wasmr", "loopback-secret")
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		err = createSecret(path)
		if err == nil {
			text, err = os.ReadFile(path)
		}
	}
	if err != nil {
		return Secret{}, fmt.Errorf("set WASMR_SECRET, as the secret for loopback cannot be kept: %w", err)
	}
	secret, err := ParseSecret(string(text))
	if err != nil {
		return Secret{}, fmt.Errorf("%s: %w", path, err)
	}
	return secret, nil
}

// createSecret links a whole file into place, so that processes that race all read the same one.
func createSecret(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	f, err := os.CreateTemp(filepath.Dir(path), "secret")
	if err != nil {
		return err
	}
	_, err = f.WriteString(NewSecret().Hex() + "\n")
	err = errors.Join(err, f.Sync(), f.Close())
	if err == nil {
		err = os.Link(f.Name(), path)
	}
	if errors.Is(err, fs.ErrExist) {
		err = nil
	}
	return errors.Join(err, os.Remove(f.Name()))
}

func (s Secret) derive(purpose string) []byte {
	key, err := hkdf.Key(sha256.New, s[:], nil, "wasmr 1 "+purpose, 32)
	if err != nil {
		panic(err) // only for a length that SHA-256 cannot give
	}
	return key
}

// GossipKey is the AES key of membership traffic.
func (s Secret) GossipKey() []byte { return s.derive("gossip") }

// BlobKey keys the hash that names an owner's blobs. Whoever has a key can forge collisions under it,
// so each user has their own. The owner "" is the holder of the secret.
func (s Secret) BlobKey(owner string) []byte {
	if owner == "" {
		return s.derive("blob")
	}
	return s.derive("blob of " + owner)
}

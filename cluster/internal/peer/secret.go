// Package peer carries requests between a cluster's nodes and clients, over TLS on which both
// sides prove that they know the cluster's secret.
package peer

import (
	"crypto/ed25519"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/hex"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"math/big"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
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
		if err = createSecret(path); err == nil {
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
	if err = errors.Join(err, f.Sync(), f.Close()); err == nil {
		if err = os.Link(f.Name(), path); errors.Is(err, fs.ErrExist) {
			err = nil
		}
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

// BlobKey keys the hash that names blobs.
func (s Secret) BlobKey() []byte { return s.derive("blob") }

// The names on certificates. A member may do anything; a monitor may only read metrics and health.
const (
	memberName  = "wasmr"
	monitorName = "wasmr-monitor"
)

// certificate is the same on every machine. The member's signs itself and the monitor's.
func (s Secret) certificate(name string) tls.Certificate {
	template := func(name string) *x509.Certificate {
		c := &x509.Certificate{
			SerialNumber: big.NewInt(int64(len(name))), Subject: pkix.Name{CommonName: name},
			NotBefore: time.Unix(0, 0), NotAfter: time.Date(9999, 12, 31, 0, 0, 0, 0, time.UTC),
			KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
			BasicConstraintsValid: true,
		}
		if name == memberName {
			c.IsCA, c.DNSNames = true, []string{name}
			c.KeyUsage |= x509.KeyUsageCertSign
			c.ExtKeyUsage = append(c.ExtKeyUsage, x509.ExtKeyUsageServerAuth)
		}
		return c
	}
	key, signer := ed25519.NewKeyFromSeed(s.derive(name)), ed25519.NewKeyFromSeed(s.derive(memberName))
	der, err := x509.CreateCertificate(rand.Reader, template(name), template(memberName), key.Public(), signer)
	leaf, errParse := x509.ParseCertificate(der)
	if err = errors.Join(err, errParse); err != nil {
		panic(err) // the templates are fixed
	}
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key, Leaf: leaf}
}

// tlsConfig serves both ends of a connection.
func (s Secret) tlsConfig() *tls.Config {
	member := s.certificate(memberName)
	roots := x509.NewCertPool()
	roots.AddCert(member.Leaf)
	return &tls.Config{
		MinVersion: tls.VersionTLS13, Certificates: []tls.Certificate{member}, ServerName: memberName,
		RootCAs: roots, ClientCAs: roots, ClientAuth: tls.RequireAndVerifyClientCert,
		DynamicRecordSizingDisabled: true,
	}
}

// MonitorPEM returns the key and certificate of a monitor, and the certificate that nodes show.
func (s Secret) MonitorPEM() []byte {
	monitor := s.certificate(monitorName)
	key, err := x509.MarshalPKCS8PrivateKey(monitor.PrivateKey)
	if err != nil {
		panic(err) // the key's type is fixed
	}
	return slices.Concat(
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}),
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: monitor.Leaf.Raw}),
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.certificate(memberName).Leaf.Raw}),
	)
}

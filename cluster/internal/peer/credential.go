package peer

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"math/big"
	"net/url"
	"slices"
	"strings"
	"time"
)

// There are three kinds of certificate, told apart by their common name. The member's key is derived
// from the secret, and signs all three. Only the member's certificate may sign or serve, so nobody
// without the secret can make a certificate, or pose as a node.
const (
	memberName  = "wasmr"         // may do anything
	monitorName = "wasmr-monitor" // may read metrics and health
	userName    = "wasmr-user"    // may do what each Endpoint permits; its URI holds the User
)

const blobKeyBlock = "WASMR BLOB KEY"

// Credential is what a client shows to nodes: the cluster's secret, or a user's certificate.
type Credential struct {
	User    *User // nil for the secret
	BlobKey []byte

	own    tls.Certificate
	member *x509.Certificate
}

// Credential returns the credential of whoever holds the secret.
func (s Secret) Credential() Credential {
	member := s.sign(memberTemplate(), s.key(memberName))
	return Credential{BlobKey: s.BlobKey(""), own: member, member: member.Leaf}
}

// Owner returns the name under which the credential's jobs run, which is empty for the secret.
func (c Credential) Owner() string {
	if c.User == nil {
		return ""
	}
	return c.User.Name
}

// tlsConfig serves both ends of a connection.
func (c Credential) tlsConfig() *tls.Config {
	roots := x509.NewCertPool()
	roots.AddCert(c.member)
	return &tls.Config{
		MinVersion: tls.VersionTLS13, Certificates: []tls.Certificate{c.own}, ServerName: memberName,
		RootCAs: roots, ClientCAs: roots, ClientAuth: tls.RequireAndVerifyClientCert,
		DynamicRecordSizingDisabled: true,
	}
}

func (s Secret) key(name string) ed25519.PrivateKey { return ed25519.NewKeyFromSeed(s.derive(name)) }

func clientTemplate(name string) *x509.Certificate {
	return &x509.Certificate{
		SerialNumber: big.NewInt(int64(len(name))), Subject: pkix.Name{CommonName: name},
		NotBefore: time.Unix(0, 0), NotAfter: time.Date(9999, 12, 31, 0, 0, 0, 0, time.UTC),
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
		BasicConstraintsValid: true,
	}
}

// memberTemplate gives the same certificate on every machine.
func memberTemplate() *x509.Certificate {
	c := clientTemplate(memberName)
	c.IsCA, c.DNSNames = true, []string{memberName}
	c.KeyUsage |= x509.KeyUsageCertSign
	c.ExtKeyUsage = append(c.ExtKeyUsage, x509.ExtKeyUsageServerAuth)
	return c
}

func (s Secret) sign(template *x509.Certificate, key ed25519.PrivateKey) tls.Certificate {
	der, err := x509.CreateCertificate(rand.Reader, template, memberTemplate(), key.Public(), s.key(memberName))
	leaf, errParse := x509.ParseCertificate(der)
	if err != nil || errParse != nil {
		panic(errors.Join(err, errParse)) // a template holds nothing that is not fixed or checked
	}
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key, Leaf: leaf}
}

// encode returns a client's key and certificate, and the certificate that nodes show.
func (s Secret) encode(client tls.Certificate) []byte {
	key, err := x509.MarshalPKCS8PrivateKey(client.PrivateKey)
	if err != nil {
		panic(err) // the key's type is fixed
	}
	return slices.Concat(
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}),
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: client.Leaf.Raw}),
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.Credential().member.Raw}),
	)
}

// MonitorPEM returns the credential of a monitor, for programs such as Prometheus and curl.
func (s Secret) MonitorPEM() []byte {
	return s.encode(s.sign(clientTemplate(monitorName), s.key(monitorName)))
}

// credentialVersion is the version of the User in a certificate.
const credentialVersion = "1"

// UserPEM makes a credential for a user, as ParseCredential reads it.
func (s Secret) UserPEM(user User) ([]byte, error) {
	if err := user.check(); err != nil {
		return nil, err
	}
	_, key, err := ed25519.GenerateKey(nil)
	if err != nil {
		return nil, err
	}
	rights := url.Values{"version": {credentialVersion}, "name": {user.Name}, "read": user.Read, "write": user.Write}
	template := clientTemplate(userName)
	template.SerialNumber = nil // a random one
	template.NotAfter = user.Expires
	template.URIs = []*url.URL{{Scheme: "wasmr", Opaque: "user", RawQuery: rights.Encode()}}
	blobKey := pem.EncodeToMemory(&pem.Block{Type: blobKeyBlock, Bytes: s.BlobKey(user.Name)})
	return append(s.encode(s.sign(template, key)), blobKey...), nil
}

// userOf returns the user of a certificate, or nil for the member's.
func userOf(certificate *x509.Certificate) (*User, error) {
	switch name := certificate.Subject.CommonName; {
	case name == memberName:
		return nil, nil
	case name != userName || len(certificate.URIs) != 1:
		return nil, errors.New("a monitor's certificate is good only for /metrics, /healthz and /readyz")
	}
	rights := certificate.URIs[0].Query()
	if rights.Get("version") != credentialVersion {
		return nil, errors.New("the credential comes from a later version of wasmr")
	}
	return &User{Name: rights.Get("name"), Read: rights["read"], Write: rights["write"], Expires: certificate.NotAfter}, nil
}

// isPEM reports whether a text is meant as a user's credential, and not as a secret.
func isPEM(text string) bool { return strings.Contains(text, "-----BEGIN ") }

// ParseCredential reads a secret, or what UserPEM made.
func ParseCredential(text string) (Credential, error) {
	if !isPEM(text) {
		secret, err := ParseSecret(text)
		if err != nil {
			return Credential{}, err
		}
		return secret.Credential(), nil
	}
	text = strings.TrimPrefix(text, "\ufeff") // an editor's byte order mark would hide the first block
	damaged := errors.New("the credential is damaged; 'wasmr secret --user' makes one")
	pair, err := tls.X509KeyPair([]byte(text), []byte(text))
	if err != nil || len(pair.Certificate) != 2 {
		return Credential{}, damaged
	}
	c := Credential{own: pair}
	c.User, err = userOf(pair.Leaf)
	if err != nil {
		return Credential{}, err
	}
	for block, rest := pem.Decode([]byte(text)); block != nil; block, rest = pem.Decode(rest) {
		if block.Type == blobKeyBlock {
			c.BlobKey = block.Bytes
		}
	}
	c.member, err = x509.ParseCertificate(pair.Certificate[1])
	if err != nil || c.User == nil || len(c.BlobKey) != len(Secret{}) {
		return Credential{}, fmt.Errorf("%w: a part is missing", damaged)
	}
	return c, nil
}

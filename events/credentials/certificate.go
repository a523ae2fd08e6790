package credentials

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"regexp"
	"time"

	"github.com/cockroachdb/errors"

	"gainsay/internal/base/badinput"
)

const validYears = 5

var hostName = regexp.MustCompile(`^(\*\.)?[A-Za-z0-9_]([A-Za-z0-9_-]*\.)*[A-Za-z0-9_-]*$`)

// certificates are in PEM form. The CA's private key signs the server's certificate and is
// then discarded, so nobody can issue another certificate that would join the cluster.
type certificates struct {
	authority, server, serverKey []byte
}

func newCertificates(hosts []string, now time.Time) (*certificates, error) {
	// They are valid from a day ago, for hosts whose clocks are behind.
	from, to := now.Add(-24*time.Hour), now.AddDate(validYears, 0, 0)
	authority := &x509.Certificate{
		Subject: pkix.Name{CommonName: "Gainsay authority"}, NotBefore: from, NotAfter: to,
		IsCA: true, BasicConstraintsValid: true, MaxPathLenZero: true, KeyUsage: x509.KeyUsageCertSign,
	}
	server := &x509.Certificate{
		Subject: pkix.Name{CommonName: "Gainsay NATS server"}, NotBefore: from, NotAfter: to, KeyUsage: x509.KeyUsageDigitalSignature,
		// When the servers of a cluster connect to each other, each also acts as a TLS client.
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}
	if len(hosts) == 0 {
		return nil, badinput.Errorf("name each NATS server as its clients and its peers reach it: --host nats1.example.com", "the certificate needs a host")
	}
	for _, host := range hosts {
		switch ip := net.ParseIP(host); {
		case ip != nil:
			server.IPAddresses = append(server.IPAddresses, ip)
		case len(host) <= 253 && hostName.MatchString(host):
			server.DNSNames = append(server.DNSNames, host)
		default:
			return nil, badinput.Errorf("give a DNS name or an IP address, with no scheme and no port", "%.80q is not a host", host)
		}
	}

	authorityKey, err1 := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	serverKey, err2 := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err := errors.Join(err1, err2); err != nil {
		return nil, errors.Wrap(err, "generating the TLS keys")
	}
	authorityDER, err1 := x509.CreateCertificate(rand.Reader, authority, authority, authorityKey.Public(), authorityKey)
	serverDER, err2 := x509.CreateCertificate(rand.Reader, server, authority, serverKey.Public(), authorityKey)
	keyDER, err3 := x509.MarshalPKCS8PrivateKey(serverKey)
	if err := errors.Join(err1, err2, err3); err != nil {
		return nil, errors.Wrap(err, "making the certificates")
	}
	encode := func(kind string, der []byte) []byte { return pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}) }
	return &certificates{encode("CERTIFICATE", authorityDER), encode("CERTIFICATE", serverDER), encode("PRIVATE KEY", keyDER)}, nil
}

//go:build interop

package deploy

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"wasmr/internal/expect"

	"github.com/miekg/dns"
)

// gateway is the test's own address, on the bridge that the pods are plugged into.
const gateway = "10.88.0.1"

const namespace = "team"

// startKubernetes starts a real control plane with no kubelet, and points kubectl and helm at it.
func startKubernetes(t *testing.T) {
	run(t, "ip", "link", "set", "lo", "up")
	run(t, "ip", "link", "add", "bridge0", "up", "type", "bridge")
	run(t, "ip", "address", "add", gateway+"/24", "dev", "bridge0")

	dir, token := t.TempDir(), rand.Text()
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	expect.NoError(t, err)
	keyFile := write(t, filepath.Join(dir, "key.pem"), string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})))
	config := write(t, filepath.Join(dir, "kubeconfig"), fmt.Sprintf(`{
		"apiVersion": "v1", "kind": "Config", "current-context": "test",
		"clusters": [{"name": "test", "cluster": {"server": "https://%s:6443", "certificate-authority": "apiserver.crt"}}],
		"users": [{"name": "test", "user": {"token": %q}}],
		"contexts": [{"name": "test", "context": {"cluster": "test", "user": "test", "namespace": %q}}]
	}`, gateway, token, namespace))
	t.Setenv("KUBECONFIG", config)
	t.Setenv("HOME", dir)

	serve(t, exec.Command("etcd", "--data-dir", filepath.Join(dir, "etcd")))
	serve(t, exec.Command("kube-apiserver",
		"--etcd-servers=http://127.0.0.1:2379", "--bind-address="+gateway, "--advertise-address="+gateway, "--cert-dir="+dir,
		"--token-auth-file="+write(t, filepath.Join(dir, "tokens"), token+",test,test,system:masters\n"),
		"--service-cluster-ip-range=10.89.0.0/24", "--service-account-issuer=test",
		"--service-account-key-file="+keyFile, "--service-account-signing-key-file="+keyFile))
	eventually(t, "the API server is up", func() bool {
		_, err := try("kubectl", "create", "namespace", namespace)
		return err == nil
	})
	// Pods that run as root, or have any privilege, are refused from here on.
	run(t, "kubectl", "label", "namespace", namespace, "pod-security.kubernetes.io/enforce=restricted")
	serve(t, exec.Command("kube-controller-manager", "--kubeconfig="+config, "--leader-elect=false", "--secure-port=0",
		"--controllers=statefulset-controller,serviceaccount-controller,endpointslice-controller,disruption-controller"))
}

func get[T any](t *testing.T, what ...string) (items []T) {
	t.Helper()
	var list struct{ Items []T }
	expect.NoError(t, json.Unmarshal([]byte(run(t, append([]string{"kubectl", "get", "-o", "json"}, what...)...)), &list))
	return list.Items
}

// nameServer answers for Services as a cluster's DNS does for headless ones.
type nameServer struct{ addresses sync.Map }

func startNameServer(t *testing.T) *nameServer {
	s := &nameServer{}
	socket, err := net.ListenPacket("udp", gateway+":53")
	expect.NoError(t, err)
	go func() { _ = dns.ActivateAndServe(nil, socket, s) }() // it ends with the socket
	t.Cleanup(func() { _ = socket.Close() })
	return s
}

func (s *nameServer) ServeDNS(w dns.ResponseWriter, request *dns.Msg) {
	question := request.Question[0]
	reply := new(dns.Msg).SetReply(request)
	reply.Authoritative = true
	addresses, known := s.addresses.Load(question.Name)
	if !known {
		reply.Rcode = dns.RcodeNameError
	} else if question.Qtype == dns.TypeA {
		for _, ip := range addresses.([]net.IP) {
			reply.Answer = append(reply.Answer, &dns.A{Hdr: dns.RR_Header{Name: question.Name, Rrtype: dns.TypeA, Class: dns.ClassINET}, A: ip})
		}
	}
	_ = w.WriteMsg(reply) // the pod asks again
}

// publish takes a Service's addresses from the real controller, once it lists as many as wanted.
func (s *nameServer) publish(t *testing.T, service string, want int) {
	type endpointSlice struct {
		Endpoints []struct {
			Addresses  []net.IP
			Conditions struct{ Ready bool }
		}
	}
	var ips []net.IP
	eventually(t, "the Service lists its pods", func() bool {
		ips = nil
		for _, slice := range get[endpointSlice](t, "endpointslices", "-l", "kubernetes.io/service-name="+service) {
			for _, endpoint := range slice.Endpoints {
				if endpoint.Conditions.Ready {
					ips = append(ips, endpoint.Addresses...)
				}
			}
		}
		return len(ips) == want
	})
	s.addresses.Store(service+"."+namespace+".svc.cluster.local.", ips)
}

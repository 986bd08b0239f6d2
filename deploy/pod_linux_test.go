//go:build interop

package deploy

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"wasmr/internal/expect"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/validate"
)

// kubelet stands in for the kubelet and the container engine.
type kubelet struct {
	t     *testing.T
	dir   string
	image v1.Config
}

// newKubelet unpacks the image that make image built.
func newKubelet(t *testing.T) *kubelet {
	k := &kubelet{t: t, dir: t.TempDir()}
	outer, err := layout.ImageIndexFromPath("../dist/image")
	expect.NoError(t, err)
	expect.NoError(t, validate.Index(outer))
	index, err := outer.ImageIndex(firstDigest(t, outer))
	expect.NoError(t, err)
	image, err := index.Image(firstDigest(t, index))
	expect.NoError(t, err)
	config, err := image.ConfigFile()
	expect.NoError(t, err)
	k.image = config.Config
	expect.NoError(t, os.Mkdir(k.root(), 0o755))
	unpack := exec.Command("tar", "--extract", "--no-same-owner", "--directory", k.root())
	unpack.Stdin, unpack.Stderr = mutate.Extract(image), os.Stderr
	expect.NoError(t, unpack.Run())
	return k
}

func firstDigest(t *testing.T, index v1.ImageIndex) v1.Hash {
	manifest, err := index.IndexManifest()
	expect.NoError(t, err)
	return manifest.Manifests[0].Digest
}

func (k *kubelet) root() string { return filepath.Join(k.dir, "root") }

// pod is what the API server says of one, and its process.
type pod struct {
	Metadata struct{ Name, UID string }
	Spec     struct {
		TerminationGracePeriodSeconds int
		SecurityContext               struct{ RunAsUser, RunAsGroup int }
		Containers                    []struct {
			Args []string
			Env  []struct {
				Name      string
				ValueFrom struct{ FieldRef struct{ FieldPath string } }
			}
			Ports []struct {
				Name          string
				ContainerPort int
			}
			StartupProbe, LivenessProbe, ReadinessProbe probe
			Resources                                   struct{ Limits struct{ Memory string } }
			VolumeMounts                                []struct{ Name, MountPath string }
		}
		Volumes []struct {
			Name                  string
			Secret                *struct{ SecretName string }
			PersistentVolumeClaim *struct{ ClaimName string }
		}
	}

	ip  string
	cmd *exec.Cmd
}

type probe struct{ HTTPGet struct{ Path, Port string } }

// volume returns the directory of a volume. Only that of a claim outlives its pod.
func (k *kubelet) volume(p *pod, name string) string {
	dir := k.t.TempDir()
	for _, v := range p.Spec.Volumes {
		switch {
		case v.Name != name:
		case v.Secret != nil:
			write(k.t, filepath.Join(dir, "secret"), run(k.t, "kubectl", "get", "secret", v.Secret.SecretName, "--template={{.data.secret | base64decode}}"))
		case v.PersistentVolumeClaim != nil:
			dir = filepath.Join(k.dir, v.PersistentVolumeClaim.ClaimName)
			expect.NoError(k.t, os.MkdirAll(dir, 0o755))
		}
	}
	return dir
}

// mounts returns what a pod has beside the image's files, by where it is mounted.
func (k *kubelet) mounts(p *pod) map[string]string {
	t, container := k.t, p.Spec.Containers[0]
	mebibytes, err := strconv.Atoi(strings.TrimSuffix(container.Resources.Limits.Memory, "Mi"))
	expect.NoError(t, err)
	cgroup := t.TempDir() // it only states the limit, in the files of both versions
	write(t, filepath.Join(cgroup, "memory.max"), fmt.Sprintln(mebibytes<<20))
	write(t, filepath.Join(cgroup, "memory/memory.limit_in_bytes"), fmt.Sprintln(mebibytes<<20))
	resolver := fmt.Sprintf("nameserver %s\nsearch %s.svc.cluster.local\noptions ndots:5\n", gateway, namespace)
	mounts := map[string]string{
		"/dev/null": "/dev/null", "/sys/fs/cgroup": cgroup,
		"/etc/resolv.conf": write(t, filepath.Join(t.TempDir(), "resolv.conf"), resolver),
	}
	for _, m := range container.VolumeMounts {
		mounts[m.MountPath] = k.volume(p, m.Name)
	}
	return mounts
}

// start runs a pod's container as process 1 of its own namespaces, with the pod's user and a read-only root.
func (k *kubelet) start(p *pod, ip string) {
	t, container := k.t, p.Spec.Containers[0]
	p.ip = ip
	script := []string{"read plugged_in", "hostname " + p.Metadata.Name, "mount --bind $ROOT $ROOT"}
	for target, source := range k.mounts(p) {
		if info, err := os.Stat(source); err == nil && info.IsDir() {
			expect.NoError(t, os.MkdirAll(k.root()+target, 0o755))
		} else {
			write(t, k.root()+target, "")
		}
		script = append(script, fmt.Sprintf("mount --bind '%s' $ROOT%s", source, target))
	}
	script = append(script, "mkdir -p $ROOT/proc", "mount -t proc proc $ROOT/proc", "mount -o remount,bind,ro $ROOT", `exec "$@"`)

	user := p.Spec.SecurityContext
	unshare, err := exec.LookPath("unshare")
	expect.NoError(t, err)
	args := []string{"--net", "--mount", "--uts", "--pid", "--fork", "--kill-child", "sh", "-ec", strings.Join(script, "\n"), "pod", "env", "-i"}
	args = append(args, k.image.Env...)
	args = append(args, unshare, fmt.Sprint("--map-user=", user.RunAsUser), fmt.Sprint("--map-group=", user.RunAsGroup), "--root="+k.root(), "--wd="+k.image.WorkingDir)
	args = append(args, k.image.Entrypoint...)
	for _, arg := range container.Args {
		for _, variable := range container.Env {
			if variable.ValueFrom.FieldRef.FieldPath == "status.podIP" {
				arg = strings.ReplaceAll(arg, "$("+variable.Name+")", ip)
			}
		}
		args = append(args, arg)
	}
	p.cmd = exec.Command(unshare, args...)
	p.cmd.Env = append(os.Environ(), "ROOT="+k.root())
	stdin, err := p.cmd.StdinPipe()
	expect.NoError(t, err)
	serve(t, p.cmd)
	eventually(t, "the pod has its namespaces", func() bool { return p.pid() != "" })
	run(t, "ip", "link", "add", "to"+ip, "up", "master", "bridge0", "type", "veth", "peer", "name", "eth0", "netns", p.pid())
	run(t, "nsenter", "--net", "--target", p.pid(), "sh", "-ec", "ip link set lo up; ip link set eth0 up; ip address add "+ip+"/24 dev eth0")
	_, err = io.WriteString(stdin, "\n")
	expect.NoError(t, err)
	status := fmt.Sprintf(`{"status": {"phase": "Running", "podIP": %q, "podIPs": [{"ip": %[1]q}]}}`, ip)
	run(t, "kubectl", "patch", "pod", p.Metadata.Name, "--subresource=status", "--type=merge", "--patch", status)
	eventually(t, "the pod has started", func() bool { return p.passes(container.StartupProbe) })
}

// pid is that of the container's first process, or "" if there is none.
func (p *pod) pid() string {
	children, _ := os.ReadFile(fmt.Sprintf("/proc/%d/task/%[1]d/children", p.cmd.Process.Pid))
	return strings.TrimSpace(string(children))
}

func (p *pod) get(port, path string) (status int, body string) {
	for _, declared := range p.Spec.Containers[0].Ports {
		if declared.Name != port {
			continue
		}
		response, err := (&http.Client{Timeout: 5 * time.Second}).Get(fmt.Sprintf("http://%s:%d%s", p.ip, declared.ContainerPort, path))
		if err != nil {
			return 0, err.Error()
		}
		text, _ := io.ReadAll(response.Body)
		_ = response.Body.Close()
		return response.StatusCode, string(text)
	}
	return 0, "no such port"
}

func (p *pod) passes(probe probe) bool {
	status, _ := p.get(probe.HTTPGet.Port, probe.HTTPGet.Path)
	return status == http.StatusOK
}

func (p *pod) ready() bool { return p.passes(p.Spec.Containers[0].ReadinessProbe) }

// delete stops a pod as the kubelet does, and fails the test unless it exits well and in time.
func (k *kubelet) delete(p *pod) {
	pid, err := strconv.Atoi(p.pid())
	expect.NoError(k.t, err)
	expect.NoError(k.t, syscall.Kill(pid, syscall.SIGTERM))
	grace := time.AfterFunc(time.Duration(p.Spec.TerminationGracePeriodSeconds)*time.Second, func() { _ = p.cmd.Process.Kill() })
	defer grace.Stop()
	expect.NoError(k.t, p.cmd.Wait())
	run(k.t, "kubectl", "delete", "pod", p.Metadata.Name, "--wait=false")
}

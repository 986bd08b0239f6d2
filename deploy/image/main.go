// Image writes an OCI image layout that holds wasmr, and no other program.
//
//	image -out DIR -version VERSION OS/ARCH=BINARY...
//
// The same binaries always give the same image.
package main

import (
	"archive/tar"
	"bytes"
	"encoding/pem"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"golang.org/x/crypto/x509roots/fallback/bundle"
)

// userID is the one that distroless images use for their user who is not root.
const userID = 65532

const home = "/var/lib/wasmr"

func main() {
	out := flag.String("out", "", "the directory of the layout")
	version := flag.String("version", "dev", "wasmr's version")
	flag.Parse()
	if err := write(*out, *version, flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "image:", err)
		os.Exit(1)
	}
}

func write(dir, version string, binaries []string) error {
	if dir == "" || len(binaries) == 0 {
		return errors.New("usage: image -out DIR -version VERSION OS/ARCH=BINARY")
	}
	var index v1.ImageIndex = empty.Index
	for _, arg := range binaries {
		name, path, _ := strings.Cut(arg, "=")
		platform, err := v1.ParsePlatform(name)
		if err != nil {
			return err
		}
		image, err := newImage(platform, path, version)
		if err != nil {
			return err
		}
		index = mutate.AppendManifests(index, mutate.IndexAddendum{Add: image, Descriptor: v1.Descriptor{Platform: platform}})
	}
	written, err := layout.Write(dir, empty.Index)
	if err != nil {
		return err
	}
	return written.AppendIndex(index, layout.WithAnnotations(map[string]string{"org.opencontainers.image.ref.name": "latest"}))
}

func newImage(platform *v1.Platform, binaryPath, version string) (v1.Image, error) {
	binary, err := os.ReadFile(binaryPath)
	if err != nil {
		return nil, err
	}
	files, err := archive(binary)
	if err != nil {
		return nil, err
	}
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(files)), nil }
	layer, err := tarball.LayerFromOpener(open, tarball.WithMediaType(types.OCILayer), tarball.WithCompressedCaching)
	if err != nil {
		return nil, err
	}
	image := mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON)
	image, err = mutate.ConfigFile(image, &v1.ConfigFile{
		OS: platform.OS, Architecture: platform.Architecture, RootFS: v1.RootFS{Type: "layers"},
		Config: v1.Config{
			Entrypoint: []string{"/usr/local/bin/wasmr"},
			User:       fmt.Sprintf("%d:%d", userID, userID),
			WorkingDir: home,
			Env:        []string{"PATH=/usr/local/bin", "HOME=" + home},
			Labels:     map[string]string{"org.opencontainers.image.title": "wasmr", "org.opencontainers.image.version": version},
		},
	})
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(image, layer)
}

// archive returns the image's file system. A name that ends in a slash is a directory.
func archive(binary []byte) ([]byte, error) {
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	for _, f := range []struct {
		name    string
		mode    int64
		owner   int
		content []byte
	}{
		{"etc/", 0o755, 0, nil},
		// HDFS's client asks for the user's name.
		{"etc/passwd", 0o644, 0, fmt.Appendf(nil, "wasmr:x:%d:%d::%s:/nonexistent\n", userID, userID, home)},
		{"etc/group", 0o644, 0, fmt.Appendf(nil, "wasmr:x:%d:\n", userID)},
		{"etc/ssl/", 0o755, 0, nil},
		{"etc/ssl/certs/", 0o755, 0, nil},
		{"etc/ssl/certs/ca-certificates.crt", 0o644, 0, publicRoots()},
		{"tmp/", 0o1777, 0, nil},
		{"usr/", 0o755, 0, nil},
		{"usr/local/", 0o755, 0, nil},
		{"usr/local/bin/", 0o755, 0, nil},
		{"usr/local/bin/wasmr", 0o755, 0, binary},
		{"var/", 0o755, 0, nil},
		{"var/lib/", 0o755, 0, nil},
		{"var/lib/wasmr/", 0o700, userID, nil},
	} {
		if err := w.WriteHeader(&tar.Header{Name: f.name, Mode: f.mode, Uid: f.owner, Gid: f.owner, Size: int64(len(f.content))}); err != nil {
			return nil, err
		}
		if _, err := w.Write(f.content); err != nil {
			return nil, err
		}
	}
	err := w.Close()
	return out.Bytes(), err
}

// publicRoots returns Mozilla's certificate authorities, for S3 and https:// input. They come from a
// pinned module, so that the image does not trust whatever the machine that built it does.
func publicRoots() (certificates []byte) {
	for root := range bundle.Roots() {
		if root.Constraint == nil { // a file of certificates cannot carry one
			certificates = append(certificates, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root.Certificate})...)
		}
	}
	return certificates
}

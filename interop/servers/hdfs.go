package servers

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"
)

// javaServer is a class of interop/hadoop that runs until its stdin ends, so it stops even if this
// process is killed.
type javaServer struct {
	*Server
	stdin  io.Writer
	stdout *bufio.Scanner
}

func startJava(class string, args ...string) (*javaServer, error) {
	cmd := java(".", class, args...)
	stdin, inErr := cmd.StdinPipe()
	stdout, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr); err != nil {
		return nil, err
	}
	s, err := start(cmd)
	return &javaServer{s, stdin, bufio.NewScanner(stdout)}, err
}

// await returns the rest of the next line that starts with a word.
func (s *javaServer) await(word string) (string, error) {
	for s.stdout.Scan() {
		if rest, found := strings.CutPrefix(s.stdout.Text(), word); found {
			return strings.TrimSpace(rest), nil
		}
	}
	return "", fmt.Errorf("HDFS has stopped:\n%s", s.Stop())
}

// StartHDFS starts a name node and a data node. The directory /striped is erasure-coded.
func StartHDFS(blockSize int) (*Server, error) {
	s, err := startJava("MiniHdfs", fmt.Sprint(blockSize))
	if err != nil {
		return nil, err
	}
	port, err := s.await("port ")
	s.Root = "hdfs://127.0.0.1:" + port
	return s.Server, err
}

// SecureHDFS is a KDC, and an HDFS with two name nodes that needs its tickets.
type SecureHDFS struct {
	*javaServer
	ConfDir  string // for HADOOP_CONF_DIR
	KRB5Conf string // for KRB5_CONFIG
}

// StartSecureHDFS returns once the first name node is active.
func StartSecureHDFS() (*SecureHDFS, error) {
	s, err := startJava("SecureHdfs")
	if err != nil {
		return nil, err
	}
	s.Root = "hdfs://secure"
	_, err = s.await("ok")
	return &SecureHDFS{s, s.cmd.Dir, filepath.Join(s.cmd.Dir, "krb5.conf")}, err
}

// Do runs one of the commands in SecureHdfs.java, and returns its answer.
func (s *SecureHDFS) Do(words ...string) (string, error) {
	_, _ = fmt.Fprintln(s.stdin, strings.Join(words, " ")) // if the server has gone, await says why
	return s.await("ok")
}

package commit

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"testing"

	"wasmr/internal/expect"
)

// inMountNamespace runs the test again in a child that may mount file systems, and reports whether this is the child.
func inMountNamespace(t *testing.T) bool {
	const variable = "WASMR_TEST_IN_NAMESPACE"
	if os.Getenv(variable) != "" {
		return true
	}
	child := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), variable+"=1")
	child.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	out, err := child.CombinedOutput()
	if err != nil && child.Process == nil {
		t.Skip("this system allows no user namespaces:", err)
	}
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return false
}

func mount(t *testing.T, kind, dir, options string) {
	expect.NoError(t, os.MkdirAll(dir, 0o777))
	expect.NoError(t, syscall.Mount(kind, dir, kind, 0, options))
	t.Cleanup(func() { expect.NoError(t, syscall.Unmount(dir, syscall.MNT_DETACH)) })
}

func TestWhatCannotBeMovedIsFoundBeforeTheWork(t *testing.T) {
	if !inMountNamespace(t) {
		return
	}
	root := t.TempDir()
	mount(t, "tmpfs", root, "")
	runJob(t, root+"/lower/out", "", "old", "mon")
	expect.NoError(t, errors.Join(os.Mkdir(root+"/upper", 0o777), os.Mkdir(root+"/work", 0o777)))
	mount(t, "overlay", root+"/merged", fmt.Sprintf("lowerdir=%[1]s/lower,upperdir=%[1]s/upper,workdir=%[1]s/work,userxattr", root))

	_, err := Begin(t.Context(), root+"/merged/out", Options{Overwrite: true})
	expect.Error(t, err, "cannot replace")
	runJob(t, root+"/merged/out", OverwritePartitions, "new", "mon") // it moves only files
	wantTable(t, root+"/merged/out", "mon:new")
	for _, word := range []string{"first", "second"} { // in the upper layer, and with scratch on another file system
		_, err := tryJob(t, root+"/merged/fresh", Options{Overwrite: true}, word, "mon")
		expect.NoError(t, err)
		wantTable(t, root+"/merged/fresh", "mon:"+word)
	}

	mount(t, "tmpfs", root+"/mounted", "")
	for _, opts := range []Options{{Overwrite: true}, {Grow: Append}} {
		_, err := Begin(t.Context(), root+"/mounted", opts)
		expect.Error(t, err, "is a mount point")
	}
}

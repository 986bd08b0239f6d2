package job

// TempDir makes a private directory beside the jobs' own under scratch, so that a later job clears
// it if this process is killed before it calls remove.
func TempDir(scratch string) (dir string, remove func(), err error) {
	s, err := openScratch(scratch)
	if err != nil {
		return "", nil, &UsageError{err}
	}
	return s.dir, func() { s.release(s.dir, s.lock, nil) }, nil
}

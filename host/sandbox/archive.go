package sandbox

import (
	"archive/zip"
	"bytes"
	"io"
	"io/fs"
	"maps"
	"slices"
)

// Archive returns a zip archive of contents by path. The same files give the same bytes.
func Archive(files map[string][]byte) ([]byte, error) {
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		file, err := w.CreateHeader(&zip.FileHeader{Name: name, Method: zip.Store})
		if err == nil {
			_, err = file.Write(files[name])
		}
		if err != nil {
			return nil, err
		}
	}
	err := w.Close()
	return archive.Bytes(), err
}

// OpenArchive returns the files that were given to Archive, for Env.Files.
func OpenArchive(archive []byte) (fs.FS, error) {
	r, err := zip.NewReader(bytes.NewReader(archive), int64(len(archive)))
	if err != nil {
		return nil, err
	}
	files := archiveFS{Reader: r, archive: archive, byName: make(map[string]*zip.File, len(r.File))}
	for _, file := range r.File {
		if file.Method != zip.Store {
			return nil, zip.ErrAlgorithm
		}
		files.byName[file.Name] = file
	}
	return files, nil
}

// archiveFS has files that can seek, which a zip.Reader's cannot.
type archiveFS struct {
	*zip.Reader
	archive []byte
	byName  map[string]*zip.File
}

func (a archiveFS) Open(name string) (fs.File, error) {
	file := a.byName[name]
	if file == nil {
		return a.Reader.Open(name)
	}
	start, err := file.DataOffset()
	if err != nil {
		return nil, err
	}
	return archivedFile{io.NewSectionReader(bytes.NewReader(a.archive), start, int64(file.CompressedSize64)), file}, nil
}

type archivedFile struct {
	*io.SectionReader
	header *zip.File
}

func (f archivedFile) Stat() (fs.FileInfo, error) { return f.header.FileInfo(), nil }
func (f archivedFile) Close() error               { return nil }

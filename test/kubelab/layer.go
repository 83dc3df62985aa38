package kubelab

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// layer is made of the machine's own files, as the lab reaches no registry. It keeps its first error.
type layer struct {
	archive bytes.Buffer
	writer  *tar.Writer
	has     map[string]bool
	err     error
}

func newLayer() *layer {
	l := &layer{has: map[string]bool{"/": true}}
	l.writer = tar.NewWriter(&l.archive)
	return l
}

func (l *layer) add(header tar.Header, content []byte) {
	if l.has[header.Name] || l.err != nil {
		return
	}
	l.has[header.Name] = true
	l.addDir(filepath.Dir(header.Name), 0o755)
	header.Name, header.Size = header.Name[1:], int64(len(content))
	if l.err = l.writer.WriteHeader(&header); l.err == nil {
		_, l.err = l.writer.Write(content)
	}
}

func (l *layer) addDir(path string, mode int64) {
	l.add(tar.Header{Name: path, Typeflag: tar.TypeDir, Mode: mode}, nil)
}

func (l *layer) addFile(path string, content []byte) {
	l.add(tar.Header{Name: path, Mode: 0o755}, content)
}

// copy follows links, and leaves out those that lead nowhere.
func (l *layer) copy(from, to string) {
	info, err := os.Stat(from)
	if err != nil || l.has[to] {
		return
	}
	if !info.IsDir() {
		content, err := os.ReadFile(from)
		l.err = errors.Join(l.err, err)
		l.addFile(to, content)
		return
	}
	entries, err := os.ReadDir(from)
	l.err = errors.Join(l.err, err)
	for _, entry := range entries {
		l.copy(filepath.Join(from, entry.Name()), filepath.Join(to, entry.Name()))
	}
}

var systemLibrary = regexp.MustCompile(`\s(/(?:usr/)?lib(?:64|/[^/]+-linux-gnu)?/[^/\s]+) \(0x`)

// addLibrariesOf adds those of the system that the files need.
func (l *layer) addLibrariesOf(ctx context.Context, files ...string) {
	listed, _ := exec.CommandContext(ctx, "ldd", files...).Output() // It fails for a script, and still lists the rest.
	for _, match := range systemLibrary.FindAllStringSubmatch(string(listed), -1) {
		l.copy(match[1], match[1])
	}
}

// addPrograms puts programs from the PATH into /bin.
func (l *layer) addPrograms(ctx context.Context, names ...string) {
	var paths []string
	for _, name := range names {
		path, err := exec.LookPath(name)
		l.err = errors.Join(l.err, err)
		l.copy(path, "/bin/"+name)
		paths = append(paths, path)
	}
	l.addLibrariesOf(ctx, paths...)
}

// finish does not compress it, as that would take longer than to send it.
func (l *layer) finish() (v1.Layer, error) {
	err := errors.Join(l.err, l.writer.Close())
	return static.NewLayer(l.archive.Bytes(), types.OCIUncompressedLayer), err
}

package kubelab

import (
	"archive/tar"
	"context"
	_ "embed"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"slotwise/test/lab"
)

// Registry is the lab's own. Nodes also ask it for the images of Docker Hub.
const Registry = controlIP + ":5000"

// ShellImage has a shell and a few tools.
const ShellImage = Registry + "/pause:1"

// FlinkImage is laid out like Flink's own, and has the Kafka connector and the lab's jobs.
func FlinkImage(version string) string { return "flink:" + version }

//go:embed postgres.sh
var postgresEntrypoint []byte

func (c *Cluster) serveRegistry() error {
	blobs := registry.NewDiskBlobHandler(filepath.Join(c.Lab.Dir, "registry"))
	handler := registry.New(registry.WithBlobHandler(blobs), registry.Logger(log.New(io.Discard, "", 0)))
	unlessDown := func(w http.ResponseWriter, request *http.Request) {
		if c.IsRegistryDown.Load() {
			http.NotFound(w, request)
			return
		}
		handler.ServeHTTP(w, request)
	}
	server := &http.Server{Handler: http.HandlerFunc(unlessDown), ReadHeaderTimeout: time.Minute}
	c.Lab.OnClose(func() { _ = server.Close() })
	return errors.Join(os.Mkdir(filepath.Join(c.Lab.Dir, "registry"), 0o700), c.Lab.Network.Do(func() error {
		listener, err := net.Listen("tcp", Registry)
		if err == nil {
			go func() { _ = server.Serve(listener) }() // It ends with the lab.
		}
		return err
	}))
}

func (c *Cluster) pushImages(ctx context.Context, flinkVersions []string) error {
	shell, shellErr := shellLayer(ctx).finish()
	java, javaErr := javaLayer(ctx).finish()
	postgres, postgresErr := postgresLayer(ctx).finish()
	if err := errors.Join(shellErr, javaErr, postgresErr); err != nil {
		return err
	}
	err := errors.Join(
		c.push(ctx, "pause:1", v1.Config{Entrypoint: []string{"sleep", "infinity"}, Env: []string{"PATH=/bin"}}, shell),
		c.push(ctx, "library/postgres:17", v1.Config{Entrypoint: []string{"/docker-entrypoint.sh"}, Env: []string{"PATH=/bin"}}, shell, postgres))
	for _, version := range flinkVersions {
		flink, flinkErr := c.flinkLayer(version).finish()
		config := v1.Config{User: "9999:9999", WorkingDir: "/opt/flink", Env: []string{"PATH=/opt/flink/bin:/opt/java/bin:/bin", "FLINK_HOME=/opt/flink"}}
		err = errors.Join(err, flinkErr, c.push(ctx, "library/"+FlinkImage(version), config, shell, java, flink))
	}
	return err
}

func (c *Cluster) push(ctx context.Context, reference string, config v1.Config, layers ...v1.Layer) error {
	image := mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON)
	image, err := mutate.ConfigFile(image, &v1.ConfigFile{OS: "linux", Architecture: runtime.GOARCH, RootFS: v1.RootFS{Type: "layers"}, Config: config})
	if err != nil {
		return err
	}
	image, err = mutate.AppendLayers(image, layers...)
	target, nameErr := name.ParseReference(Registry+"/"+reference, name.Insecure)
	if err := errors.Join(err, nameErr); err != nil {
		return err
	}
	return remote.Write(target, image, remote.WithContext(ctx), remote.WithTransport(c.Lab.Network.Transport()))
}

func shellLayer(ctx context.Context) *layer {
	l := newLayer()
	l.addPrograms(ctx, strings.Fields(
		"basename bash cat cut dirname env expr find grep head hostname ls mkdir rev rm sed sh sleep sort tail tr uname wc")...)
	l.copy("/usr/bin/env", "/usr/bin/env")
	l.addDir("/tmp", 0o1777)
	l.addFile("/etc/passwd", []byte("root:x:0:0::/:/bin/sh\npostgres:x:999:999::/tmp:/bin/sh\nflink:x:9999:9999::/opt/flink:/bin/sh\n"))
	return l
}

func javaLayer(ctx context.Context) *layer {
	l := newLayer()
	program, err := exec.LookPath("java")
	program, linkErr := filepath.EvalSymlinks(program)
	l.err = errors.Join(err, linkErr)
	home := filepath.Dir(filepath.Dir(program))
	for _, part := range []string{"bin/java", "conf", "lib"} {
		l.copy(filepath.Join(home, part), filepath.Join("/opt/java", part))
	}
	// RocksDB's library was built when these were still apart from libc.
	for _, name := range []string{"libpthread.so.0", "libdl.so.2", "librt.so.1"} {
		libraries, _ := filepath.Glob("/lib/*-linux-gnu/" + name)
		for _, library := range libraries {
			l.copy(library, library)
		}
	}
	l.addLibrariesOf(ctx, program, home+"/lib/server/libjvm.so", home+"/lib/libzip.so")
	return l
}

// postgresLayer has the machine's release, whatever the image's tag says. Its programs find their files by their own path.
func postgresLayer(ctx context.Context) *layer {
	l := newLayer()
	homes, _ := filepath.Glob("/usr/lib/postgresql/*/bin/postgres")
	if len(homes) == 0 {
		l.err = errors.New("the image of Postgres is made from Debian's package postgresql, which is missing")
		return l
	}
	home := filepath.Dir(filepath.Dir(homes[0]))
	shared := "/usr/share/postgresql/" + filepath.Base(home)
	for _, path := range []string{home + "/lib/plpgsql.so", home + "/lib/dict_snowball.so", shared, "/usr/share/zoneinfo/UTC"} {
		l.copy(path, path)
	}
	for _, program := range []string{"postgres", "initdb", "pg_isready"} {
		path := home + "/bin/" + program
		l.copy(path, path)
		l.add(tar.Header{Name: "/bin/" + program, Typeflag: tar.TypeSymlink, Linkname: path}, nil)
		l.addLibrariesOf(ctx, path)
	}
	l.addFile("/docker-entrypoint.sh", postgresEntrypoint)
	return l
}

func (c *Cluster) flinkLayer(version string) *layer {
	l := newLayer()
	var home string
	home, l.err = lab.Installed("flink-home-" + version)
	l.copy(home, "/opt/flink")
	l.copy(c.Lab.Path(lab.JobsJar), jobsJarInImage)
	l.addDir("/opt/flink/log", 0o777)
	l.addFile("/docker-entrypoint.sh", []byte("#!/bin/sh\nexec \"$@\"\n"))
	return l
}

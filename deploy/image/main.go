// Image builds Slotwise's container image, with no daemon and no base image. Run it through make image.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// staging gets the programs of each architecture.
const staging = "build/rootfs"

func main() {
	log.SetFlags(0)
	architectures := flag.String("architectures", "amd64 arm64", "those to build for")
	out := flag.String("out", "build/image", "the directory of the OCI layout to write")
	push := flag.String("push", "", "a reference to push it to, with Docker's stored credentials")
	flag.Parse()
	if err := run(strings.Fields(*architectures), *out, *push); err != nil {
		log.Fatal(err)
	}
}

func run(architectures []string, out, push string) error {
	var target name.Reference
	if push != "" {
		var err error
		if target, err = name.ParseReference(push); err != nil {
			return fmt.Errorf("PUSH: %w", err)
		}
	}
	var index v1.ImageIndex = empty.Index
	for _, architecture := range architectures {
		fmt.Println("==> Building the image for", architecture)
		platform := v1.Platform{OS: "linux", Architecture: architecture}
		image, err := imageFor(platform)
		if err != nil {
			return err
		}
		index = mutate.AppendManifests(index, mutate.IndexAddendum{Add: image, Descriptor: v1.Descriptor{
			Platform: &platform, Annotations: map[string]string{"org.opencontainers.image.ref.name": architecture},
		}})
	}
	if _, err := layout.Write(out, index); err != nil {
		return err
	}
	fmt.Println("==> The image is in", out)
	if target == nil {
		return nil
	}
	fmt.Println("==> Pushing", target)
	return remote.WriteIndex(target, index, remote.WithAuthFromKeychain(authn.DefaultKeychain))
}

func imageFor(platform v1.Platform) (v1.Image, error) {
	files := map[string]string{"opt/slotwise/slotwise-hook.jar": "hook/target/slotwise-hook.jar"}
	for _, source := range []string{"cmd/slotwise", "deploy/image/cp", "deploy/image/slotwise-init", "deploy/image/slotwise-secrets"} {
		program := "bin/" + filepath.Base(source)
		binary, err := filepath.Abs(filepath.Join(staging, platform.Architecture, program))
		if err != nil {
			return nil, err
		}
		build := exec.CommandContext(context.Background(), "go", "-C", source, "build", "-trimpath", "-ldflags=-s", "-o", binary)
		build.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+platform.OS, "GOARCH="+platform.Architecture)
		build.Stderr = os.Stderr
		if err := build.Run(); err != nil {
			return nil, fmt.Errorf("building %s: %w", source, err)
		}
		files[program] = binary
	}
	layer, err := layerOf(files)
	if err != nil {
		return nil, err
	}
	base := mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON)
	base, err = mutate.ConfigFile(base, &v1.ConfigFile{
		OS: platform.OS, Architecture: platform.Architecture, RootFS: v1.RootFS{Type: "layers"},
		Config: v1.Config{
			User: "65532:65532", Entrypoint: []string{"slotwise"}, Env: []string{"PATH=/bin"},
			ExposedPorts: map[string]struct{}{"8470/tcp": {}},
		},
	})
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(base, layer)
}

package lab

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	core "k8s.io/api/core/v1"
)

// prepare does what a kubelet does before a pod's main container starts: it makes the volumes, projects the tokens and
// runs the init containers. It returns that container's variables, with each mount's path leading to its volume.
func (p *Pods) prepare(ctx context.Context, pod *core.Pod) (variables []string, err error) {
	l := p.flink.lab
	volumes := filepath.Join(l.Dir, "pod-"+string(pod.UID))
	for _, volume := range pod.Spec.Volumes {
		dir := filepath.Join(volumes, volume.Name)
		if err := errors.Join(os.MkdirAll(dir, 0o700), p.project(ctx, pod, volume.Projected, dir)); err != nil {
			return nil, err
		}
	}
	pathsOf := func(container core.Container, more ...string) *strings.Replacer {
		for _, mount := range container.VolumeMounts {
			more = append(more, mount.MountPath, filepath.Join(volumes, mount.Name))
		}
		return strings.NewReplacer(more...)
	}
	for _, container := range pod.Spec.InitContainers {
		paths := pathsOf(container, "/opt/slotwise", l.Path("hook/target"))
		var command []string
		for _, word := range container.Command {
			command = append(command, paths.Replace(word))
		}
		if !filepath.IsAbs(command[0]) {
			// make image leaves the image's programs here.
			command[0] = filepath.Join(l.Path("build/rootfs"), runtime.GOARCH, "bin", command[0])
		}
		if output, err := l.Output(ctx, nil, command[0], command[1:]...); err != nil {
			return nil, fmt.Errorf("the init container %s: %w: %s", container.Name, err, output)
		}
	}
	main := pod.Spec.Containers[0]
	for _, variable := range main.Env {
		// The lab writes Flink's configuration itself.
		if variable.ValueFrom == nil && !strings.HasPrefix(variable.Name, "FLINK_") {
			variables = append(variables, variable.Name+"="+pathsOf(main).Replace(variable.Value))
		}
	}
	return variables, nil
}

// project writes a volume's annotations and its tokens, each bound to the pod.
func (p *Pods) project(ctx context.Context, pod *core.Pod, volume *core.ProjectedVolumeSource, dir string) error {
	if volume == nil {
		return nil
	}
	for _, source := range volume.Sources {
		var path, content string
		var err error
		if wanted := source.ServiceAccountToken; wanted != nil {
			path = wanted.Path
			content, err = p.kubernetes.TokenOf(ctx, pod, wanted.Audience)
		} else {
			file := source.DownwardAPI.Items[0]
			_, annotation, _ := strings.Cut(strings.TrimSuffix(file.FieldRef.FieldPath, "']"), "['")
			path, content = file.Path, pod.Annotations[annotation]
		}
		if err := errors.Join(err, os.WriteFile(filepath.Join(dir, path), []byte(content), 0o600)); err != nil {
			return err
		}
	}
	return nil
}

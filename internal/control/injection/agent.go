package injection

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"

	core "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"slotwise/internal/control/podpatch"
	"slotwise/internal/source/kube"
)

const (
	agentVolume, agentDir       = "slotwise-agent", "/slotwise/agent"
	identityVolume, identityDir = "slotwise-identity", "/slotwise/identity"
	// caAnnotation carries the authorities into the pod, so that no namespace needs a copy of them.
	caAnnotation = "slotwise/ca"

	// helper is the program in deploy/image that both init containers run.
	helper    = "slotwise-init"
	imageUser = 65532
)

// additions are the items that go into the pod's lists.
type additions struct {
	volumes        []core.Volume
	mounts         []core.VolumeMount
	variables      []core.EnvVar
	initContainers []core.Container
}

// addAgent adds nothing if it fails.
func (i *Injector) addAgent(patch *podpatch.Patch, pod kube.FlinkPod) error {
	spec := patch.Pod.Spec
	index := kube.MainContainerIndex(patch.Pod)
	if index < 0 {
		return errors.New("it is not clear which container is Flink's; name that one " + string(pod.Component))
	}
	main, mainPath := spec.Containers[index], fmt.Sprint("/spec/containers/", index)
	// An autoscaler does not remove a node whose pods have an emptyDir on disk.
	inMemory := &core.EmptyDirVolumeSource{Medium: core.StorageMediumMemory, SizeLimit: new(resource.MustParse("16Mi"))}
	added := additions{
		volumes: []core.Volume{{Name: agentVolume, VolumeSource: core.VolumeSource{EmptyDir: inMemory}}},
		mounts:  []core.VolumeMount{{Name: agentVolume, MountPath: agentDir, ReadOnly: true}},
	}
	if pod.Component == kube.JobManager {
		if err := i.addIdentity(patch, pod, &added); err != nil {
			return err
		}
	}
	added.initContainers = []core.Container{i.initContainer(spec, main)}
	addJavaOption(patch, mainPath, main, &added)
	podpatch.Append(patch, "/spec/volumes", spec.Volumes, added.volumes...)
	podpatch.Append(patch, "/spec/initContainers", spec.InitContainers, added.initContainers...)
	podpatch.Append(patch, mainPath+"/volumeMounts", main.VolumeMounts, added.mounts...)
	podpatch.Append(patch, mainPath+"/env", main.Env, added.variables...)
	return nil
}

// addIdentity gives the hook its token, and the settings that Injected.java reads.
func (i *Injector) addIdentity(patch *podpatch.Patch, pod kube.FlinkPod, added *additions) error {
	set := func(name, value string) {
		added.variables = append(added.variables, core.EnvVar{Name: "SLOTWISE_HOOK_" + name, Value: value})
	}
	set("URL", i.URL)
	set("NAMESPACE", pod.Cluster.Namespace)
	set("CLUSTER_ID", pod.Cluster.ClusterID)
	set("TOKEN_FILE", identityDir+"/token")
	files := []core.VolumeProjection{{ServiceAccountToken: &core.ServiceAccountTokenProjection{Audience: kube.Audience, Path: "token"}}}
	if i.CAFile != "" {
		authorities, err := os.ReadFile(i.CAFile)
		if err != nil {
			return fmt.Errorf("--hook-ca-file: %w", err)
		}
		patch.Annotate(caAnnotation, string(authorities))
		set("CA_FILE", identityDir+"/ca.crt")
		annotation := &core.ObjectFieldSelector{FieldPath: "metadata.annotations['" + caAnnotation + "']"}
		file := core.DownwardAPIVolumeFile{Path: "ca.crt", FieldRef: annotation}
		files = append(files, core.VolumeProjection{DownwardAPI: &core.DownwardAPIProjection{Items: []core.DownwardAPIVolumeFile{file}}})
	}
	projected := core.VolumeSource{Projected: &core.ProjectedVolumeSource{Sources: files}}
	added.volumes = append(added.volumes, core.Volume{Name: identityVolume, VolumeSource: projected})
	added.mounts = append(added.mounts, core.VolumeMount{Name: identityVolume, MountPath: identityDir, ReadOnly: true})
	return nil
}

// initContainer has the resources of Flink's container. The two never run at once, so the pod's QoS class stays the
// same, and so does what a quota or the scheduler counts for it.
func (i *Injector) initContainer(spec core.PodSpec, main core.Container) core.Container {
	return core.Container{
		Name:            kube.InitContainer,
		Image:           i.Image,
		ImagePullPolicy: core.PullIfNotPresent,
		Command:         []string{helper, "install", "/opt/slotwise/" + kube.HookJar, agentDir},
		VolumeMounts:    []core.VolumeMount{{Name: agentVolume, MountPath: agentDir}},
		Resources:       resourcesOf(main),
		SecurityContext: securityFor(spec, main),
	}
}

func resourcesOf(main core.Container) core.ResourceRequirements {
	return core.ResourceRequirements{Requests: withoutDevices(main.Resources.Requests), Limits: withoutDevices(main.Resources.Limits)}
}

func withoutDevices(all core.ResourceList) core.ResourceList {
	kept := core.ResourceList{}
	for name, amount := range all {
		if slices.Contains([]core.ResourceName{core.ResourceCPU, core.ResourceMemory, core.ResourceEphemeralStorage}, name) {
			kept[name] = amount
		}
	}
	return kept
}

// securityFor names a user and a seccomp profile only as the pod does, since OpenShift allows a namespace only some.
func securityFor(spec core.PodSpec, main core.Container) *core.SecurityContext {
	ofMain := cmp.Or(main.SecurityContext, &core.SecurityContext{})
	security := kube.Confined(imageUser)
	security.SeccompProfile = ofMain.SeccompProfile
	user := cmp.Or(ofMain.RunAsUser, cmp.Or(spec.SecurityContext, &core.PodSecurityContext{}).RunAsUser)
	if isRoot := user != nil && *user == 0; !isRoot {
		security.RunAsUser = user
	}
	return security
}

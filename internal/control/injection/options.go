package injection

import (
	"fmt"
	"slices"

	core "k8s.io/api/core/v1"

	"slotwise/internal/control/podpatch"
	"slotwise/internal/source/kube"
)

const (
	toolOptions, launcherOptions = "JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS"

	agentOption = "-javaagent:" + agentDir + "/" + kube.HookJar
	optionsFile = agentDir + "/own-options"
)

// addJavaOption extends a variable that the pod spells out. Any other that it set would hide one from the image or from
// an envFrom, which a webhook can't see. So an init container first saves that value, and Java reads it from the file.
func addJavaOption(patch *podpatch.Patch, mainPath string, main core.Container, added *additions) {
	last := map[string]int{}
	for i, variable := range main.Env {
		last[variable.Name] = i
	}
	for _, name := range []string{toolOptions, launcherOptions} {
		if i, isSet := last[name]; isSet && main.Env[i].ValueFrom == nil {
			patch.Add(fmt.Sprint(mainPath, "/env/", i, "/value"), main.Env[i].Value+" "+agentOption)
			return
		}
	}
	added.initContainers = append(added.initContainers, optionsContainer(main))
	const options = "@" + optionsFile + " " + agentOption
	if i, isSet := last[launcherOptions]; isSet {
		patch.Remove(fmt.Sprint(mainPath, "/env/", i, "/valueFrom"))
		patch.Add(fmt.Sprint(mainPath, "/env/", i, "/value"), options)
		return
	}
	added.variables = append(added.variables, core.EnvVar{Name: launcherOptions, Value: options})
}

// optionsContainer sees the variables and the files that Flink's container would.
func optionsContainer(main core.Container) core.Container {
	return core.Container{
		Name:            kube.OptionsContainer,
		Image:           main.Image,
		ImagePullPolicy: main.ImagePullPolicy,
		Command:         []string{agentDir + "/" + helper, "save-options", optionsFile},
		WorkingDir:      main.WorkingDir,
		EnvFrom:         main.EnvFrom,
		Env:             main.Env,
		VolumeMounts:    append(slices.Clip(main.VolumeMounts), core.VolumeMount{Name: agentVolume, MountPath: agentDir}),
		Resources:       resourcesOf(main),
		SecurityContext: main.SecurityContext,
	}
}

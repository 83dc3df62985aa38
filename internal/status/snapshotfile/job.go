package snapshotfile

import (
	"cmp"
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"

	"slotwise/internal/fleet/quantity"
	"slotwise/internal/settings/yamlfile"
	"slotwise/slots"
	"slotwise/slots/subtasks"
)

// jobFile keeps each amount as it was typed, so that an error can name its field.
type jobFile struct {
	Vertices []vertex `yaml:"vertices"`
}

// list is decoded by the reader, which knows its field.
type list = yaml.Node

type vertex struct {
	ID           string `yaml:"id"`
	CPU          list   `yaml:"cpu"`
	SharingGroup string `yaml:"sharingGroup"`
	CoLocation   string `yaml:"coLocation"`
	ForwardFrom  list   `yaml:"forwardFrom"`
	LocalState   list   `yaml:"localState"`
}

// ReadJob reads a job whose subtasks are to be placed on a snapshot.
func ReadJob(path string) (subtasks.Graph, error) {
	var file jobFile
	if err := yamlfile.Read(path, &file); err != nil {
		return subtasks.Graph{}, err
	}
	var r reader
	var graph subtasks.Graph
	for i, entry := range file.Vertices {
		graph.Vertices = append(graph.Vertices, r.vertex(fmt.Sprintf("vertices[%d]", i), entry))
	}
	return graph, cmp.Or(r.err, graph.Validate())
}

func (r *reader) vertex(path string, entry vertex) subtasks.Vertex {
	const flinksDefaultGroup = "default"
	read := subtasks.Vertex{
		ID:           strings.TrimSpace(entry.ID),
		SharingGroup: cmp.Or(strings.TrimSpace(entry.SharingGroup), flinksDefaultGroup),
		CoLocation:   strings.TrimSpace(entry.CoLocation),
		ForwardFrom:  r.texts(path+".forwardFrom", entry.ForwardFrom),
		LocalState:   r.texts(path+".localState", entry.LocalState),
	}
	for i, text := range r.texts(path+".cpu", entry.CPU) {
		read.CPU = append(read.CPU, quantity.Cores(r.quantity(fmt.Sprintf("%s.cpu[%d]", path, i), text)))
	}
	return read
}

// texts gives "" for a null. In a list of strings, YAML would drop it, and so shift the subtasks after it.
func (r *reader) texts(path string, entry list) (all []string) {
	var texts []*string
	if entry.Decode(&texts) != nil && r.err == nil {
		r.err = &slots.FieldError{Field: path, Problem: "must be a list of single values, such as [a, b]"}
	}
	for _, text := range texts {
		all = append(all, strings.TrimSpace(*cmp.Or(text, new(""))))
	}
	return all
}

package store

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/bytedance/sonic"
	"github.com/bytedance/sonic/encoder"
	"github.com/klauspost/compress/zstd"

	"slotwise/internal/record"
	"slotwise/slots"
)

// A larger window would only cost memory, as evidence repeats itself from node to node.
const windowBytes = 256 << 10

// These fail only for a bad option.
var (
	packer, _ = zstd.NewWriter(nil,
		zstd.WithWindowSize(windowBytes), zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1))
	unpacker, _ = zstd.NewReader(nil)
)

var texts = sync.Pool{New: func() any { return new([]byte) }}

func pack(evidence record.Evidence) ([]byte, error) {
	text := texts.Get().(*[]byte)
	defer texts.Put(text)
	*text = (*text)[:0]
	err := encoder.EncodeInto(text, &evidence, 0)
	// Without a buffer, the encoder would make one as large as the text.
	const usualRatio = 7
	return packer.EncodeAll(*text, make([]byte, 0, len(*text)/usualRatio)), err
}

func unpack(packed []byte) (evidence record.Evidence, err error) {
	text, err := unpacker.DecodeAll(packed, nil)
	if err == nil {
		err = sonic.ConfigStd.Unmarshal(text, &evidence)
	}
	return evidence, err
}

// completeEvidence is for the records of schema 12 and before, which lack the picks, and may lack the nodes that got no slot.
// Planning their inputs again gives those back. If that picks other slots than were picked, it shows none.
func completeEvidence(d *record.Decision) error {
	replayed, steps, err := slots.Explain(d.Inputs)
	d.Explanation = record.Explanation{Steps: slots.Steps{Picks: []slots.Pick{}}, Comparison: comparisonOfSchema12(*d)}
	if err != nil || !slices.EqualFunc(replayed.Jobs, d.Jobs, func(a, b slots.JobOrder) bool { return slices.Equal(a.Order, b.Order) }) {
		return err
	}
	stored := map[string]slots.NodeResult{}
	for _, node := range d.Nodes {
		stored[node.Name] = node
	}
	d.Explanation.Steps, d.Nodes = steps, replayed.Nodes
	for i, node := range d.Nodes {
		node.Reason = inWordsOfSchema12(node.Reason)
		d.Nodes[i] = cmp.Or(stored[node.Name], node)
	}
	return nil
}

var fullButNotGated = regexp.MustCompile(`^(CPU|memory) at \d+%, which [^;]*`)

// inWordsOfSchema12 keeps an old record reading as it did in the release that wrote it.
func inWordsOfSchema12(reason string) string {
	reason = fullButNotGated.ReplaceAllString(reason, "below the gate")
	return strings.Replace(reason, "Flink has blocked its TaskManager", "had no free slot", 1)
}

// comparisonOfSchema12 likewise judges only the slots that were granted.
func comparisonOfSchema12(d record.Decision) record.Comparison {
	d.Jobs = slices.Clone(d.Jobs)
	for i := range d.Jobs {
		d.Jobs[i].Withheld = 0
	}
	return d.Compare()
}

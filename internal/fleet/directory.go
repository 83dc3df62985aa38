package fleet

import (
	"cmp"
	"slices"
	"strings"
)

// directory finds nodes by name and by address. Those seldom change, so snapshots share it until they do.
type directory struct {
	// names are in order, and positions says where each one is, also by its aliases.
	names     []string
	positions map[string]int
	// byAddress has the name of a node, or "" for an address that several nodes have.
	byAddress map[address]string
}

// newDirectory takes the machines of all sources, so a name may come more than once.
func newDirectory(machines []Machine) *directory {
	d := &directory{positions: map[string]int{}, byAddress: map[address]string{}}
	aliases := aliasesOf(machines)
	for _, machine := range machines {
		machine.Name = cmp.Or(aliases[machine.Name], machine.Name)
		d.names = append(d.names, machine.Name)
		for _, host := range machine.Addresses {
			at := addressOf(host)
			if owner, isTaken := d.byAddress[at]; isTaken && owner != machine.Name {
				d.byAddress[at] = ""
			} else {
				d.byAddress[at] = machine.Name
			}
		}
	}
	slices.Sort(d.names)
	d.names = slices.Compact(d.names)
	for position, name := range d.names {
		d.positions[name] = position
		d.byAddress[addressOf(name)] = name // A node's name wins over another node's address.
	}
	for alias, name := range aliases {
		d.positions[alias] = d.positions[name]
	}
	delete(d.byAddress, address{})
	return d
}

// aliasesOf has Kubernetes' name of each machine that another source knows by its host name, which can differ in letter
// case and in its domain. It goes by the short name, where each side has only one such machine.
func aliasesOf(machines []Machine) map[string]string {
	ofKubernetes, ofOthers := map[string][]string{}, map[string][]string{}
	for _, machine := range machines {
		side := ofOthers
		if machine.Offer != nil {
			side = ofKubernetes
		}
		short, _, _ := strings.Cut(addressOf(machine.Name).name, ".")
		if short != "" && !slices.Contains(side[short], machine.Name) {
			side[short] = append(side[short], machine.Name)
		}
	}
	aliases := map[string]string{}
	for short, names := range ofOthers {
		if len(names) == 1 && len(ofKubernetes[short]) == 1 {
			aliases[names[0]] = ofKubernetes[short][0]
		}
	}
	return aliases
}

// haveSameDirectory reports whether two lists of machines have the same names and addresses.
func haveSameDirectory(a, b []Machine) bool {
	return slices.EqualFunc(a, b, func(x, y Machine) bool { return x.Name == y.Name && slices.Equal(x.Addresses, y.Addresses) })
}

package fleet

import "slices"

// podTable gives each pod a number. The indexes hold those numbers and no pointers, which spares the
// garbage collector most of its work on a large fleet.
type podTable struct {
	pods []*Pod
	// free are the numbers of removed pods.
	free []podNumber
}

type podNumber int32

func (t *podTable) add(pod *Pod) podNumber {
	if len(t.free) == 0 {
		t.pods = append(t.pods, pod)
		return podNumber(len(t.pods) - 1)
	}
	number := t.free[len(t.free)-1]
	t.free = t.free[:len(t.free)-1]
	t.pods[number] = pod
	return number
}

func (t *podTable) remove(number podNumber) {
	t.pods[number] = nil
	t.free = append(t.free, number)
}

// podIndex finds pods by a key that few of them share. Only a key with several pods pays for a list.
type podIndex[Key comparable] struct {
	table   *podTable
	sole    map[Key]podNumber
	several map[Key][]podNumber
}

func newPodIndex[Key comparable](table *podTable) podIndex[Key] {
	return podIndex[Key]{table: table, sole: map[Key]podNumber{}, several: map[Key][]podNumber{}}
}

func (x podIndex[Key]) add(key Key, number podNumber) {
	other, hasOne := x.sole[key]
	switch {
	case hasOne:
		x.several[key] = []podNumber{other, number}
		delete(x.sole, key)
	case x.several[key] != nil:
		x.several[key] = append(x.several[key], number)
	default:
		x.sole[key] = number
	}
}

func (x podIndex[Key]) remove(key Key, number podNumber) {
	others := without(x.several[key], number)
	delete(x.sole, key)
	delete(x.several, key)
	if len(others) == 1 {
		x.sole[key] = others[0]
	} else if len(others) > 1 {
		x.several[key] = others
	}
}

// find returns no pod unless exactly one of the key's pods matches.
func (x podIndex[Key]) find(key Key, matches func(*Pod) bool) (*Pod, podNumber) {
	numbers := x.several[key]
	if number, hasOne := x.sole[key]; hasOne {
		numbers = []podNumber{number}
	}
	isWanted := func(number podNumber) bool { return matches(x.table.pods[number]) }
	first := slices.IndexFunc(numbers, isWanted)
	if first < 0 || slices.ContainsFunc(numbers[first+1:], isWanted) {
		return nil, 0
	}
	return x.table.pods[numbers[first]], numbers[first]
}

// without leaves the list unchanged.
func without[T comparable](list []T, unwanted T) []T {
	return slices.DeleteFunc(slices.Clone(list), func(item T) bool { return item == unwanted })
}

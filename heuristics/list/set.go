package list

import "hash/maphash"

// set holds strings as 128-bit keyed hashes: a third of the memory of the
// strings themselves, and nothing for the collector to trace. The key is random
// in each process, so no value can be crafted to collide with an entry.
type set map[[2]uint64]struct{}

var seeds = [2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()}

func setKey(s string) [2]uint64 {
	return [2]uint64{maphash.String(seeds[0], s), maphash.String(seeds[1], s)}
}

func (s *set) add(value string) {
	if *s == nil {
		*s = set{}
	}
	(*s)[setKey(value)] = struct{}{}
}

func (s set) has(value string) bool {
	if len(s) == 0 {
		return false
	}
	_, ok := s[setKey(value)]
	return ok
}

package document

import "strings"

// Paths is a compiled set of dotted field paths. It is safe for concurrent use.
type Paths struct {
	root  node
	count int
}

// node is one segment of a path.
type node struct {
	name     string
	slot     int // index of the path that ends here, or -1
	children [32][]*node
	branches bool
}

// Compile prepares distinct paths for reading. A path's index is its slot in
// [Reader.Field].
func Compile(paths []string) *Paths {
	p := &Paths{root: node{slot: -1}, count: len(paths)}
	for slot, path := range paths {
		n := &p.root
		for name := range strings.SplitSeq(path, ".") {
			child, _ := n.step([]byte(name))
			if child == nil {
				child = &node{name: name, slot: -1}
				b := bucket([]byte(name))
				n.children[b], n.branches = append(n.children[b], child), true
			}
			n = child
		}
		n.slot = slot
	}
	return p
}

func bucket(key []byte) byte {
	if len(key) == 0 {
		return '.' % 32
	}
	return key[0] % 32
}

// step follows the first segment of a key. rest is nil when it was the last.
func (n *node) step(key []byte) (child *node, rest []byte) {
	for _, c := range n.children[bucket(key)] {
		size := len(c.name)
		if len(key) == size && string(key) == c.name {
			return c, nil
		}
		if len(key) > size && key[size] == '.' && string(key[:size]) == c.name {
			return c, key[size+1:]
		}
	}
	return nil, nil
}

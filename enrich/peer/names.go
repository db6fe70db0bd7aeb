package peer

import (
	"cmp"
	"slices"
	"strings"

	"github.com/winnow/winnow/heuristics/list"
)

// Name is a user or entity in lower case, with its domain if it was given one.
type Name struct{ Bare, Domain string }

// UserName reads DOMAIN\user, user@domain, or a user and its domain apart.
func UserName(user, domain string) Name {
	user, within := list.SplitAccount(strings.ToLower(user))
	domain = cmp.Or(within, domain)
	if domain == "-" || domain == "." {
		domain = ""
	}
	if user == "-" {
		return Name{}
	}
	return Name{strings.TrimSpace(user), strings.ToLower(domain)}
}

// HostName reads a short or full host name, or an address.
func HostName(host string) Name {
	host = strings.TrimRight(strings.ToLower(host[strings.LastIndexByte(host, '\\')+1:]), ".$")
	if addr, ok := list.ParseAddr(host); ok {
		return Name{Bare: addr.String()}
	}
	if host == "-" {
		return Name{}
	}
	bare, domain, _ := strings.Cut(host, ".")
	return Name{bare, domain}
}

// sameDomain also takes CORP for corp.example, and no domain for any.
func sameDomain(a, b string) bool {
	if len(a) > len(b) {
		a, b = b, a
	}
	return a == "" || a == b || !strings.Contains(a, ".") && strings.HasPrefix(b, a) && b[len(a)] == '.'
}

// Roster numbers names, so that the spellings of one user or host share a number
// and namesakes in different domains do not.
type Roster struct {
	// Names is sorted, and holds the fullest spelling of each.
	Names []Name
	first map[string]int32 // by bare name
	// namesakes lists the later holders of a bare name, by their domain's first label.
	namesakes map[Name][]int32
}

// newRoster takes every spelling seen, in any order.
func newRoster(seen []Name) Roster {
	dots := func(n Name) int { return min(strings.Count(n.Domain, "."), 1) + min(len(n.Domain), 1) }
	slices.SortFunc(seen, func(a, b Name) int {
		return cmp.Or(strings.Compare(a.Bare, b.Bare), dots(b)-dots(a), strings.Compare(a.Domain, b.Domain))
	})
	var r Roster
	r.index()
	// Fuller spellings come first. One that fits several stays a name of its own.
	for _, name := range slices.Compact(seen) {
		if r.Find(name) < 0 {
			r.Names = append(r.Names, name)
			r.enter(int32(len(r.Names) - 1))
		}
	}
	return r
}

func (r *Roster) index() {
	r.first, r.namesakes = make(map[string]int32, len(r.Names)), map[Name][]int32{}
	for i := range r.Names {
		r.enter(int32(i))
	}
}

func (r *Roster) enter(i int32) {
	name := r.Names[i]
	if _, known := r.first[name.Bare]; known {
		r.namesakes[name.short()] = append(r.namesakes[name.short()], i)
	} else {
		r.first[name.Bare] = i
	}
}

func (n Name) short() Name {
	label, _, _ := strings.Cut(n.Domain, ".")
	return Name{n.Bare, label}
}

// Find returns the number of a name, or -1 if it is unknown or could be several.
func (r *Roster) Find(name Name) int32 {
	first, known := r.first[name.Bare]
	if !known {
		return -1
	}
	if r.Names[first].Domain == name.Domain {
		return first
	}
	found, fits := int32(-1), 0
	if sameDomain(r.Names[first].Domain, name.Domain) {
		found, fits = first, 1
	}
	for _, i := range r.namesakes[name.short()] {
		if other := r.Names[i].Domain; other == name.Domain {
			return i
		} else if sameDomain(other, name.Domain) {
			found, fits = i, fits+1
		}
	}
	if shared := int(first)+1 < len(r.Names) && r.Names[first+1].Bare == name.Bare; fits != 1 || shared && name.Domain == "" {
		return -1
	}
	return found
}

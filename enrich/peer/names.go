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
	user, _, _ = strings.Cut(strings.ToLower(user), "(uid=") // as PAM logs it
	if i := strings.LastIndexByte(user, '\\'); i >= 0 {
		user, domain = user[i+1:], strings.Trim(user[:i], `\`)
	}
	if bare, after, found := strings.Cut(user, "@"); found && bare != "" {
		user, domain = bare, after
	}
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
}

// newRoster takes every spelling seen, in any order.
func newRoster(seen []Name) Roster {
	dots := func(n Name) int { return min(strings.Count(n.Domain, "."), 1) + min(len(n.Domain), 1) }
	slices.SortFunc(seen, func(a, b Name) int {
		return cmp.Or(strings.Compare(a.Bare, b.Bare), dots(b)-dots(a), strings.Compare(a.Domain, b.Domain))
	})
	r := Roster{first: map[string]int32{}}
	// Fuller spellings come first. One that fits several stays a name of its own.
	for _, name := range slices.Compact(seen) {
		if _, known := r.first[name.Bare]; !known {
			r.first[name.Bare] = int32(len(r.Names))
		}
		if r.Find(name) < 0 {
			r.Names = append(r.Names, name)
		}
	}
	return r
}

func (r *Roster) index() {
	r.first = make(map[string]int32, len(r.Names))
	for i, name := range slices.Backward(r.Names) {
		r.first[name.Bare] = int32(i)
	}
}

// Find returns the number of a name, or -1 if it is unknown or could be several.
func (r *Roster) Find(name Name) int32 {
	first, known := r.first[name.Bare]
	found, fits := int32(-1), 0
	for i := first; known && int(i) < len(r.Names) && r.Names[i].Bare == name.Bare; i++ {
		other := r.Names[i].Domain
		if other == name.Domain {
			return i
		}
		if ambiguous := other == "" && i > first; !ambiguous && sameDomain(other, name.Domain) {
			found, fits = i, fits+1
		}
	}
	if fits != 1 {
		return -1
	}
	return found
}

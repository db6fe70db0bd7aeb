package device

import (
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

const (
	// lstmShare is the autoencoder's part in a new shape's surprise. The rest is the n-gram's.
	lstmShare = 0.35
	// backgroundShare is how much of the background's surprise is forgiven.
	backgroundShare = 0.75
)

// fleet is the distribution of the fleet's shapes. A name repeats a known shape,
// or brings a new one as often as shapes occur only once.
type fleet struct {
	counts        map[string]int
	names, single int
	grams         *ngram
}

func newFleet(counts map[string]int) *fleet {
	f := &fleet{counts: counts, grams: newNgram()}
	for shape, count := range counts {
		if f.names += count; count == 1 {
			f.single++
		}
		f.grams.add(shape, 1)
	}
	return f
}

// view is how the fleet looks to one name.
type view struct {
	// others counts the other names with its shape.
	others int
	// spelling is the n-gram's surprise at its shape.
	spelling float64
}

// view leaves the name out of the fleet if it is a member. It must not run
// concurrently for members.
func (f *fleet) view(shape string, member bool) view {
	v := view{others: f.counts[shape]}
	if member && v.others > 0 {
		if v.others--; v.others == 0 {
			f.grams.add(shape, -1)
			defer f.grams.add(shape, 1)
		}
	}
	v.spelling = floats.Sum(f.grams.losses(make([]float64, 0, 32), shape))
	return v
}

// surprise returns minus the log of a name's chance, given the surprise at its
// shape as a new one.
func (f *fleet) surprise(others int, novel float64) float64 {
	return math.Log(float64(f.names+1)) -
		floats.LogSumExp([]float64{math.Log(float64(f.single+1)) - novel, math.Log(max(float64(others)-0.5, 0))})
}

const (
	// weedRounds is how often the fleet and the rogues' shares are fitted in turn.
	weedRounds = 4
	// oddShare is the share of any fleet that is taken to be named freely. Such
	// names stay in, so that the threshold allows for them.
	oddShare = 0.05
)

// weed returns the shapes that belong to the fleet. It drops those that a tool's
// random names or the prior explain better than the rest of the fleet does, each
// weighted by its estimated share of the names. The first round knows only
// repeated shapes, so that random names cannot vouch for one another.
func weed(counts map[string]int, usePrior bool) map[string]int {
	shapes, names := slices.Sorted(maps.Keys(counts)), 0.0
	sources := make([][2]float64, len(shapes))
	for i, shape := range shapes {
		if sources[i] = [2]float64{random(shape), math.Inf(-1)}; usePrior {
			sources[i][1] = prior(shape)
		}
		names += float64(counts[shape])
	}
	kept, shares := maps.Clone(counts), [2]float64{0.05, 0.01}
	maps.DeleteFunc(kept, func(_ string, count int) bool { return count < 3 })
	for range weedRounds {
		f, next, dropped := newFleet(kept), map[string]int{}, [2]float64{1, 1}
		for i, shape := range shapes {
			asRandom, asPrior := math.Log(shares[0])+sources[i][0], math.Log(shares[1])+sources[i][1]
			if !math.IsInf(max(asRandom, asPrior), -1) {
				// A repeated shape vouches for itself whether or not it was kept.
				v := f.view(shape, true)
				asFleet := math.Log(float64(f.names+1)/names) - f.surprise(counts[shape]-1, v.spelling)
				if asPrior > max(asFleet, asRandom) {
					dropped[1] += float64(counts[shape])
					continue
				} else if asRandom > max(asFleet, math.Log(oddShare)+generic(shape)) {
					dropped[0] += float64(counts[shape])
					continue
				}
			}
			next[shape] = counts[shape]
		}
		kept, shares = next, [2]float64{dropped[0] / names, max(dropped[1]/names, 0.01)}
	}
	return kept
}

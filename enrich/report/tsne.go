package report

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/winnow/winnow/enrich/model"
)

const (
	perplexity = 20
	// Attraction is exaggerated for the first steps, so that clusters form.
	steps, earlySteps, exaggeration = 350, 120, 8
)

type point struct{ x, y float32 }

type link struct {
	other  int
	weight float64
}

// tsne places vectors in the plane so that neighbours stay together. Attraction
// runs over each one's nearest neighbours, and repulsion over all pairs, which
// for the 5,000 of a map is quicker than a tree.
func tsne(ctx context.Context, vectors [][]float32, progress func(done, total int)) ([]point, error) {
	n := len(vectors)
	links, err := affinities(ctx, vectors)
	random := rand.New(rand.NewPCG(14, 15))
	at, speed, push, sums := make([]point, n), make([]point, n), make([]point, n), make([]float64, n)
	for i := range at {
		at[i] = point{float32(random.NormFloat64()) / 100, float32(random.NormFloat64()) / 100}
	}
	for step := 0; step < steps && err == nil && n > 1; step++ {
		progress(step, steps)
		err = model.Each(ctx, n, func() func(int) { return func(i int) { push[i], sums[i] = repulsion(at, at[i]) } })
		total, pull, momentum := 0.0, float32(1), float32(0.8)
		for _, sum := range sums {
			total += sum
		}
		if step < earlySteps {
			pull, momentum = exaggeration, 0.5
		}
		rate := max(float32(n)/exaggeration, 2)
		for i, p := range at {
			force := point{push[i].x / float32(total), push[i].y / float32(total)}
			for _, l := range links[i] {
				dx, dy := at[l.other].x-p.x, at[l.other].y-p.y
				strength := pull * float32(l.weight) / (1 + dx*dx + dy*dy)
				force = point{force.x + strength*dx, force.y + strength*dy}
			}
			speed[i] = point{momentum*speed[i].x + rate*force.x, momentum*speed[i].y + rate*force.y}
		}
		for i := range at {
			at[i] = point{at[i].x + speed[i].x, at[i].y + speed[i].y}
		}
	}
	return at, err
}

func repulsion(all []point, p point) (force point, similarity float64) {
	sum := float32(-1) // p is among all
	for _, other := range all {
		dx, dy := p.x-other.x, p.y-other.y
		q := 1 / (1 + dx*dx + dy*dy)
		sum, force.x, force.y = sum+q, force.x+q*q*dx, force.y+q*q*dy
	}
	return force, float64(max(sum, 1e-9))
}

// affinities returns symmetric weights that sum to 1.
func affinities(ctx context.Context, vectors [][]float32) ([][]link, error) {
	n := len(vectors)
	nearest := make([][]link, n)
	err := model.Each(ctx, n, func() func(int) {
		candidates := make([]link, 0, n)
		return func(i int) {
			candidates = candidates[:0]
			for j, other := range vectors {
				distance := float32(0)
				for k, v := range vectors[i] {
					distance += (v - other[k]) * (v - other[k])
				}
				if j != i {
					candidates = append(candidates, link{j, float64(distance)})
				}
			}
			slices.SortFunc(candidates, func(a, b link) int { return cmp.Compare(a.weight, b.weight) })
			nearest[i] = weigh(slices.Clone(candidates[:min(len(candidates), 3*perplexity)]))
		}
	})
	links := make([][]link, n)
	for i, neighbours := range nearest {
		for _, l := range neighbours {
			weight := l.weight / float64(2*n)
			links[i], links[l.other] = append(links[i], link{l.other, weight}), append(links[l.other], link{i, weight})
		}
	}
	return links, err
}

// weigh turns ascending squared distances into chances of the wanted perplexity.
func weigh(links []link) []link {
	chances := make([]float64, len(links))
	for low, high, round := math.Log(1e-2), math.Log(1e5), 0; round < 30; round++ {
		sharpness, sum, entropy := math.Exp((low+high)/2), 0.0, 0.0
		for k, l := range links {
			chances[k] = math.Exp(-sharpness * (l.weight - links[0].weight))
			sum += chances[k]
		}
		for k := range chances {
			chances[k] /= sum
			entropy -= chances[k] * math.Log(chances[k]+1e-300)
		}
		if entropy > math.Log(min(perplexity, 1+float64(len(links))/4)) {
			low = (low + high) / 2
		} else {
			high = (low + high) / 2
		}
	}
	for k := range links {
		links[k].weight = chances[k]
	}
	return links
}

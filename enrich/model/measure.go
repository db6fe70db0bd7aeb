package model

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/integrate"
	"gonum.org/v1/gonum/stat"
)

// NoScore ranks below every score.
const NoScore = -math.MaxFloat64

// Threshold returns the least score that at most a share of scores is above.
func Threshold(scores []float64, share float64) float64 {
	if len(scores) == 0 {
		return math.MaxFloat64
	}
	sorted := slices.Sorted(slices.Values(scores))
	return sorted[len(sorted)-1-min(int(share*float64(len(sorted))), len(sorted)-1)]
}

// Above returns the share of scores that is above a threshold.
func Above(scores []float64, threshold float64) float64 {
	above := 0
	for _, score := range scores {
		if score > threshold {
			above++
		}
	}
	return float64(above) / float64(max(len(scores), 1))
}

// Point is a point of a ROC curve.
type Point struct {
	False float64 `json:"false"`
	True  float64 `json:"true"`
}

// Separation says how well a score tells two classes apart.
type Separation struct {
	AUC float64 `json:"auc"`
	// Found is the share of the high class above the threshold that lets only the
	// allowed share of the low class pass.
	Found float64 `json:"found"`
	// Curve is the ROC curve, thinned out.
	Curve []Point `json:"curve,omitempty"`
}

// Separate measures scores that should be high against those that should be low.
func Separate(high, low []float64, allowed float64) Separation {
	if len(high) == 0 || len(low) == 0 {
		return Separation{}
	}
	scores, classes := slices.Concat(high, low), make([]bool, len(high)+len(low))
	for i := range high {
		classes[i] = true
	}
	stat.SortWeightedLabeled(scores, classes, nil)
	trues, falses, _ := stat.ROC(nil, scores, classes, nil)
	s := Separation{AUC: integrate.Trapezoidal(falses, trues), Found: Above(high, Threshold(low, allowed))}
	last := Point{-1, -1}
	for i := range trues {
		if p := (Point{falses[i], trues[i]}); p.False-last.False+p.True-last.True > 0.01 || i == len(trues)-1 {
			s.Curve, last = append(s.Curve, p), p
		}
	}
	return s
}

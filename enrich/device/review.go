package device

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/winnow/winnow/enrich/model"
)

// Finding is a name of the fleet as it is listed for review.
type Finding struct {
	Name      string    `json:"name"`
	Score     float64   `json:"score"`
	Anomalous bool      `json:"anomalous"`
	FirstSeen time.Time `json:"first_seen,omitzero"`
	LastSeen  time.Time `json:"last_seen,omitzero"`
	Users     []string  `json:"users"`
	// MoreUsers is set if Users does not list them all.
	MoreUsers bool `json:"more_users"`
}

// maxRandom keeps one password spray from filling the whole list.
const maxRandom = 5

func instant(seconds int64) time.Time {
	if seconds == 0 {
		return time.Time{}
	}
	return time.Unix(seconds, 0).UTC()
}

// Review is what an analyst is handed.
type Review struct {
	Strangest []Finding `json:"strangest"`
	// MoreRandom counts the random names that were left out of Strangest.
	MoreRandom  int     `json:"more_random_names"`
	Conventions []Shape `json:"conventions"`
}

// reviewedFile holds the names that an analyst has looked at, one on each line.
const reviewedFile = "reviewed-devices.txt"

// MarkReviewed takes names off the review list. They are still flagged.
func MarkReviewed(store model.Store, names []string) error {
	f, err := os.OpenFile(filepath.Join(string(store), reviewedFile), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o640)
	if err != nil {
		return err
	}
	_, err = f.WriteString(strings.Join(names, "\n") + "\n")
	return errors.Join(err, f.Close())
}

// Review returns up to n names that are outside every convention, have no excuse
// and are not yet reviewed, the strangest first.
func (r *Reader) Review(m *Model, store model.Store, n int) (Review, error) {
	if m == nil {
		return Review{}, fmt.Errorf("there is no device model in %s; run winnow train device", store)
	} else if m.Why != "" {
		return Review{}, errors.New(m.Why)
	}
	text, err := os.ReadFile(filepath.Join(string(store), reviewedFile))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return Review{}, err
	}
	reviewed := map[string]bool{}
	for name := range strings.Lines(string(text)) {
		reviewed[Normal(name)] = true
	}
	review, records, now, random := Review{Conventions: m.Conventions()}, slices.Clone(m.Records), time.Now(), 0
	slices.SortStableFunc(records, func(a, b Record) int { return cmp.Compare(b.Score, a.Score) })
	for i, record := range records {
		if m.conventional(m.masker.shape(record.Name)) || reviewed[record.Name] || r.standing(&assessment{name: record.Name, record: &records[i]}, now) != "" {
			continue
		}
		if record.Random {
			random++
		}
		if len(review.Strangest) < n && (!record.Random || random <= max(maxRandom, n/5)) {
			review.Strangest = append(review.Strangest, Finding{
				record.Name, record.Score, record.Score > m.Threshold, instant(record.First), instant(record.Last),
				record.Users, record.Accounts > len(record.Users),
			})
		} else if record.Random {
			review.MoreRandom++
		}
	}
	return review, nil
}

// Embedded is a name with its place in the autoencoder's space.
type Embedded struct {
	Name, Shape             string
	Score                   float64
	Anomalous, Conventional bool
	Vector                  []float32
}

// Embed returns about n names: every anomalous one up to n, and an even sample of the rest.
func (m *Model) Embed(n int) (embedded []Embedded) {
	var usual []Embedded
	j := m.newJudge()
	for _, r := range m.Records {
		a := j.assess(r.Name)
		if e := (Embedded{Name: r.Name, Shape: a.shape, Score: a.score, Anomalous: a.strange, Conventional: m.conventional(a.shape)}); a.strange {
			embedded = append(embedded, e)
		} else {
			usual = append(usual, e)
		}
	}
	slices.SortStableFunc(embedded, func(a, b Embedded) int { return cmp.Compare(b.Score, a.Score) })
	embedded = embedded[:min(len(embedded), n)]
	room := min(max(n-len(embedded), n/5), len(usual))
	for k := range room {
		embedded = append(embedded, usual[k*len(usual)/room])
	}
	for i := range embedded {
		j.pass.run(embedded[i].Shape)
		vector := j.pass.embedding()
		embedded[i].Vector = vector[:]
	}
	return embedded
}

package device

import (
	"cmp"
	"slices"
	"time"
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

// Strangest returns up to n names that are outside every convention, have no
// excuse and are not reviewed. It also counts the random names that it left out.
func (r *Reader) Strangest(m *Model, n int, reviewed func(name string) bool) (findings []Finding, moreRandom int) {
	records, now, random := slices.Clone(m.Records), time.Now(), 0
	slices.SortStableFunc(records, func(a, b Record) int { return cmp.Compare(b.Score, a.Score) })
	for i, record := range records {
		if m.conventional(m.masker.shape(record.Name)) || reviewed(record.Name) || r.standing(&assessment{name: record.Name, record: &records[i]}, now) != "" {
			continue
		}
		if record.Random {
			random++
		}
		if len(findings) < n && (!record.Random || random <= max(maxRandom, n/5)) {
			findings = append(findings, Finding{
				record.Name, record.Score, record.Score > m.Threshold, instant(record.First), instant(record.Last),
				record.Users, record.Accounts > len(record.Users),
			})
		} else if record.Random {
			moreRandom++
		}
	}
	return findings, moreRandom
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

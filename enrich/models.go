package enrich

import (
	"fmt"
	"slices"
	"sync"

	"github.com/zeebo/xxh3"

	"github.com/winnow/winnow/enrich/device"
	"github.com/winnow/winnow/enrich/feedback"
	"github.com/winnow/winnow/enrich/model"
	"github.com/winnow/winnow/enrich/peer"
	"github.com/winnow/winnow/plugin"
)

// The models' names.
const (
	PeerModel     = "peer"
	DeviceModel   = "device"
	FeedbackModel = "feedback"
)

// ModelNames lists the models in the order to train them: the last reads the others.
var ModelNames = []string{PeerModel, DeviceModel, FeedbackModel}

// Models are the models in use.
type Models struct {
	Peer     model.Loaded[peer.Model]
	Device   model.Loaded[device.Model]
	Feedback model.Loaded[feedback.Model]
}

// LoadModels loads the models in store. It reads only those that differ from previous.
func LoadModels(store model.Store, previous Models) Models {
	var m Models
	var loading sync.WaitGroup
	loading.Go(func() { m.Peer = model.Load(store, PeerModel, previous.Peer) })
	m.Device, m.Feedback = model.Load(store, DeviceModel, previous.Device), model.Load(store, FeedbackModel, previous.Feedback)
	loading.Wait()
	return m
}

// states is in the order of ModelNames.
func (m Models) states() []model.State {
	return []model.State{m.Peer.State, m.Device.State, m.Feedback.State}
}

// Faults names the model files that were refused.
func (m Models) Faults() (faults []string) {
	for _, state := range m.states() {
		faults = append(faults, state.Refused...)
	}
	return faults
}

// present names the models that there are, by their initials.
func (m Models) present() (initials string) {
	for _, state := range m.states() {
		if state.Checksum != "" {
			initials += "-" + state.Name[:1]
		}
	}
	return initials
}

func (m Models) fingerprint() string {
	sums := m.Peer.Checksum + m.Device.Checksum + m.Feedback.Checksum
	if sums == "" {
		return ""
	}
	return fmt.Sprintf("-%08x", uint32(xxh3.HashString(sums)))
}

// due names the models to train now. One that was trained from files is left
// alone, since the cluster may not hold what it learnt from.
func (e *Engine) due() (names []string) {
	for i, state := range e.Models.states() {
		every := e.Settings.Training.Every
		if ModelNames[i] == FeedbackModel && every > 0 {
			every = min(every, e.Settings.Feedback.Every)
		}
		if every > 0 && !state.FromFiles && !slices.ContainsFunc(state.Versions, func(v model.Version) bool { return v.Age() < every }) {
			names = append(names, ModelNames[i])
		}
	}
	return names
}

// ages returns the models in use with when they were trained.
func (m Models) ages() (ages []plugin.Model) {
	for _, state := range m.states() {
		if state.Checksum != "" {
			ages = append(ages, plugin.Model{Name: state.Name, Trained: state.Written})
		}
	}
	return ages
}

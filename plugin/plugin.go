// Package plugin is the contract between winnow's host and an enricher, and the
// SDK for writing one.
//
// An enricher implements [Enricher], optionally [Trainer], and calls [Serve].
// It never sees credentials or the cluster: it says what it reads and writes,
// and the host fetches, hands over and writes back. Package document reads the
// alerts. The wire format is proto/v1 and only grows by optional fields.
package plugin

import (
	"context"
	"errors"
	"time"
)

// MaxBatch is the most bytes of alerts that one [Batch] holds. A larger alert
// travels alone.
const MaxBatch = 1 << 20

// ErrStale means that a batch was cut for a revision no longer in force. The
// host cuts it again.
var ErrStale = errors.New("the batch is for another revision")

// An Enricher adds fields to alerts. Its methods are called concurrently.
type Enricher interface {
	// Load puts a setup in force and describes it. The host calls it first, and
	// then every second or so, so it must be quick when nothing has changed.
	// After an error the previous setup must stay in force.
	Load(ctx context.Context, setup Setup) (Description, error)

	// Enrich returns one JSON object for each alert, in order: the value of its
	// winnow key. Trouble with one alert belongs in that object's "error". An
	// error, a crash or a missed deadline makes the host restart the enricher
	// and send the alerts one by one to find the cause.
	Enrich(ctx context.Context, batch Batch) ([][]byte, error)
}

// Setup is what an enricher loads.
type Setup struct {
	// Settings is the enricher's part of the configuration, as JSON.
	Settings []byte
	// Snapshot is set after a restart, to the last [Description.Snapshot].
	Snapshot []byte
}

// Description is what the host needs to know about a loaded enricher.
type Description struct {
	// Revision changes when open alerts should be scored again, and whenever
	// Reads does.
	Revision string
	// Writes lists the fields of a result, without the "winnow." prefix.
	Writes []Field
	// Reads lists the paths that the enricher is given of each alert.
	Reads []string
	// Closed matches the alerts that analysts are done with. The rest are open.
	Closed []Match
	// Snapshot lets a restarted enricher resume this setup even if its files
	// have since been broken. The host does not look inside.
	Snapshot []byte
	// Notes are for the operator, and are logged when they first appear.
	Notes []string
	// Faults say what the enricher has to work without, such as a damaged model.
	// They are logged as errors, and make a command that ends fail.
	Faults []string
	// Refusal is set if the settings are in force but the files are not, since one is broken.
	Refusal string
	// Due names the models that a [Trainer] wants to train now.
	Due []string
	// Models and Counts are for the host's metrics.
	Models []Model
	Counts []Count
}

// Model is a model in use.
type Model struct {
	Name    string
	Trained time.Time
}

// Count is how often something has happened since the enricher started.
type Count struct {
	// Name is a metric's name, and Label the value of its one label.
	Name, Label string
	Value       uint64
}

// Field is a field that an enricher writes.
type Field struct {
	Path string
	Type FieldType
}

// FieldType is the type under which a field is mapped.
type FieldType string

// The types that fields can have.
const (
	Keyword FieldType = "keyword"
	Float   FieldType = "float"
	Boolean FieldType = "boolean"
)

// Batch is a set of alerts to enrich.
type Batch struct {
	// Revision is that of the description whose Reads the alerts were cut to.
	Revision string
	// Alerts are JSON objects. They never hold keys in winnow's namespace.
	Alerts [][]byte
	// Failure, if set, says why these alerts could not be scored. The enricher
	// then does the least it can and reports it as their "error".
	Failure string
}

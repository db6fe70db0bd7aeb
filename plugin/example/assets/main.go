// Command assets is an example plugin. It adds a host's owner and criticality
// from a CSV file with the columns host, owner and criticality.
package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"
	"sync/atomic"

	"github.com/go-json-experiment/json"

	"github.com/winnow/winnow/plugin"
	"github.com/winnow/winnow/plugin/document"
	"github.com/winnow/winnow/plugin/table"
)

func main() { plugin.Serve(&assets{}) }

// reads are where Elastic and Wazuh name the host.
var reads = []string{"host.name", "agent.name"}

type assets struct{ current atomic.Pointer[inventory] }

type inventory struct {
	revision string
	results  map[string][]byte // by short host name
}

type asset struct {
	Owner       string `json:"owner,omitempty"`
	Criticality string `json:"criticality,omitempty"`
}

func short(host string) string {
	name, _, _ := strings.Cut(strings.ToLower(host), ".")
	return name
}

func (a *assets) Load(_ context.Context, setup plugin.Setup) (plugin.Description, error) {
	var settings struct {
		File string `json:"file"`
	}
	if err := json.Unmarshal(setup.Settings, &settings, json.RejectUnknownMembers(true)); err != nil {
		return plugin.Description{}, err
	}
	info, err := os.Stat(settings.File)
	if err != nil {
		return plugin.Description{}, err
	}
	next := &inventory{fmt.Sprint(settings.File, info.Size(), info.ModTime().UnixNano()), map[string][]byte{}}
	if current := a.current.Load(); current == nil || current.revision != next.revision {
		if err := table.Read(settings.File, []string{"host", "owner", "criticality"}, func(row *table.Row) (err error) {
			next.results[short(row.Get("host"))], err = json.Marshal(asset{row.Get("owner"), row.Get("criticality")})
			return err
		}); err != nil {
			return plugin.Description{}, err
		}
		a.current.Store(next)
	}
	return plugin.Description{
		Revision: next.revision, Reads: reads,
		Writes: []plugin.Field{{Path: "owner", Type: plugin.Keyword}, {Path: "criticality", Type: plugin.Keyword}},
	}, nil
}

func (a *assets) Enrich(_ context.Context, batch plugin.Batch) (results [][]byte, _ error) {
	current, reader := a.current.Load(), document.Compile(reads).NewReader()
	for _, alert := range batch.Alerts {
		result := []byte("{}")
		if reader.Read(alert) == nil {
			if name := short(cmp.Or(reader.Field(0).Text(), reader.Field(1).Text())); name != "" && current.results[name] != nil {
				result = current.results[name]
			}
		}
		results = append(results, result)
	}
	return results, nil
}

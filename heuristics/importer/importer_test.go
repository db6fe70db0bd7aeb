package importer

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/winnow/winnow/heuristics"
	"github.com/winnow/winnow/plugin"
)

// Whatever is imported must load, and must be in shadow mode.
func FuzzImport(f *testing.F) {
	f.Add(`{"item_id":"i","list_id":"l","name":"a\nid: b","entries":[{"field":"a.b","operator":"excluded","type":"wildcard","value":"x*\"?"}]}`)
	f.Add(`<group><rule id="1" level="0"><if_sid>5</if_sid><list field="srcip" lookup="address_match_key">input</list></rule></group>`)
	f.Add("10.1.:\n10.2.0.4:x\n")
	f.Fuzz(func(t *testing.T, text string) {
		input, out := filepath.Join(t.TempDir(), "input"), t.TempDir()
		if err := os.WriteFile(input, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		outcomes, _ := Import(Options{Files: []string{input}, Out: out, Field: "data.srcip", Rules: []string{"5"}})
		if len(outcomes) != 1 || outcomes[0].Err != nil {
			return
		}
		files, err := heuristics.Read(heuristics.Settings{Dir: plugin.Path(out)})
		if err != nil {
			t.Fatal(err)
		}
		set, err := heuristics.Load(heuristics.Sources{Files: files})
		if err != nil {
			t.Fatal(err)
		}
		for _, h := range set.Heuristics {
			if !h.Shipped && !h.Shadow {
				t.Errorf("%s is in force", h.ID)
			}
		}
	})
}

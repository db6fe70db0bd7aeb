package main

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/winnow/winnow/heuristics/schema"
	"github.com/winnow/winnow/host/config"
)

var update = flag.Bool("update", false, "rewrite the schemas and the scripts' expected files")

// The test binary is also winnow, and so its own enricher.
func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"winnow": main}) }

func TestScripts(t *testing.T) {
	testdata, _ := filepath.Abs("testdata")
	testscript.Run(t, testscript.Params{
		Dir: "testdata", UpdateScripts: *update, RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("TESTDATA", testdata)
			return nil
		},
	})
}

const docs = "../../../docs/"

func page(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(docs + name)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func blocks(page, language string) (found []string) {
	for _, block := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(page, -1) {
		found = append(found, block[1])
	}
	return found
}

func TestWorkbenchPage(t *testing.T) {
	t.Parallel()
	cmd := exec.Command("bash", "-ec", strings.Join(blocks(page(t, "workbench.md"), "sh"), ""))
	cmd.Dir = t.TempDir()
	out, err := cmd.CombinedOutput()
	for _, want := range []string{"backup_agent: triggered in shadow mode", "0 errors, 0 warnings", "True positives that sink: 0", "the backup agent started it"} {
		if err != nil || !strings.Contains(string(out), want) {
			t.Fatalf("%v, and want %q in:\n%s", err, want, out)
		}
	}
}

func TestEverySettingIsDocumented(t *testing.T) {
	reference := page(t, "configuration.md")
	for _, key := range config.Keys(reflect.TypeFor[settings]()) {
		if !strings.Contains(reference, "`"+key+"`") {
			t.Errorf("docs/configuration.md lacks %s", key)
		}
	}
}

func TestConfigExamplesLoad(t *testing.T) {
	for _, name := range []string{"heuristics.md", "layouts.md", "models.md", "plugins.md"} {
		for _, example := range blocks(page(t, name), "yaml") {
			file, s := filepath.Join(t.TempDir(), "c.yaml"), defaults()
			if err := os.WriteFile(file, []byte(example), 0o600); err != nil {
				t.Fatal(err)
			}
			if err := (config.Sources{File: file}).Load(&s); err != nil && !strings.HasPrefix(example, "id:") {
				t.Errorf("%s: %v", name, err)
			}
		}
	}
}

func TestSchemasAreCurrent(t *testing.T) {
	for name, generate := range map[string]func() ([]byte, error){"config": schema.Config[settings], "heuristics": schema.Heuristics} {
		text, err := generate()
		if err == nil && *update {
			err = os.WriteFile(docs+"schemas/"+name+".json", text, 0o644)
		}
		if err != nil || page(t, "schemas/"+name+".json") != string(text) {
			t.Errorf("the %s schema is out of date (%v); run this test with -update", name, err)
		}
	}
}

package cluster

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/elastic/go-elasticsearch/v8/esapi"
	"github.com/zeebo/xxh3"
)

// guardPrefix starts the names of the guard pipelines.
const guardPrefix = "winnow-guard-"

// guardScript drops the winnow keys of an incoming document that do not fit the
// mapping. It keeps those that do, because Kibana's status and tag changes pass
// through the same pipeline.
const guardScript = `
boolean fits(Map types, String path, def value) {
  if (path.endsWith('.') || path.contains('..')) { return false; }
  for (int dot = path.lastIndexOf('.'); dot > 0; dot = path.lastIndexOf('.', dot - 1)) {
    if (types.getOrDefault(path.substring(0, dot), 'object') != 'object') { return false; }
  }
  def type = types.get(path);
  if (value instanceof List) {
    for (def item : value) { if (!fits(types, path, item)) { return false; } }
    return true;
  }
  if (value instanceof Map) {
    if (type != null && type != 'object') { return false; }
    for (def e : value.entrySet()) { if (!fits(types, path + '.' + e.getKey(), e.getValue())) { return false; } }
    return true;
  }
  if (value == null || type == null || type == 'keyword') { return true; }
  if (type == 'boolean') { return value instanceof Boolean; }
  return type == 'float' && value instanceof Number && Math.abs(value.doubleValue()) < 1e38;
}
for (def key : new ArrayList(ctx.keySet())) {
  if ((key == 'winnow' || key.startsWith('winnow.')) && !fits(params.types, key, ctx[key])) { ctx.remove(key); }
}`

type processor struct {
	Script *scriptProcessor `json:"script,omitempty"`
	Remove *removeProcessor `json:"remove,omitempty"`
}

type scriptProcessor struct {
	Source    string                       `json:"source"`
	Params    map[string]map[string]string `json:"params"`
	OnFailure []processor                  `json:"on_failure"`
}

type removeProcessor struct {
	Field         string `json:"field"`
	IgnoreFailure bool   `json:"ignore_failure"`
}

// Guard keeps winnow's mapping from costing an index any alert. Once winnow is
// an object, the cluster rejects a document in which it is not, and only the
// sender hears of it. Guard sets a default ingest pipeline that drops such keys.
// types gives the type of each of winnow's fields and objects.
func (c *Client) Guard(ctx context.Context, index Index, types map[string]string) error {
	body := encode(struct {
		Description string      `json:"description"`
		Processors  []processor `json:"processors"`
	}{"Drops winnow keys that would get an alert rejected. Unset index.default_pipeline before deleting this.", []processor{{
		Script: &scriptProcessor{guardScript, map[string]map[string]string{"types": types}, []processor{{Remove: &removeProcessor{"winnow", true}}}},
	}}})
	name := fmt.Sprintf("%s%08x", guardPrefix, uint32(xxh3.Hash(body)))
	if index.DefaultPipeline == name {
		return nil
	}
	if err := c.checkIngest(ctx); err != nil {
		return err
	}
	err := c.do(ctx, body, func(body io.Reader) esapi.Request {
		return esapi.IngestPutPipelineRequest{PipelineID: name, Body: body}
	})
	if err != nil {
		return err
	}
	if index.Piped() {
		return fmt.Errorf("the index has its own default pipeline; have %s call the pipeline %s", index.DefaultPipeline, name)
	}
	return c.do(ctx, encode(map[string]map[string]string{"index": {"default_pipeline": name}}), func(body io.Reader) esapi.Request {
		return esapi.IndicesPutSettingsRequest{Index: indexPath(index.Name), Body: body}
	})
}

// Piped reports whether the index has a default pipeline other than a guard.
func (i Index) Piped() bool {
	return i.DefaultPipeline != "" && i.DefaultPipeline != "_none" && !strings.HasPrefix(i.DefaultPipeline, guardPrefix)
}

// CheckGuard returns why Guard would fail for want of privileges or nodes, and changes nothing.
func (c *Client) CheckGuard(ctx context.Context) error {
	err := c.do(ctx, nil, func(io.Reader) esapi.Request { return esapi.IngestGetPipelineRequest{PipelineID: guardPrefix + "*"} })
	if err != nil && Status(err) != http.StatusNotFound {
		return err
	}
	return c.checkIngest(ctx)
}

// checkIngest makes sure that a node can run pipelines. Without one, an index
// with a default pipeline would take no document at all.
func (c *Client) checkIngest(ctx context.Context) error {
	reply, err := call[struct {
		Nodes struct {
			Total int `json:"total"`
		} `json:"_nodes"`
	}](ctx, c, nil, func(io.Reader) esapi.Request {
		return esapi.NodesInfoRequest{NodeID: []string{"ingest:true"}, FilterPath: []string{"_nodes"}}
	})
	switch {
	case Status(err) == http.StatusGone: // Serverless hides its nodes, and always ingests
		return nil
	case err == nil && reply.Nodes.Total == 0:
		return errors.New("no node has the ingest role")
	}
	return err
}

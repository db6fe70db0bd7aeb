package enrich

import (
	"runtime/debug"
	"runtime/metrics"
)

// boundGarbage keeps the garbage near 32 MB where Go would let the heap double. A
// large heap here is lists and models, which hold few pointers and are cheap to scan.
func boundGarbage() {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(int(min(max(100*(32<<20)/(live[0].Value.Uint64()+1), 10), 100)))
}

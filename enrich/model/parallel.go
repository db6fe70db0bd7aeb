package model

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
)

// Each does the work for 0 to n-1 on every processor, and returns an error if
// ctx ends first. start makes one goroutine's worker, with its own scratch space.
func Each(ctx context.Context, n int, start func() func(i int)) error {
	workers := runtime.GOMAXPROCS(0)
	stride := max(n/(workers*64), 1)
	var next atomic.Int64
	var group sync.WaitGroup
	for range min(workers, n) {
		group.Go(func() {
			for work := start(); ctx.Err() == nil; {
				end := int(next.Add(int64(stride)))
				if end-stride >= n {
					return
				}
				for i := end - stride; i < min(end, n); i++ {
					work(i)
				}
			}
		})
	}
	group.Wait()
	return ctx.Err()
}

// Bench measures the real server over HTTP and, in the same run, a build of an earlier release.
//
//	go run ./bench -release PATH        every measure; those on several nodes only with -postgres
//	go run ./bench latency throughput   only these, and of this build alone
//
// docs/performance.md explains the method and gives results.
package main

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"github.com/deed/deed/internal/testing/deedproc"
)

// A bench holds what the measures share.
type bench struct {
	builds   []deedproc.Binary // this one, and then the release if there is one
	release  string
	closers  []func() // of the present measure
	dir      string
	duration time.Duration
	stored   int
	backlog  int
	postgres string
}

var measures = []struct {
	name string
	run  func(*bench) error
}{
	{"latency", (*bench).latency},
	{"throughput", (*bench).throughput},
	{"mcp", (*bench).gateway},
	{"readback", (*bench).readback},
	{"nodes", (*bench).nodes},
	{"isolation", (*bench).isolation},
	{"full", (*bench).fullStore},
}

func main() {
	var b bench
	flag.StringVar(&b.release, "release", "", "the `path` of another deed binary to compare with")
	flag.StringVar(&b.dir, "dir", "", "the `folder` to work under, on the disk to measure (default the temporary one)")
	flag.DurationVar(&b.duration, "duration", 5*time.Second, "how long each load lasts")
	flag.IntVar(&b.stored, "stored", 1_000_000, "the actions in a full store")
	flag.IntVar(&b.backlog, "backlog", 100_000, "the checks that wait on a hanging source")
	flag.StringVar(&b.postgres, "postgres", os.Getenv("DEED_TEST_POSTGRES"), "the `URL` of an account that may create databases")
	flag.Parse()
	if err := b.run(flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func (b *bench) run(chosen []string) (err error) {
	var names []string
	for _, m := range measures {
		names = append(names, m.name)
	}
	for _, name := range chosen {
		if !slices.Contains(names, name) {
			return fmt.Errorf("there is no measure %q; there are %v", name, names)
		}
	}
	if b.dir, err = os.MkdirTemp(b.dir, "deed-bench-"); err != nil {
		return err
	}
	defer os.RemoveAll(b.dir)
	defer b.closeSites()
	build, err := deedproc.Build(b.dir)
	if err != nil {
		return err
	}
	b.builds = []deedproc.Binary{build}
	if b.release != "" {
		path, err := filepath.Abs(b.release)
		if err != nil {
			return err
		}
		b.builds = append(b.builds, deedproc.Binary(path))
	}
	fmt.Printf("%s/%s, %d cores shared by the server and its load, %s\n", runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), runtime.Version())
	for _, m := range measures {
		if len(chosen) == 0 || slices.Contains(chosen, m.name) {
			fmt.Printf("\n%s\n", m.name)
			if err := m.run(b); err != nil {
				return fmt.Errorf("%s: %w", m.name, err)
			}
			b.closeSites()
		}
	}
	return nil
}

func report(what, format string, args ...any) {
	fmt.Printf("  %-52s %s\n", what, fmt.Sprintf(format, args...))
}

// compare reports a figure of each build, and this one's as a multiple of the release's.
func compare[T any](b *bench, what string, ofBuilds []T, format string, figure func(T) float64) {
	own := figure(ofBuilds[0])
	if b.release == "" {
		report(what, format, own)
		return
	}
	released := figure(ofBuilds[1])
	report(what, "%-12s release %-12s %.2f ×", fmt.Sprintf(format, own), fmt.Sprintf(format, released), own/released)
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }

func (b *bench) onClose(closer func()) { b.closers = append(b.closers, closer) }

// closeSites ends every server that has been started so far.
func (b *bench) closeSites() {
	for _, closer := range slices.Backward(b.closers) {
		closer()
	}
	b.closers = nil
}

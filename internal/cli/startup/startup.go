// Package startup holds the garbage collector back while packages are initialised. Most of what they
// allocate stays, so collecting then would take a quarter of a hook's time and free little.
//
// Go initialises packages in the order of their paths, each once its imports are done. This one
// imports almost nothing, and so comes before the heap is large enough to be collected.
package startup

import "runtime/debug"

// At this pace the first collection comes at 16 MB, which a hook seldom reaches.
const pace = 400

var usual = debug.SetGCPercent(pace)

// Done gives the collector back its usual pace.
func Done() { debug.SetGCPercent(usual) }

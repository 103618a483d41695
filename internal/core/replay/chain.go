package replay

import (
	"cmp"
	"slices"
	"strings"

	"github.com/deed/deed/evidence"
)

// Before returns the part of a chain that precedes an event in the log.
func Before(chain []evidence.Entry, e evidence.Entry) []evidence.Entry {
	n, _ := slices.BinarySearchFunc(chain, e, ByLeaf)
	return chain[:n]
}

// ByLeaf compares entries by their order in the log.
func ByLeaf(a, b evidence.Entry) int { return cmp.Compare(a.Index, b.Index) }

// Is reports whether an event has a body of type B.
func Is[B evidence.Body](e evidence.Entry) bool {
	_, ok := e.Body.(B)
	return ok
}

// Has reports whether a chain has an event with a body of type B.
func Has[B evidence.Body](chain []evidence.Entry) bool { return slices.ContainsFunc(chain, Is[B]) }

// Head returns the end of a chain.
func Head(chain []evidence.Entry) evidence.Head {
	if len(chain) == 0 {
		return evidence.Head{}
	}
	return evidence.Head{Length: len(chain), Hash: chain[len(chain)-1].Hash}
}

// Erased returns the number of events at the start of a chain whose payloads were erased.
func Erased(chain []evidence.Entry) int {
	for i, e := range slices.Backward(chain) {
		if Is[evidence.Erased](e) {
			return i
		}
	}
	return 0
}

// ErasableTool returns the document that may hold what an agent wrote about its tool, if an event names one.
// Only a decision of version 1 does. Such a document may be absent wherever the event's payloads may.
func ErasableTool(e evidence.Record) (evidence.Hash, bool) {
	hash, named := e.Documents[evidence.DocumentTool]
	_, decides := e.Body.(evidence.Decided)
	return hash, named && decides && e.Version == 1
}

// Certificate returns the last change that a chain makes to its certificate, or a valid status.
func Certificate(chain []evidence.Entry) evidence.CertificateSet {
	last := evidence.CertificateSet{Status: evidence.CertificateValid}
	for _, e := range chain {
		if set, ok := e.Body.(evidence.CertificateSet); ok && last.Status != evidence.CertificateRevoked {
			last = set
		}
	}
	return last
}

// Authorities returns the streams that say whether the calls in a chain came from a revoked agent or key.
func Authorities(chain []evidence.Entry) (streams []string) {
	for _, e := range chain {
		if request, ok := e.Body.(evidence.Requested); ok {
			streams = append(streams, evidence.AgentStream(request.Agent), request.Key)
		}
	}
	return streams
}

// IsAuthority reports whether a stream is that of the log, of an API key or of an agent.
func IsAuthority(stream string) bool {
	return stream == evidence.LogStream || strings.HasPrefix(stream, evidence.KeyPrefix) || strings.HasPrefix(stream, evidence.AgentStream(""))
}

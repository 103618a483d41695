package store

import (
	"bytes"
	"slices"
	"strings"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/core/action"
	"github.com/deed/deed/internal/core/merkle"
)

// A cache holds what this process's transactions have read and written, so that an action's result
// finds what its decision left. Only the holder of the log's head changes it.
//
// Other nodes' commits cost it only what they can have changed; see [cache.follow].
type cache struct {
	// The state of the database that it agrees with.
	head  Head
	stamp int64 // changes with any write that the log does not show, such as a rebuild

	// Only an event of their own stream changes these.
	tips    *recent[string, Tip]
	chains  *recent[string, cachedChain]
	ownRows *recent[rowKey, any]

	// Any action's event may change these.
	rows     *recent[rowKey, any]            // a pointer to the table's type, never changed in place; nil if there is no such row
	actions  *recent[string, *action.State]  // changed in place, so nobody may peek
	repeats  *recent[evidence.Tag, []string] // the ids of all that may be among a call's [Repeats]
	counters *recent[evidence.Tag, *counter]

	// These never change.
	documents *recent[evidence.Hash, []byte]
	contracts *recent[evidence.Hash, evidence.Contract]
	keyIDs    *recent[evidence.Hash, string] // by digest

	series *recent[string, evidence.Hash] // the last document of each that this process stored
}

// What a row and an entry take beside their texts, roughly.
const rowBytes, entryBytes = 512, 1024

func newCache() *cache {
	const mib = 1 << 20
	return &cache{
		tips: newRecent[string, Tip](mib / 8), chains: newRecent[string, cachedChain](2 * mib), ownRows: newRecent[rowKey, any](mib),
		rows: newRecent[rowKey, any](mib / 2), actions: newRecent[string, *action.State](mib / 4),
		repeats: newRecent[evidence.Tag, []string](mib / 16), counters: newRecent[evidence.Tag, *counter](mib / 2),
		documents: newRecent[evidence.Hash, []byte](mib), keyIDs: newRecent[evidence.Hash, string](mib),
		contracts: newRecent[evidence.Hash, evidence.Contract](mib / 4), series: newRecent[string, evidence.Hash](mib),
	}
}

type cachePart interface {
	clear()
	trim()
}

func (c *cache) parts() []cachePart {
	return []cachePart{c.tips, c.chains, c.ownRows, c.rows, c.actions, c.repeats, c.counters, c.documents, c.contracts, c.keyIDs}
}

// clear follows a rollback.
func (c *cache) clear() {
	c.clearState()
	c.series.clear()
}

// clearState keeps the series, since no process removes a document.
func (c *cache) clearState() {
	for _, part := range c.parts() {
		part.clear()
	}
}

func (c *cache) trim() {
	c.series.trim()
	for _, part := range c.parts() {
		part.trim()
	}
}

// A tail is what other processes have appended since the cache's head.
type tail struct {
	leaves  []evidence.Hash
	streams []string
}

// follow brings the cache to a head. It reports whether the tail shows that head's tree to extend
// the one before, which is what a consistency proof would.
func (c *cache) follow(head Head, stamp int64, since tail) (extends bool) {
	known, knownStamp := c.head, c.stamp
	c.head, c.stamp = head, stamp
	if stamp == knownStamp && head.Size == known.Size && bytes.Equal(head.Checkpoint, known.Checkpoint) {
		return slices.Equal(head.Frontier, known.Frontier)
	}
	tree, err := merkle.NewTree(known.Size, known.Frontier)
	if err == nil {
		for _, leaf := range since.leaves {
			tree.Add(leaf)
		}
		extends = tree.Size == head.Size && slices.Equal(tree.Frontier, head.Frontier)
	}
	if !extends || stamp != knownStamp {
		c.clearState()
		return extends
	}
	c.rows.expire()
	c.actions.expire()
	c.repeats.expire()
	c.counters.expire()
	for _, stream := range since.streams {
		c.tips.remove(stream)
		c.chains.remove(stream)
		if isAdminStream(stream) {
			c.ownRows.clear()
		}
		if run, ok := evidence.RunOfConversation(stream); ok {
			c.ownRows.remove(rowKey{conversations.name, run})
		}
	}
	return true
}

type rowKey struct{ table, key string }

func newRowKey(table string, key []string) rowKey { return rowKey{table, strings.Join(key, "\x00")} }

// A cachedChain is whole.
type cachedChain struct {
	entries []evidence.Entry
	bytes   int
}

func (c cachedChain) with(e evidence.Entry) cachedChain {
	return cachedChain{append(c.entries, e), c.bytes + sizeOf(e)}
}

func (c *cache) addAction(a action.State) {
	cached, ok := c.actions.get(a.ID)
	if !ok {
		cached = new(action.State)
		c.actions.put(a.ID, cached, rowBytes)
	}
	*cached = a
}

func (c *cache) addTip(stream string, tip Tip) { c.tips.put(stream, tip, rowBytes/4) }

// addEntry adds the next entry of its stream.
func (c *cache) addEntry(e evidence.Entry) {
	c.addTip(e.Stream, Tip{Length: e.Seq + 1, Hash: e.Hash})
	chain, _ := c.chains.get(e.Stream)
	if len(chain.entries) != e.Seq {
		return
	}
	if e.Seq == 0 && strings.HasPrefix(e.Stream, evidence.ActionPrefix) {
		chain.entries = make([]evidence.Entry, 0, 3) // a request, its decision and its result
	}
	chain = chain.with(e)
	c.chains.put(e.Stream, chain, chain.bytes)
}

// addChain adds all the entries of a stream that has some.
func (c *cache) addChain(entries []evidence.Entry) {
	var chain cachedChain
	for _, e := range entries {
		chain = chain.with(e)
	}
	last := entries[len(entries)-1]
	c.addTip(last.Stream, Tip{Length: last.Seq + 1, Hash: last.Hash})
	c.chains.put(last.Stream, chain, chain.bytes)
}

// chain returns a stream's entries, or nil if they are not here. The caller may append to them.
func (c *cache) chain(stream string) []evidence.Entry {
	chain, _ := c.chains.get(stream)
	return slices.Clip(chain.entries)
}

func (c *cache) addDocument(hash evidence.Hash, text []byte) {
	c.documents.put(hash, text, rowBytes+len(text))
}

package verify_test

import (
	"crypto/sha256"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/secure-systems-lab/go-securesystemslib/dsse"
	"golang.org/x/mod/sumdb/note"

	"github.com/deed/deed/evidence"
)

// signPacket signs a packet in memory, as docs/formats.md says. It shares no code with the reader that
// must accept it.
func signPacket(p evidence.Packet, signer note.Signer) []byte {
	p.Signature = evidence.Signature{}
	digest := sha256.Sum256(must(evidence.Normalize(must(json.Marshal(p)))))
	p.Signature = evidence.Signature(must(signer.Sign(dsse.PAE("application/vnd.deed.packet+json", digest[:]))))
	return must(json.Marshal(p, json.Deterministic(true), jsontext.WithIndent(" ")))
}

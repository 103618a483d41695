package client

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"crypto/sha3"
	"crypto/subtle"
	"errors"
	"os"
	"slices"
)

const sealKeySize, sealIDSize = 32, 8

var errOtherKey = errors.New("it was written under another key; set DEED_OLD_KEY to that key")

// A seal encrypts reports by the SIV construction of Rogaway and Shrimpton, with HMAC-SHA-256 for the tag and
// SHAKE256 for the key stream. All three SDKs read each other's files, and Python's library has no AES.
type seal struct {
	id                []byte // tells a report under another key from a damaged one
	tagKey, streamKey []byte
}

func newSeal(apiKey string) seal {
	derived := sha3.SumSHAKE256([]byte("deed spool\n"+apiKey), sealIDSize+2*sealKeySize)
	keys := derived[sealIDSize:]
	return seal{id: derived[:sealIDSize], tagKey: keys[:sealKeySize], streamKey: keys[sealKeySize:]}
}

func (s seal) tag(path string, body []byte) []byte {
	mac := hmac.New(sha256.New, s.tagKey)
	mac.Write([]byte(path + "\n"))
	mac.Write(body)
	return mac.Sum(nil)
}

// xor both encrypts and decrypts.
func (s seal) xor(tag, text []byte) []byte {
	stream := sha3.SumSHAKE256(slices.Concat(s.streamKey, tag), len(text))
	subtle.XORBytes(stream, stream, text)
	return stream
}

// seals holds the seal of the client's key, and then that of DEED_OLD_KEY, which only opens.
type seals []seal

func newSeals(key string) seals {
	all := seals{newSeal(key)}
	if old := os.Getenv("DEED_OLD_KEY"); old != "" {
		all = append(all, newSeal(old))
	}
	return all
}

// seal returns the id, the tag and the encrypted body.
func (s seals) seal(path string, body []byte) []byte {
	tag := s[0].tag(path, body)
	return slices.Concat(s[0].id, tag, s[0].xor(tag, body))
}

func (s seals) open(path string, sealed []byte) ([]byte, error) {
	const start = sealIDSize + sha256.Size
	if len(sealed) < start {
		return nil, errDamaged
	}
	i := slices.IndexFunc(s, func(one seal) bool { return bytes.HasPrefix(sealed, one.id) })
	if i < 0 {
		return nil, errOtherKey
	}
	tag := sealed[sealIDSize:start]
	body := s[i].xor(tag, sealed[start:])
	if !hmac.Equal(tag, s[i].tag(path, body)) {
		return nil, errDamaged
	}
	return body, nil
}

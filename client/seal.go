package client

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
	"errors"
	"os"
	"slices"
)

const (
	sealKeySize = 32
	sealIDSize  = 8
)

var errOtherKey = errors.New("it was written under another key; set DEED_OLD_KEY to that key")

// A seal encrypts reports with AES-256-GCM, under a key that HKDF derives from an API key.
type seal struct {
	id   []byte // tells a report under another key from a damaged one
	aead cipher.AEAD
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

func newSeal(key string) seal {
	derived, _ := hkdf.Key(sha256.New, []byte(key), nil, "deed spool", sealKeySize+sealIDSize) // none fails at these sizes
	block, _ := aes.NewCipher(derived[:sealKeySize])
	aead, _ := cipher.NewGCMWithRandomNonce(block)
	return seal{id: derived[sealKeySize:], aead: aead}
}

// seal returns the id, the nonce, the encrypted body and the tag. The tag covers the path too.
func (s seals) seal(path string, body []byte) []byte {
	return s[0].aead.Seal(slices.Clone(s[0].id), nil, body, []byte(path))
}

func (s seals) open(path string, sealed []byte) ([]byte, error) {
	if len(sealed) < sealIDSize {
		return nil, errDamaged
	}
	for _, one := range s {
		if slices.Equal(one.id, sealed[:sealIDSize]) {
			return one.aead.Open(nil, nil, sealed[sealIDSize:], []byte(path))
		}
	}
	return nil, errOtherKey
}

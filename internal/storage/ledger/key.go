package ledger

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/ed25519"
	"crypto/hkdf"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"hash"
	"os"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/mod/sumdb/note"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/base/files"
)

// A Key holds the secrets of a log, which live outside its database. It is safe for concurrent use,
// and follows a rotation that another process makes.
type Key struct {
	origin string
	tags   []byte
	macs   sync.Pool // keyed with tags
	path   string    // of its file, once it has one
	signer atomic.Pointer[Signer]
	// predecessor is set only while a restored log is handed over to this key.
	predecessor *evidence.PublicKey

	mu      sync.Mutex      // held while changing signer
	retired map[string]bool // the public keys that this process has stopped using
}

const keyFileVersion = 1

type keyFile struct {
	Version int    `json:"v"`
	Origin  string `json:"origin"`
	Seed    []byte `json:"ed25519_seed"`
	Next    []byte `json:"next_ed25519_seed,omitempty"` // during a rotation
	Tags    []byte `json:"tag_secret"`
	// Lineage ends with the key of Seed. It is empty in a file of release 1.
	Lineage []evidence.LogRekeyed `json:"lineage,omitempty"`
}

// NewKey returns the key of a new log.
func NewKey() *Key {
	file := keyFile{Origin: "deed/" + strings.ToLower(rand.Text()[:16]), Seed: random(ed25519.SeedSize), Tags: random(sha256.Size)}
	key, err := file.key("")
	if err != nil {
		panic(err)
	}
	return key
}

func random(n int) []byte {
	b := make([]byte, n)
	rand.Read(b)
	return b
}

// LoadKey reads a key file.
func LoadKey(path string) (*Key, error) {
	file, err := readKeyFile(path)
	if err != nil {
		return nil, err
	}
	return file.key(path)
}

func readKeyFile(path string) (file keyFile, err error) {
	text, err := os.ReadFile(path)
	switch {
	case err != nil:
		return file, err
	case json.Unmarshal(text, &file) != nil: // the error could quote the secret
		return file, fmt.Errorf("%s is not a signing key of Deed", path)
	case file.Version > keyFileVersion:
		return file, fmt.Errorf("%s: the key is %w", path, evidence.ErrNewerFormat)
	case len(file.Seed) != ed25519.SeedSize || len(file.Tags) != sha256.Size:
		return file, fmt.Errorf("%s: the key is incomplete", path)
	}
	return file, nil
}

func (f keyFile) key(path string) (*Key, error) {
	signer, err := newSigner(f.Origin, f.Seed)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	k := &Key{origin: f.Origin, tags: f.Tags, path: path, retired: map[string]bool{}}
	k.signer.Store(signer)
	return k, nil
}

func (f keyFile) write(path string, write func(string, []byte) error) error {
	f.Version = keyFileVersion
	text, err := json.Marshal(f, jsontext.Multiline(true))
	if err != nil {
		return err
	}
	return write(path, append(text, '\n'))
}

// Create durably writes a new key to a file that only its owner can read. The file appears whole
// or not at all. If it exists already, the error is [os.ErrExist].
func (k *Key) Create(path string) error {
	file := keyFile{Origin: k.origin, Seed: k.Signer().private.Seed(), Tags: k.tags, Lineage: []evidence.LogRekeyed{{Key: k.Public()}}}
	err := file.write(path, files.Create)
	if err == nil {
		k.path = path
	}
	return err
}

// Signer returns the signing key in use, as far as this process knows.
func (k *Key) Signer() *Signer { return k.signer.Load() }

// Public returns the verifier key that readers of the evidence need.
func (k *Key) Public() string { return k.Signer().Public.String() }

// Name returns the log's origin.
func (k *Key) Name() string { return k.origin }

// Tag returns a keyed digest of a list of values. The first should say what the tag is for.
func (k *Key) Tag(parts ...string) evidence.Tag {
	mac, reused := k.macs.Get().(*tagger)
	if !reused {
		mac = &tagger{Hash: hmac.New(sha256.New, k.tags)}
	}
	defer k.macs.Put(mac)
	mac.Reset()
	message := mac.room[:0]
	for _, part := range parts {
		message = append(binary.AppendUvarint(message, uint64(len(part))), part...)
	}
	mac.Write(message)
	return evidence.Tag(base64.RawURLEncoding.EncodeToString(mac.Sum(message[:0])[:15]))
}

// A tagger is an HMAC with room for an ordinary message.
type tagger struct {
	hash.Hash
	room [1024]byte
}

// A Signer is one signing key of a log. It implements [note.Signer].
type Signer struct {
	Public  evidence.PublicKey
	private ed25519.PrivateKey
}

func newSigner(origin string, seed []byte) (*Signer, error) {
	if len(seed) != ed25519.SeedSize {
		return nil, errors.New("the key is incomplete")
	}
	private := ed25519.NewKeyFromSeed(seed)
	text, err := note.NewEd25519VerifierKey(origin, private.Public().(ed25519.PublicKey))
	if err != nil {
		return nil, err
	}
	public, err := evidence.ParseKey(text)
	return &Signer{public, private}, err
}

// Name implements [note.Signer].
func (s *Signer) Name() string { return s.Public.Name() }

// KeyHash implements [note.Signer].
func (s *Signer) KeyHash() uint32 { return s.Public.KeyHash() }

// Sign implements [note.Signer].
func (s *Signer) Sign(message []byte) ([]byte, error) { return ed25519.Sign(s.private, message), nil }

// Cipher returns AES-256-GCM, with random nonces, under a key for one purpose. Like a tag, it stays
// the same when the signing key is rotated.
func (k *Key) Cipher(purpose string) cipher.AEAD {
	// None of the three fails for a key of this size.
	key, _ := hkdf.Key(sha256.New, k.tags, nil, "deed cipher "+purpose, 32)
	block, _ := aes.NewCipher(key)
	aead, _ := cipher.NewGCMWithRandomNonce(block)
	return aead
}

package follow

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/zeebo/xxh3"

	"github.com/winnow/winnow/host/supervisor"
	"github.com/winnow/winnow/plugin/document"
)

// A seal tells a result that winnow wrote from one that came with the alert. It
// is stored as winnow.seal, a keyword with two values:
//
//	i1.TOKEN                 the same throughout an index, to search by
//	s1.OWNER.CONTENT.BASIS   this alert's own
//
// TOKEN, OWNER and CONTENT are keyed with the index's UUID, which a log sender
// cannot know. OWNER binds the _id and CONTENT the result, so a copied seal is
// void. BASIS hashes the revision and the fields that were read: while it is
// unchanged, the alert is not scored again. The 1 is the format's version.
const (
	sealKey   = "seal"
	sealField = document.Namespace + "." + sealKey
)

// keyed returns 16 hexadecimal digits that need the index's UUID to compute.
func keyed(uuid, purpose, text string) string {
	sum := sha256.Sum256([]byte(uuid + "\x00" + purpose + "\x00" + text))
	return hex.EncodeToString(sum[:8])
}

func indexToken(uuid string) string { return "i1." + keyed(uuid, "index", "") }

func ownerPrefix(uuid, id string) string { return "s1." + keyed(uuid, "owner", id) + "." }

func contentPrefix(uuid, id string, digest uint64) string {
	return ownerPrefix(uuid, id) + keyed(uuid, "content", id+string(binary.BigEndian.AppendUint64(nil, digest))) + "."
}

func basisOf(revision string, alert []byte) string {
	return hex.EncodeToString(binary.BigEndian.AppendUint64(nil, xxh3.HashSeed(alert, xxh3.HashString(revision))))
}

// digestOf leaves out the version, which alone is never worth a write.
func digestOf(result []byte) uint64 {
	digest, _ := document.Digest(result, "version", sealKey) // what is not an object matches no seal
	return digest
}

// sealed returns result with its seal as the last member.
func sealed(result []byte, uuid, id string, digest uint64, basis string) []byte {
	return supervisor.WithMember(result, sealKey, []byte(`["`+indexToken(uuid)+`","`+contentPrefix(uuid, id, digest)+basis+`"]`))
}

// unseal returns the digest and basis of a stored result, if winnow wrote it to
// this very alert.
func unseal(stored []byte, uuid, id string) (digest uint64, basis string, ours bool) {
	var values []string
	if stored == nil || document.Members(stored, func(key []byte, start, end int) {
		if string(key) == sealKey && json.Unmarshal(stored[start:end], &values) != nil {
			values = nil
		}
	}) != nil || len(values) != 2 || values[0] != indexToken(uuid) {
		return 0, "", false
	}
	digest = digestOf(stored)
	basis, ours = strings.CutPrefix(values[1], contentPrefix(uuid, id, digest))
	return digest, basis, ours
}

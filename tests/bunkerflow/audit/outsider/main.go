// Checks checkpoints and proofs, read as JSON from standard input, with Go's own note and tlog packages.
package main

import (
	"encoding/json"
	"fmt"
	"log"
	"os"
	"strconv"
	"strings"

	"outsider/note"
	"outsider/tlog"
)

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func open(key, checkpoint string) (int64, tlog.Hash) {
	signed := must(note.Open([]byte(checkpoint), note.VerifierList(must(note.NewVerifier(key)))))
	lines := strings.Split(signed.Text, "\n")
	return must(strconv.ParseInt(lines[1], 10, 64)), must(tlog.ParseHash(lines[2]))
}

func main() {
	var given struct {
		Key, Latest string
		Inclusions  []struct {
			Leaf  []byte
			Index int64
			Proof tlog.RecordProof
		}
		Consistencies []struct {
			Checkpoint string
			Proof      tlog.TreeProof
		}
	}
	check(json.NewDecoder(os.Stdin).Decode(&given))
	size, root := open(given.Key, given.Latest)
	for _, each := range given.Inclusions {
		check(tlog.CheckRecord(each.Proof, size, root, each.Index, tlog.RecordHash(each.Leaf)))
	}
	for _, each := range given.Consistencies {
		oldSize, oldRoot := open(given.Key, each.Checkpoint)
		check(tlog.CheckTree(each.Proof, size, root, oldSize, oldRoot))
	}
	fmt.Println(len(given.Inclusions), len(given.Consistencies))
}

// Command backup copies files into a folder of blobs, and prints a manifest's path once that backup
// is safe from the store's collector. It skips the blobs that the store has.
//
//	backup SERVER STORE NAME FILE...
//
// docs/api.md shows how to generate the stubs.
package main

import (
	"context"
	"crypto/sha256"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"
	"time"

	"google.golang.org/grpc"
)

func main() {
	if len(os.Args) < 5 {
		log.Fatal("usage: backup SERVER STORE NAME FILE...")
	}
	if err := backUp(os.Args[1], os.Args[2], os.Args[3], os.Args[4:]); err != nil {
		log.Fatal(err)
	}
}

func backUp(server, store, name string, files []string) error {
	contents := map[digest][]byte{}
	var digests []digest
	var manifest strings.Builder
	for _, file := range files {
		content, err := os.ReadFile(file)
		if err != nil {
			return err
		}
		sum := sha256.Sum256(content)
		if _, isRepeated := contents[sum]; !isRepeated {
			digests = append(digests, sum)
		}
		contents[sum] = content
		fmt.Fprintf(&manifest, "%x  %q\n", sum, file)
	}

	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Minute)
	defer cancel()
	connection, err := grpc.Dial(server, grpc.WithInsecure())
	if err != nil {
		return err
	}
	defer connection.Close()
	held, err := openLease(ctx, connection, "backup "+name)
	if err != nil {
		return err
	}

	path := filepath.Join(store, "manifests", name)
	err = held.upload(ctx, digests, func(missing digest) error {
		blob := filepath.Join(store, "blobs", "sha256", fmt.Sprintf("%x", missing))
		return writeWhole(store, blob, contents[missing], os.Rename)
	})
	// The manifest is written under the lease, so that a collector which waits for it sees it. A link,
	// unlike a rename, refuses to replace an older backup of this name.
	if err == nil {
		err = writeWhole(store, path, []byte(manifest.String()), os.Link)
	}
	lost := held.close(ctx)
	if err != nil {
		return err
	}
	if lost != nil {
		// Its blobs may be gone by now, so it must not pass for a backup.
		os.Remove(path)
		return fmt.Errorf("the lease did not hold, so run the backup again: %w", lost)
	}
	fmt.Println(path)
	return nil
}

// writeWhole makes a file appear with all of its content, or not at all. Until then it is in the
// store's root, where no collector takes it for a blob or a manifest.
func writeWhole(store, path string, content []byte, place func(from, to string) error) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	file, err := os.CreateTemp(store, ".partial")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	defer file.Close()
	if _, err := file.Write(content); err != nil {
		return err
	}
	if err := file.Sync(); err != nil {
		return err
	}
	return place(file.Name(), path)
}

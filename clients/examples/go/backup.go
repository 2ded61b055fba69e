// Command backup copies files into a folder of blobs, and prints a manifest's path once that backup
// is safe from the store's collector. It skips the blobs that the store has.
//
//	backup SERVER STORE NAME FILE...
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"
	"time"

	artifactbloom "artifactbloom.invalid/client"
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
	contents := map[artifactbloom.Digest][]byte{}
	var digests []artifactbloom.Digest
	var manifest strings.Builder
	for _, file := range files {
		content, err := os.ReadFile(file)
		if err != nil {
			return err
		}
		sum := artifactbloom.Sum256(content)
		digests = append(digests, sum)
		contents[sum] = content
		fmt.Fprintf(&manifest, "%s  %q\n", sum.Hex(), file)
	}

	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Minute)
	defer cancel()
	client, err := artifactbloom.Dial(server, artifactbloom.Options{})
	if err != nil {
		return err
	}
	defer client.Close()

	put := func(_ context.Context, missing artifactbloom.Digest) error {
		return writeWhole(store, filepath.Join(store, "blobs", "sha256", missing.Hex()), contents[missing], os.Rename)
	}
	path := filepath.Join(store, "manifests", name)
	isWritten := false
	options := artifactbloom.LeaseOptions{Holder: "backup " + name, Concurrency: 8}
	err = client.WithLease(ctx, options, func(lease *artifactbloom.Lease) error {
		if _, err := lease.Upload(ctx, digests, put); err != nil {
			return err
		}
		// A link, unlike a rename, refuses to replace an older backup of this name.
		err := writeWhole(store, path, []byte(manifest.String()), os.Link)
		isWritten = err == nil
		return err
	})
	if err != nil {
		if isWritten {
			// Its blobs may be gone by now, so it must not pass for a backup.
			os.Remove(path)
		}
		return err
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

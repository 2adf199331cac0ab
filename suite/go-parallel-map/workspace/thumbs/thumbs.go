// Package thumbs makes thumbnails.
package thumbs

import "example.com/gallery/pool"

// Render returns a thumbnail for each path.
func Render(paths []string, resize func(path string) ([]byte, error)) ([][]byte, error) {
	return pool.Map(paths, 4, resize)
}

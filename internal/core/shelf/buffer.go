package shelf

import "bytes"

// A Buffer is a [File] that keeps a small text in memory, and moves it to a real file when it grows.
type Buffer struct {
	// Open returns an empty file. If it is nil, the whole text stays in memory.
	Open func() (File, error)

	text []byte
	file File
}

func (b *Buffer) Write(p []byte) (int, error) {
	if b.file == nil && b.Open != nil && len(b.text)+len(p) > inMemory {
		file, err := b.Open()
		if err != nil {
			return 0, err
		}
		earlier := b.text
		b.file, b.text = file, nil
		if _, err := file.Write(earlier); err != nil {
			return 0, err
		}
	}
	if b.file != nil {
		return b.file.Write(p)
	}
	b.text = append(b.text, p...)
	return len(p), nil
}

// ReadAt implements [io.ReaderAt].
func (b *Buffer) ReadAt(p []byte, offset int64) (int, error) {
	if b.file != nil {
		return b.file.ReadAt(p, offset)
	}
	return bytes.NewReader(b.text).ReadAt(p, offset)
}

// Close drops the text.
func (b *Buffer) Close() error {
	if b.file == nil {
		return nil
	}
	return b.file.Close()
}

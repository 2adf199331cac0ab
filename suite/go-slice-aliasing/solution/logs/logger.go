// Package logs writes lines with fields.
package logs

import (
	"fmt"
	"io"
)

type field struct{ key, value string }

// Logger is a value: deriving one never changes another.
type Logger struct {
	out    io.Writer
	fields []field
}

func New(out io.Writer) Logger { return Logger{out: out} }

// With returns a logger that adds key=value to every line.
func (l Logger) With(key, value string) Logger {
	l.fields = append([]field(nil), l.fields...)
	for i := range l.fields {
		if l.fields[i].key == key {
			l.fields[i].value = value
			return l
		}
	}
	l.fields = append(l.fields, field{key, value})
	return l
}

func (l Logger) Print(message string) {
	for _, f := range l.fields {
		message += " " + f.key + "=" + f.value
	}
	fmt.Fprintln(l.out, message)
}

package diagnose

import (
	"fmt"
	"strings"
)

const (
	maxLogBytes = 64 << 20 // written by one attempt
	keptLog     = 32 << 10 // at each end
)

// Log keeps the start and the end of what an attempt's guests print.
type Log struct {
	head, tail []byte
	total      int64
}

// ErrLogFlood is the error of a Log that has been given too much.
var ErrLogFlood = fmt.Errorf("the plugin logged more than the fixed limit of %d MiB in one attempt; emit data, or count it", maxLogBytes>>20)

func (l *Log) Write(b []byte) (int, error) {
	l.total += int64(len(b))
	if l.total > maxLogBytes {
		return 0, ErrLogFlood
	}
	n := min(len(b), keptLog-len(l.head))
	l.head = append(l.head, b[:n]...)
	l.tail = append(l.tail, b[max(n, len(b)-keptLog):]...)
	if len(l.tail) > 4*keptLog {
		l.tail = append(l.tail[:0], l.tail[len(l.tail)-keptLog:]...)
	}
	return len(b), nil
}

func (l *Log) String() string {
	tail := l.tail[max(len(l.tail)-keptLog, 0):]
	if omitted := l.total - int64(len(l.head)+len(tail)); omitted > 0 {
		return fmt.Sprintf("%s\n[%d bytes left out]\n%s", l.head, omitted, tail)
	}
	return string(l.head) + string(tail)
}

// GoPanic finds the message and the stack that Go's runtime prints before it exits.
func (l *Log) GoPanic() (message, stack string, ok bool) {
	log := "\n" + l.String()
	start := max(strings.LastIndex(log, "\npanic: "), strings.LastIndex(log, "\nfatal error: "))
	if start < 0 {
		return "", "", false
	}
	message, stack, _ = strings.Cut(log[start+1:], "\ngoroutine ")
	message, _, _ = strings.Cut(message, "\nruntime stack:")
	_, stack, _ = strings.Cut(stack, "\n")
	stack, _, _ = strings.Cut(stack, "\n\n")
	return strings.TrimSpace(message), strings.TrimSpace(stack), true
}

package peer

import (
	"bytes"
	"testing"
)

func TestMessagesThatLieAreRefused(t *testing.T) {
	for name, data := range map[string][]byte{
		"over the limit": {0x7f, 0, 0, 0},
		"cut short":      {0, 0, 0, 9, 1},
		"a huge array":   {0, 0, 0, 5, 0xdd, 0xff, 0xff, 0xff, 0xff},
		"too deep":       append(append([]byte{0, 0, 0, 100}, bytes.Repeat([]byte{0x91}, 99)...), 0),
	} {
		var value any
		if ReadMessage(bytes.NewReader(data), maxSmall, &value) == nil {
			t.Errorf("a message %s was read", name)
		}
	}
}

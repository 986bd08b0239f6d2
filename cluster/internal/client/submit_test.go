package client

import (
	"testing"

	"wasmr/cluster/internal/member"
	"wasmr/host/plan"
)

func TestOnlyAShuffleThatCrossesANetworkIsAlwaysCompressed(t *testing.T) {
	const gib = 1 << 30
	for _, c := range []struct{ first, second, asked, want string }{
		{"127.0.0.1:1", "[::1]:2", "", "none"},
		{"127.0.0.1:1", "192.0.2.1:1", "", "s2"},
		{"a.example:1", "b.example:1", "", "s2"},
		{"a.example:1", "b.example:1", "none", "none"},
	} {
		p := &plan.Plan{}
		p.SpillCodec = c.asked
		sizeFor(p, []member.Member{{Name: c.first, Slots: 1, Memory: 4 * gib}, {Name: c.second, Slots: 2, Memory: 2 * gib}})
		if got := p.SpillCodecFor(1); got != c.want || p.Slots != 3 || p.Memory != 3*gib {
			t.Errorf("%+v: got %s, %d slots and %d bytes", c, got, p.Slots, p.Memory)
		}
	}
}

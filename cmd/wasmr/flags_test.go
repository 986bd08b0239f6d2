package main

import "testing"

func TestParseSize(t *testing.T) {
	for text, want := range map[string]int64{
		"10": 10, "10B": 10, "64KiB": 64 << 10, "64k": 64 << 10, "1G": 1 << 30, "1.5 Mi": 3 << 19, "2MB": 2_000_000, "1T": 1 << 40,
		"": 0, "0": 0, "-1": 0, "G": 0, "1X": 0, "1Gx": 0, "1e3": 0, "1.2.3": 0, "99999999T": 0,
	} {
		if got, err := parseSize(text); got != want || (err != nil) != (want == 0) {
			t.Errorf("parseSize(%q) = %d, %v; want %d", text, got, err, want)
		}
	}
}

func TestParseEscaped(t *testing.T) {
	for text, want := range map[string]string{
		`\t`: "\t", `\r\n`: "\r\n", `a\0b`: "a\x00b", `\001`: "\x01", `\xff`: "\xff", `\u00e9`: "é", `\\t`: `\t`, `\`: `\`, `"'é` + "\xff": `"'é` + "\xff",
		``: "", `\q`: "", `\x1`: "",
	} {
		if got, err := parseEscaped(text); got != want || (err != nil) != (want == "") {
			t.Errorf("parseEscaped(%q) = %q, %v; want %q", text, got, err, want)
		}
	}
}

package csv

import "testing"

func TestOnlyTextThatCanRunIsGuarded(t *testing.T) {
	for _, text := range []string{
		"=1", " =x", "\t=x", "\x00=x", "＝1", "'=1", "''+A1", "+A1", "-a1", "@A1", "-1+$B$2", "+Sheet1!A1", "+Sheet1.A1", "+A:C",
		"@SUM(1)", "+sum (1)", "-2+3+cmd|' /C calc'!A0", `+HYPERLINK("http://x")`, "-(A1)", `+"a"&T(1)`, "@bob+A1", "+[b.xls]s!x",
	} {
		if !needsGuard([]byte(text)) || string(unguard([]byte("'"+text))) != text {
			t.Errorf("%q is not guarded, or does not read back", text)
		}
	}
	for _, text := range []string{
		"", "-", "+15550100", "+1 (555) 010-0100", "+44(0)20 7946 0000", "+1-555-0100 x12", "@handle", "@bob42", "@Bob_1", "@user123",
		"-05:00", "-1.5", "-1e5", "-1.5e+10", "--force", "- an item", "@ann hello there!", "'quoted'", "'-5", "a=b", "-$5.00", "@bob: hi",
	} {
		if needsGuard([]byte(text)) || string(unguard([]byte(text))) != text {
			t.Errorf("%q is guarded, or does not read back", text)
		}
	}
}

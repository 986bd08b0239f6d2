package pipe

import (
	"bytes"
	"testing"

	"wasmr/host/hadoop/streaming/command"
	"wasmr/host/plan/manifest"
)

func TestHadoopSendsEachLineToItsPartition(t *testing.T) {
	for _, partitions := range []int{1, 2, 10, 11, 31, 1000, manifest.MaxReducers} {
		var last []byte
		for want := range partitions {
			field := partitionField(want, partitions)
			if got := command.PartitionOf(command.HashBytes(0, field), partitions); got != want || bytes.Compare(last, field) >= 0 {
				t.Fatalf("of %d partitions, %q goes to %d, want %d, and after %q", partitions, field, got, want, last)
			}
			last = field
		}
	}
}

func TestPlacesSortInInputOrder(t *testing.T) {
	var last []byte
	for _, c := range []struct {
		source      int
		file, start string
	}{
		{0, "hdfs://n/z", "0"}, {0, "hdfs://n/z", "9"}, {0, "hdfs://n/z", "134217728"},
		{0, "hdfs://n/dir/a/x", "0"}, {0, "hdfs://n/dir/a.txt", "0"}, {0, "hdfs://n/dir/b", "0"}, {1, "hdfs://n/z", "0"},
	} {
		env := map[string]string{"mapreduce_input_fileinputformat_inputdir": "hdfs://n/z,hdfs://n/dir",
			"mapreduce_map_input_file": c.file, "mapreduce_map_input_start": c.start}
		place := append(placeField(c.source, func(name string) string { return env[name] }), ',')
		if bytes.Compare(last, place) >= 0 {
			t.Errorf("%v does not sort after the one before it", c)
		}
		last = place
	}
}

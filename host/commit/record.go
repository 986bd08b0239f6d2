package commit

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"wasmr/internal/storage"
)

const recordVersion = 2

// record is a file in a store's ledger: a claim, a commit record or a heartbeat.
type record struct {
	Version int       `json:"version"`
	Job     string    `json:"job"`
	Time    time.Time `json:"time"`             // by the writer's clock; it only tells one heartbeat from the next
	Void    bool      `json:"void,omitempty"`   // the turn ends with no change
	Change  *change   `json:"change,omitempty"` // in a commit record that is not void

	// obsoleteTrees are version 1's old files and directories, which it did not tell apart.
	obsoleteTrees []string
}

// recordV1 is what a commit record of version 1 had in place of a change.
type recordV1 struct {
	Winners []struct {
		ID    string `json:"ID"`
		Files []struct {
			Name string `json:"Name"`
			Size int64  `json:"Size"`
		} `json:"Files"`
	} `json:"winners"`
	Obsolete []string `json:"obsolete"`
}

func (r record) encode() []byte {
	r.Version, r.Time = recordVersion, time.Now().UTC()
	data, _ := json.Marshal(r) // it has no type that can fail
	return data
}

func decodeRecord(data []byte) (r *record, ok bool) {
	r = &record{Change: &change{}}
	if json.Unmarshal(data, r) != nil || r.Version < 1 || r.Version > recordVersion || r.Change == nil {
		return nil, false
	}
	if r.Version == 1 {
		var old recordV1
		if json.Unmarshal(data, &old) != nil {
			return nil, false
		}
		for _, a := range old.Winners {
			for _, f := range a.Files {
				r.Change.Parts = append(r.Change.Parts, stagedPart{attemptName(a.ID) + "/" + f.Name, f.Name, f.Size})
			}
		}
		r.obsoleteTrees = old.Obsolete
	}
	return r, r.Change.staysInside() && (&change{Obsolete: r.obsoleteTrees}).staysInside()
}

// readRecord returns nil if there is none, or if it goes while being read.
func readRecord(ctx context.Context, url string) (*record, error) {
	data, err := storage.ReadFile(ctx, url)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, storage.ErrChanged) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	r, ok := decodeRecord(data)
	if !ok {
		return nil, fmt.Errorf("%s is damaged, or comes from a later version of wasmr", url)
	}
	return r, nil
}

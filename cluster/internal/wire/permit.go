package wire

import (
	"errors"
	"fmt"

	"wasmr/cluster/internal/peer"
	"wasmr/host/report"
	"wasmr/internal/storage"
)

// A job's id holds its owner's name. So a node needs no record of a job to know whose it is, and no
// user can name a job in such a way that it collides with another's.

// Owns reports whether a caller may see and stop a job.
func Owns(user *peer.User, id string) bool {
	owner, _ := report.OwnerOf(id)
	return user == nil || owner == user.Name
}

func always[Request any](*peer.User, Request) error { return nil }

type aboutJob interface{ jobID() string }

func (r Query) jobID() string         { return r.Job }
func (r FollowRequest) jobID() string { return r.Job }
func (r ClientReply) jobID() string   { return r.Job }
func (r Blob) jobID() string          { return r.Job }
func (r FilesRequest) jobID() string  { return r.Job }

func ownJob[Request aboutJob](user *peer.User, request Request) error {
	return checkOwner(user, request.jobID())
}

func checkOwner(user *peer.User, id string) error {
	if !Owns(user, id) {
		return fmt.Errorf("job %s does not belong to user %s", id, user.Name)
	}
	return nil
}

func permitEnd(user *peer.User, request EndRequest) error {
	if request.Report != nil && request.Report.ID != request.Job {
		return errors.New("the report is that of another job")
	}
	return checkOwner(user, request.Job)
}

// permitSubmission checks what the coordinator itself will touch, which is the output. It checks the
// input only to refuse early: each node checks every file again before it reads it.
func permitSubmission(user *peer.User, s Submission) error {
	if s.Plan == nil {
		return errNoPlan
	}
	if err := checkOwner(user, s.Plan.ID); err != nil {
		return err
	}
	if s.Shared() {
		if err := user.CheckOutput(s.Plan.Output); err != nil {
			return err
		}
	}
	for _, in := range s.Plan.Inputs {
		for _, split := range in.Splits {
			for _, piece := range split.Pieces {
				if piece.File.Place() != storage.Remote {
					continue
				}
				if err := user.CheckRead(piece.File.Path); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

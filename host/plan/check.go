package plan

import (
	"errors"
	"fmt"
	"slices"

	"wasmr/abi"
	"wasmr/host/input"
	"wasmr/host/plan/manifest"
)

// Remake checks a plan that another process made, with all its splits. It then derives the manifest, the
// steps and the parts again, so that they agree with the rest whatever was sent.
func (p *Plan) Remake() error {
	if p.Declared == nil {
		return errors.New("it has no manifest")
	}
	if err := errors.Join(manifest.Check(p.Declared), p.Check(), p.checkInputs()); err != nil {
		return err
	}
	if p.Slots < 1 {
		return fmt.Errorf("it is for %d slots", p.Slots)
	}
	made, err := Make(p.Request, p.Declared, p.Listing)
	if err != nil {
		return err
	}
	p.Manifest, p.Steps, p.Parts = made.Manifest, made.Steps, made.Parts
	for i, in := range p.Inputs {
		if p.Reads(i) && !in.Complete {
			return fmt.Errorf("the input %s lacks some of its splits", in.Read.Name)
		}
	}
	return nil
}

func (p *Plan) checkInputs() error {
	sameName := func(in Input, declared abi.Input) bool { return in.Read.Name == declared.Name }
	if !slices.EqualFunc(p.Inputs, p.Declared.Inputs, sameName) {
		return errors.New("its inputs are not those of its manifest")
	}
	for _, in := range p.Inputs {
		if in.Bytes < 0 || slices.ContainsFunc(in.Splits, isNegative) {
			return fmt.Errorf("the input %.80q has a negative size", in.Read.Name)
		}
	}
	return nil
}

func isNegative(s Split) bool {
	return s.Bytes < 0 || slices.ContainsFunc(s.Pieces, func(p input.Piece) bool { return p.Length < 0 })
}

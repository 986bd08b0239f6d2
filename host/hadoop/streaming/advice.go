package streaming

import (
	"context"
	"errors"
	"strings"

	"wasmr/host/local"
	"wasmr/host/report"
	"wasmr/internal/usage"
)

// WithAdvice returns a runner whose failures give advice that a Streaming job can follow. The readers
// advise --input-format, which only submit has.
func WithAdvice(run local.Runner) local.Runner {
	return func(ctx context.Context, spec local.Spec, watch func(report.Status)) (*report.Report, error) {
		rep, err := run(ctx, spec, watch)
		if rep != nil {
			rep.Error = readvise(rep.Error)
			if rep.Failure != nil {
				rep.Failure.Message = readvise(rep.Failure.Message)
			}
		}
		switch {
		case err == nil || readvise(err.Error()) == err.Error():
			return rep, err
		case usage.Is(err):
			return rep, usage.Errorf("%s", readvise(err.Error()))
		}
		return rep, errors.New(readvise(err.Error()))
	}
}

// readvise replaces the clause that names --input-format, and all after it.
func readvise(message string) string {
	before, _, found := strings.Cut(message, "--input-format")
	if !found {
		return message
	}
	fact := before[:max(strings.LastIndex(before, ": "), strings.LastIndex(before, " ("), strings.LastIndex(before, "; "), 0)]
	switch {
	case strings.HasSuffix(fact, "not a SequenceFile"):
		return fact + " (see -inputformat)"
	case strings.HasSuffix(fact, "a SequenceFile"):
		return fact + ": read it with -inputformat SequenceFileAsTextInputFormat"
	}
	return fact + ": turn it into lines with wasmr cat FILE --format jsonl, and pipe them to -input -"
}

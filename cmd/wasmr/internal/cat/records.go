package cat

import (
	"bytes"
	"context"
	"errors"
	"io"
	"runtime"
	"sync"

	"wasmr/abi"
	"wasmr/host/input"
	"wasmr/internal/storage"
)

const (
	batchSize = 128 << 10
	// Splits are formatted side by side and printed in order. They are small enough that one whose
	// turn has not come can be formatted to its end, unless its row group is a large one.
	splitSize    = 8 << 20
	chunksAhead  = 192
	maxFormatted = 8 // splits at once
)

// formatted is the text of one split, as it is made. err is set before chunks is closed.
type formatted struct {
	chunks chan *bytes.Buffer
	err    error
}

var chunkPool = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// printRecords prints the records of files in the given format.
func (p *Printer) printRecords(ctx context.Context, in abi.Input, files []storage.File, options input.PlanOptions, as string) error {
	pairer := newPairer(in.Columns, as)
	_, header, err := p.newDisplay(pairer.shape, new(bytes.Buffer))
	if err == nil {
		err = p.printHeader(header)
	}
	if err != nil {
		return err
	}
	var running sync.WaitGroup
	defer running.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()

	// One more split is being printed, and has left the queue.
	queue := make(chan *formatted, min(runtime.GOMAXPROCS(0), maxFormatted)-1)
	var planErr error
	options.SplitSize = splitSize
	running.Go(func() {
		defer close(queue)
		planErr = input.Plan(ctx, in, files, options, func(split input.Split) error {
			text := &formatted{chunks: make(chan *bytes.Buffer, chunksAhead)}
			if err := send(ctx, queue, text); err != nil {
				return err
			}
			running.Go(func() {
				defer close(text.chunks)
				reader := input.NewReader(in, split.Pieces)
				text.err = errors.Join(p.format(ctx, reader, pairer, text.chunks), reader.Close())
			})
			return nil
		})
	})
	for text := range queue {
		for chunk := range text.chunks {
			if _, err := chunk.WriteTo(p.out); err != nil {
				return err
			}
			chunkPool.Put(chunk)
		}
		if text.err != nil {
			return text.err
		}
	}
	return planErr
}

func send[T any](ctx context.Context, to chan<- T, item T) error {
	select {
	case to <- item:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// format sends the text of each batch of a reader.
func (p *Printer) format(ctx context.Context, reader *input.Reader, pairer *pairer, chunks chan<- *bytes.Buffer) error {
	var printed bytes.Buffer
	display, _, err := p.newDisplay(pairer.shape, &printed)
	if err != nil {
		return err
	}
	defer func() { p.guarded.Add(display.Guarded()) }()
	batch, pairs := make([]byte, batchSize), []byte(nil)
	for {
		n, _, err := reader.Fill(batch)
		if small, ok := errors.AsType[*abi.TooSmallError](err); ok {
			batch = make([]byte, small.Need)
			continue
		}
		if err == io.EOF {
			return nil
		}
		if err != nil {
			return err
		}
		if pairs, err = pairer.appendPairs(pairs[:0], batch[:n]); err != nil {
			return err
		}
		if _, err := display.Write(pairs); err != nil {
			return err
		}
		chunk := chunkPool.Get().(*bytes.Buffer)
		*chunk, printed = printed, *chunk
		if err := send(ctx, chunks, chunk); err != nil {
			return err
		}
	}
}

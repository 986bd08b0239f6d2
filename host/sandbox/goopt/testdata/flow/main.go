// Flow leaves and enters functions in every way that Go has, and prints what it computes.
package main

import (
	"bytes"
	"fmt"
	"iter"
	"regexp"
	"runtime"
	"strings"
	"sync"
)

// irreducible has a loop with two ways in, and is resumed in the middle of it.
func irreducible(n int) (steps int) {
	if n%2 == 0 {
		goto even
	}
odd:
	if n == 1 {
		return steps
	}
	n, steps = 3*n+1, steps+1
	runtime.Gosched()
even:
	n, steps = n/2, steps+1
	if n%2 == 0 {
		goto even
	}
	goto odd
}

// deep grows the stack from inside nested loops.
func deep(n int) (sum int) {
	var frame [50]int
	for i := range 2 {
		for j := range frame {
			if frame[j] += n + j; i == 1 && j == 7 && n > 0 {
				sum += deep(n - 1)
			}
		}
	}
	return sum + frame[n%50]
}

func recovers(i int) (result string) {
	for round := range 3 {
		defer func() { result += fmt.Sprint(round, recover(), ";") }()
	}
	var absent *[4]int
	return fmt.Sprint([]int{1, 2}[i], absent[i])
}

func pipeline() (total int) {
	numbers, quit := make(chan int), make(chan bool)
	var wg sync.WaitGroup
	for worker := range 4 {
		wg.Go(func() {
			for i := range 200 {
				numbers <- worker * i
			}
		})
	}
	go func() { wg.Wait(); close(quit) }()
	for {
		select {
		case n := <-numbers:
			total += n
		case <-quit:
			return total
		}
	}
}

func squares(yield func(int) bool) {
	for i := 0; yield(i * i); i++ {
	}
}

// shrinks has its stack moved, by its own collections, while it holds an address in its frame.
func shrinks() (sum int) {
	local := [3]int{deep(2000)}
	p := &local[1]
	for i := range 300 {
		garbage = make([]byte, 1<<17)
		*p += i
	}
	return local[0] + local[1]
}

var garbage []byte

// overlaps copies and clears structs that are small enough to be spelled out.
//
//go:noinline
func overlaps(words []int) []int {
	*(*[6]int)(words[1:]) = *(*[6]int)(words)
	*(*[5]int)(words[2:]) = *(*[5]int)(words[4:])
	*(*[5]int)(words[7:]) = [5]int{}
	return words
}

// large has a frame that is larger than a new stack.
//
//go:noinline
func large(n int) int {
	var frame [1000]int
	for i := range frame {
		frame[i] = i * n
	}
	runtime.Gosched()
	return frame[n]
}

// row is so large that it is passed and returned by memory.copy.
type row struct {
	first int
	rest  [21]int
}

//go:noinline
func firstOf(r row) int { return r.first }

//go:noinline
func newRow(n int) (r row) {
	r.first = n
	return r
}

func passesLarge() (sum int) {
	rows := make([]row, 5)
	for i := range rows {
		rows[i] = newRow(i * i)
	}
	for i := 1; i < len(rows); i++ {
		sum += firstOf(rows[i]) - firstOf(rows[i-1])
	}
	return sum
}

//go:noinline
func bump(p *int) { *p++ }

// hugeFrame takes the address of an argument that is far from the stack pointer.
//
//go:noinline
func hugeFrame(n int) int {
	var frame [9000]int
	p := &n
	for i := range 3 {
		frame[n] = i
		bump(p)
		*p += frame[n-1]
	}
	return n
}

type shape interface{ area(scale int) int }

type (
	square int
	grower struct{ depth int }
	broken struct{ sides *int }
)

func (s square) area(scale int) int  { return int(s) * int(s) * scale }
func (g *grower) area(scale int) int { return deep(g.depth * scale) }
func (b *broken) area(scale int) int { return *b.sides / scale }

// guessed has its callees inlined in a loop. One moves the stack, and one panics: the frames must all be there.
func guessed(shapes []shape) (sum int, trace []string) {
	defer func() {
		_ = recover()
		runtime.GC()
		pcs := make([]uintptr, 20)
		frames := runtime.CallersFrames(pcs[:runtime.Callers(2, pcs)])
		for frame, more := frames.Next(); more; frame, more = frames.Next() {
			if strings.HasPrefix(frame.Function, "main.") {
				trace = append(trace, fmt.Sprint(frame.Function, ":", frame.Line))
			}
		}
	}()
	for i, s := range shapes {
		sum += s.area(i + 1)
	}
	return sum, nil
}

// compares tries the routines on every length and place of a difference around their vectors' size.
func compares() (sum int) {
	for n := range 50 {
		for at := range n + 1 {
			a, b := strings.Repeat("m", n+1)[:n], []byte(strings.Repeat("m", n+2))
			b[at] = byte(at * 37)
			sum = sum*31 + strings.Compare(a, string(b[:n])) + strings.Compare(string(b), a) + bytes.IndexByte(b[:n], b[at])
			if a == string(b[:n]) {
				sum++
			}
		}
	}
	return sum
}

// relinks moves pointers about while the collector marks, which loses nodes if a write barrier is missed.
func relinks() (sum int) {
	type node struct {
		next  *node
		value []int
	}
	lists := make([]*node, 64)
	for i := range 300_000 {
		from, to := i*7%64, i*13%61
		if n := lists[from]; n != nil && i%3 > 0 {
			lists[from] = n.next
			n.next, lists[to] = lists[to], n
		} else {
			lists[to] = &node{lists[to], []int{i, 1}}
		}
	}
	for _, n := range lists {
		for ; n != nil; n = n.next {
			sum += n.value[0]
		}
	}
	return sum
}

func main() {
	fmt.Println(passesLarge(), hugeFrame(5), compares(), relinks())
	fmt.Println(guessed([]shape{square(3), &grower{4000}, square(2), &broken{}}))
	fmt.Println(shrinks(), large(7), overlaps([]int{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13}))
	fmt.Println(irreducible(27), irreducible(1000), deep(3000), pipeline())
	fmt.Println(recovers(0), recovers(5))
	next, stop := iter.Pull(squares)
	kept := map[int][]byte{}
	for range 3000 {
		n, _ := next()
		kept[n%101] = make([]byte, n%30000)
	}
	stop()
	runtime.GC()
	fmt.Println(len(kept), len(kept[4]), regexp.MustCompile(`(a|b)+c`).FindAllString("xabc bbc ac", -1), 1.0/3)
}

// Flow leaves and enters functions in every way that Go has, and prints what it computes.
package main

import (
	"fmt"
	"iter"
	"regexp"
	"runtime"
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

// large has a frame that is too large to fix.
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

func main() {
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

;; After a change, run `go generate` here, with wabt on the PATH.
;;
;; Each access costs a bounds check, unless one with the same base and a larger offset came before. So short
;; ranges are covered by a head and a tail that may overlap, and the furthest part of each is touched first.
(module
  (memory 0)

  ;; A function that has memory.copy saves and restores most registers, whether or not it gets there.
  (func $copy_long (param $to i32) (param $from i32) (param $n i32)
    (memory.copy (local.get $to) (local.get $from) (local.get $n)))

  ;; memory.copy. All is loaded before anything is stored, since the ranges may overlap.
  (func $copy (param $to i32) (param $from i32) (param $n i32)
    (local $to_tail i32) (local $from_tail i32)
    (if (i32.le_u (local.get $n) (i32.const 16))
      (then
        (if (i32.lt_u (local.get $n) (i32.const 8))
          (then
            (if (i32.lt_u (local.get $n) (i32.const 4))
              (then
                (if (local.get $n)
                  (then
                    (local.set $to_tail (i32.shr_u (local.get $n) (i32.const 1))) ;; the middle
                    (local.set $n (i32.sub (local.get $n) (i32.const 1)))
                    (local.get $to) (i32.load8_u (local.get $from))
                    (if (i32.eqz (local.get $n)) (then (i32.store8 (local.get $to) (i32.load8_u (local.get $from))) (return)))
                    (i32.add (local.get $to) (local.get $to_tail)) (i32.load8_u (i32.add (local.get $from) (local.get $to_tail)))
                    (i32.add (local.get $to) (local.get $n)) (i32.load8_u (i32.add (local.get $from) (local.get $n)))
                    (i32.store8) (i32.store8) (i32.store8)
                    (return)))
                ;; Even an empty copy traps outside memory.
                (br_if 3 (i32.lt_u (i32.shr_u (i32.or (local.get $to) (local.get $from)) (i32.const 16)) (memory.size))))
              (else
                (local.set $n (i32.sub (local.get $n) (i32.const 4)))
                (i32.add (local.get $to) (local.get $n)) (i32.load (i32.add (local.get $from) (local.get $n)))
                (i32.store (local.get $to) (i32.load (local.get $from)))
                (i32.store)
                (return))))
          (else
            (local.set $n (i32.sub (local.get $n) (i32.const 8)))
            (i32.add (local.get $to) (local.get $n)) (i64.load (i32.add (local.get $from) (local.get $n)))
            (i64.store (local.get $to) (i64.load (local.get $from)))
            (i64.store)
            (return))))
      (else
        (if (i32.le_u (local.get $n) (i32.const 32))
          (then
            (local.set $n (i32.sub (local.get $n) (i32.const 16)))
            (i32.add (local.get $to) (local.get $n)) (v128.load (i32.add (local.get $from) (local.get $n)))
            (v128.store (local.get $to) (v128.load (local.get $from)))
            (v128.store)
            (return)))
        (if (i32.le_u (local.get $n) (i32.const 64))
          (then
            (local.set $n (i32.sub (local.get $n) (i32.const 32)))
            (local.set $to_tail (i32.add (local.get $to) (local.get $n)))
            (local.set $from_tail (i32.add (local.get $from) (local.get $n)))
            (local.get $to_tail) (v128.load (local.get $from_tail))
            (local.get $to_tail) (v128.load offset=16 (local.get $from_tail))
            (local.get $to) (v128.load (local.get $from))
            (local.get $to) (v128.load offset=16 (local.get $from))
            (v128.store offset=16) (v128.store) (v128.store offset=16) (v128.store)
            (return)))))
    (call $copy_long (local.get $to) (local.get $from) (local.get $n)))

  ;; memory.fill, which wazero does by copying ever more of the range onto the rest.
  (func $fill (param $to i32) (param $byte i32) (param $n i32)
    (local $bytes v128) (local $word i64) (local $tail i32)
    (if (i32.lt_u (local.get $n) (i32.const 16))
      (then
        (local.set $word (i64.mul (i64.extend_i32_u (i32.and (local.get $byte) (i32.const 255))) (i64.const 0x0101010101010101)))
        (if (i32.ge_u (local.get $n) (i32.const 8))
          (then
            (i64.store (local.get $to) (local.get $word))
            (i64.store (i32.sub (i32.add (local.get $to) (local.get $n)) (i32.const 8)) (local.get $word))
            (return)))
        (if (i32.ge_u (local.get $n) (i32.const 4))
          (then
            (i64.store32 (local.get $to) (local.get $word))
            (i64.store32 (i32.sub (i32.add (local.get $to) (local.get $n)) (i32.const 4)) (local.get $word))
            (return)))
        (if (i32.eqz (local.get $n))
          (then
            (if (local.get $to) (then (drop (i32.load8_u (i32.sub (local.get $to) (i32.const 1))))))
            (return)))
        (loop $bytes
          (i64.store8 (local.get $to) (local.get $word))
          (local.set $to (i32.add (local.get $to) (i32.const 1)))
          (br_if $bytes (local.tee $n (i32.sub (local.get $n) (i32.const 1)))))
        (return)))
    (local.set $bytes (i8x16.splat (local.get $byte)))
    (local.set $tail (i32.add (local.get $to) (local.get $n)))
    (if (i32.le_u (local.get $n) (i32.const 32))
      (then
        (v128.store (local.get $to) (local.get $bytes))
        (v128.store (i32.sub (local.get $tail) (i32.const 16)) (local.get $bytes))
        (return)))
    (if (i32.le_u (local.get $n) (i32.const 64))
      (then
        (local.set $tail (i32.sub (local.get $tail) (i32.const 32)))
        (v128.store (local.get $to) (local.get $bytes))
        (v128.store offset=16 (local.get $to) (local.get $bytes))
        (v128.store (local.get $tail) (local.get $bytes))
        (v128.store offset=16 (local.get $tail) (local.get $bytes))
        (return)))
    (loop $lines
      (v128.store (local.get $to) (local.get $bytes))
      (v128.store offset=16 (local.get $to) (local.get $bytes))
      (v128.store offset=32 (local.get $to) (local.get $bytes))
      (v128.store offset=48 (local.get $to) (local.get $bytes))
      (local.set $to (i32.add (local.get $to) (i32.const 64)))
      (br_if $lines (i32.gt_u (local.tee $n (i32.sub (local.get $n) (i32.const 64))) (i32.const 64))))
    (local.set $tail (i32.sub (local.get $tail) (i32.const 64)))
    (v128.store (local.get $tail) (local.get $bytes))
    (v128.store offset=16 (local.get $tail) (local.get $bytes))
    (v128.store offset=32 (local.get $tail) (local.get $bytes))
    (v128.store offset=48 (local.get $tail) (local.get $bytes)))

  ;; The product of two 128-bit numbers, which LLVM also calls to see whether one of 64 bits overflows.
  (func $__multi3 (param $product i32) (param $x i64) (param $x_high i64) (param $y i64) (param $y_high i64)
    (local $low i64) (local $high i64) (local $middle i64) (local $other i64)
    (local.set $low (i64.mul (local.get $x) (local.get $y)))
    (if (i64.eqz (i64.or (i64.or (local.get $x_high) (local.get $y_high))
                         (i64.shr_u (i64.or (local.get $x) (local.get $y)) (i64.const 32))))
      (then (local.set $high (i64.const 0)))
      (else
        (local.set $middle
          (i64.add (i64.mul (i64.shr_u (local.get $x) (i64.const 32)) (i64.and (local.get $y) (i64.const 0xffffffff)))
                   (i64.shr_u (i64.mul (i64.and (local.get $x) (i64.const 0xffffffff)) (i64.and (local.get $y) (i64.const 0xffffffff)))
                              (i64.const 32))))
        (local.set $other
          (i64.add (i64.mul (i64.and (local.get $x) (i64.const 0xffffffff)) (i64.shr_u (local.get $y) (i64.const 32)))
                   (i64.and (local.get $middle) (i64.const 0xffffffff))))
        (local.set $high
          (i64.add (i64.add (i64.mul (i64.shr_u (local.get $x) (i64.const 32)) (i64.shr_u (local.get $y) (i64.const 32)))
                            (i64.add (i64.shr_u (local.get $middle) (i64.const 32)) (i64.shr_u (local.get $other) (i64.const 32))))
                   (i64.add (i64.mul (local.get $x) (local.get $y_high)) (i64.mul (local.get $x_high) (local.get $y)))))))
    (i64.store offset=8 (local.get $product) (local.get $high))
    (i64.store (local.get $product) (local.get $low)))

  ;; The rest take the place of Go's assembly. They read up to 15 bytes past a range, and so need the module's slack.

  ;; 1 if two ranges are equal, and else 0.
  (func $memeqbody (param $a i64) (param $b i64) (param $n i64) (result i64)
    (local $same i64)
    (if (i64.eqz (local.get $n)) (then (return (i64.const 1))))
    (if (i64.eq (local.get $a) (local.get $b)) (then (return (i64.const 1))))
    (loop $vectors
      (local.set $same (i64.extend_i32_u (i32.ctz (i32.xor (i32.const -1) (i8x16.bitmask
        (i8x16.eq (v128.load (i32.wrap_i64 (local.get $a))) (v128.load (i32.wrap_i64 (local.get $b)))))))))
      (if (i64.ge_u (local.get $same) (local.get $n)) (then (return (i64.const 1))))
      (local.set $a (i64.add (local.get $a) (i64.const 16)))
      (local.set $b (i64.add (local.get $b) (i64.const 16)))
      (local.set $n (i64.sub (local.get $n) (i64.const 16)))
      (br_if $vectors (i64.eq (local.get $same) (i64.const 16))))
    (i64.const 0))

  ;; -1, 0 or 1 as one range sorts before, with or after another.
  (func $cmpbody (param $a i64) (param $a_length i64) (param $b i64) (param $b_length i64) (result i64)
    (local $x i32) (local $y i32) (local $n i32) (local $same i32)
    (local.set $x (i32.wrap_i64 (local.get $a)))
    (local.set $y (i32.wrap_i64 (local.get $b)))
    (local.set $n (i32.wrap_i64 (select (local.get $a_length) (local.get $b_length) (i64.lt_u (local.get $a_length) (local.get $b_length)))))
    (block $by_length
      (br_if $by_length (i32.eqz (local.get $n)))
      (loop $vectors
        (local.set $same (i32.ctz (i32.xor (i32.const -1) (i8x16.bitmask
          (i8x16.eq (v128.load (local.get $x)) (v128.load (local.get $y)))))))
        (br_if $by_length (i32.ge_u (local.get $same) (local.get $n)))
        (local.set $x (i32.add (local.get $x) (local.get $same)))
        (local.set $y (i32.add (local.get $y) (local.get $same)))
        (local.set $n (i32.sub (local.get $n) (i32.const 16)))
        (br_if $vectors (i32.eq (local.get $same) (i32.const 16))))
      (return (i64.or (i64.shr_s (i64.sub (i64.load8_u (local.get $x)) (i64.load8_u (local.get $y))) (i64.const 63)) (i64.const 1))))
    (i64.sub (i64.extend_i32_u (i64.gt_u (local.get $a_length) (local.get $b_length)))
             (i64.extend_i32_u (i64.lt_u (local.get $a_length) (local.get $b_length)))))

  ;; The address of the first such byte, or 0.
  (func $memchr (param $at i32) (param $byte i32) (param $n i32) (result i32)
    (local $bytes v128) (local $before i32)
    (if (i32.eqz (local.get $n)) (then (return (i32.const 0))))
    (local.set $bytes (i8x16.splat (local.get $byte)))
    (loop $vectors
      (local.set $before (i32.ctz (i32.or (i32.const 0x10000) (i8x16.bitmask (i8x16.eq (v128.load (local.get $at)) (local.get $bytes))))))
      (if (i32.ge_u (local.get $before) (local.get $n)) (then (return (i32.const 0))))
      (local.set $at (i32.add (local.get $at) (local.get $before)))
      (local.set $n (i32.sub (local.get $n) (i32.const 16)))
      (br_if $vectors (i32.eq (local.get $before) (i32.const 16))))
    (local.get $at)))

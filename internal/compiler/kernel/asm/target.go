package main

import "math"

// target renders the operations that kernels are described in. A result comes first.
type target interface {
	function(name, signature string, argumentBytes int)
	end()
	assembly() ([]byte, error)

	newRegister() gpr
	// scope runs body. The registers that it takes are not used after it.
	scope(body func())
	// hoist prepares a word that a loop reads and never changes.
	hoist(word mem) value
	set(r gpr, to value)
	setAddress(r gpr, of mem)
	// update sets r = op(r, by), for add, sub, mul, minimum and shiftRight.
	update(op opcode, r gpr, by value)

	label(name string)
	jump(label string)
	jumpIf(a value, p predicate, b value, label string)
	// countDown takes 1 from r, and jumps unless that leaves 0.
	countDown(r gpr, label string)

	// loadMask reads a laneMask for the partial vectors that follow. It may keep it in spare.
	loadMask(laneMask mem, spare vec)
	// load reads a vector, with zeros in the lanes that m leaves out.
	load(to value, from mem, m mask)
	store(to mem, from value, m mask)
	// loadHalves reads two lanes from each address.
	loadHalves(to quad, low, high mem)
	// storeTotals adds up the lanes of up to four registers, always in the same
	// order, and stores the totals side by side. It overwrites registers 0 to 3.
	storeTotals(to mem, first vec, count int)
	prefetch(at mem, cacheLevel int)

	// do sets out = op(args...) in each lane. The last argument may be a constant or in memory.
	do(op opcode, out value, args ...value)
	// compare sets all bits of the lanes where p holds of (a, b), and clears the others.
	compare(out, a quad, p predicate, b quad)
	// blend takes yes in the lanes that compare has set in where, and no elsewhere.
	blend(out, where, yes, no quad)
	// choose is compare and blend in one. b and yes may be constants.
	choose(out, a vec, p predicate, b, yes value, no vec)
}

// value is an operand: a mem, or one of the types below.
type value any

type (
	gpr    int    // a general-purpose register; 0 is none
	vec    int    // a vector register
	quad   int    // the first four lanes of a vector register
	scalar int    // a vector register loaded with one number, to be the first factor of mulAdd
	bits   uint64 // a constant vector with these bits in every lane
	imm8   uint8  // an integer in the instruction
	imm32  uint32
)

const (
	// frame is the base of a function's parameters.
	frame gpr = -1
	// choose may overwrite chooseScratch. Any operation with a constant or
	// memory as an argument, and swapMiddle and the scale operations, may overwrite scratch.
	chooseScratch, scratch vec = 14, 15
)

func constant(number float64) bits { return bits(math.Float64bits(number)) }

// mem is the memory at symbol + disp + base + scale·index.
type mem struct {
	base, index gpr
	scale, disp int
	symbol      string
}

func (m mem) offset(bytes int) mem {
	m.disp += bytes
	return m
}

// mask selects the first lanes of a vector. Plain narrow moves serve for a known
// number, and unlike masked ones they pass a stored number straight to the next load.
// A masked store of AVX2 also takes some ten times as long on AMD's processors.
type mask int

const (
	allLanes mask = iota
	oneLane
	twoLanes
	threeLanes  // of four; the last loadMask must be theirs
	loadedLanes // those of the last loadMask
)

// opcode is an operation on the arguments a and b.
type opcode int

const (
	zero      opcode = iota // of no argument
	move                    // a
	broadcast               // the one number at a
	add
	sub
	mul
	div
	sqrt
	minimum  // NaN if b is
	maximum  // NaN if b is
	mulAdd   // out + a·b, rounded once, as are the next three
	mulSub   // out − a·b
	scaleAdd // b + out·a
	scaleSub // b − out·a
	and
	andNot // a &^ b
	or
	xor
	addBits // as integers
	shiftLeft
	shiftRight
	evenLanes  // a₀ b₀ a₂ b₂
	oddLanes   // a₁ b₁ a₃ b₃
	swapMiddle // a₀ a₂ a₁ a₃
)

type predicate int

const (
	equal predicate = iota
	less
	lessEq    // of vectors only
	notLess   // of vectors only; true for NaN
	unordered // of a vector and itself only; true for NaN
	notEqual  // of integers only
	greater   // of integers only
)
